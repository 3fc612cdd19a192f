"""Text formats whose header declares the columns: ARFF, KEEL and Orange."""

import numpy as np
import pytest

from fuzzysel.core.notes import Note
from fuzzysel.datasets import load_dataset

ARFF = """% a comment
@RELATION 'ward 7'
@attribute 'body mass' real
@attribute visits integer
@attribute grade {0,1,2} % 0 is best
@attribute Class {well,'very ill'}
@data
"""


@pytest.mark.parametrize(
    "rows",
    [
        "1.5,0,0,well\n% another\n?,2.5,2,'very ill'\n0,1,1,well\n",
        "{0 1.5}\n{0 ?,1 2.5,2 2,3 'very ill'}\n{1 1,2 1}\n",
        '1.5\t0\t0\twell % it\'s fine\n?,\t2.5, 2 ,"very ill"\t\n0 1 1 well\n',
        "1.5,0,0,well,{1}\n{0 ?,1 2.5,2 2,3 'very ill'}, {5}\n0,1,1,'well', {0.5} % half\n",
    ],
    ids=["dense", "sparse", "tabs and comments", "weights"],
)
def test_arff_row_syntaxes_give_same_table(rows, write):
    data = load_dataset(write(ARFF + rows, "a.arff"), allow="body mass")
    np.testing.assert_array_equal(data.X[["body mass", "visits"]], [[1.5, 0], [np.nan, 2.5], [0, 1]])
    assert data.X["grade"].cat.categories.tolist() == [0, 1, 2]
    assert data.y.tolist() == ["well", "very ill", "well"]


def test_arff_date_attribute_is_excluded(write):
    content = "@relation r\n@attribute t date yyyy-MM-dd\n@attribute x real\n@attribute class {a,b}\n@data\n"
    data = load_dataset(write(content + "2024-01-02,1,a\n2024-01-03,5,b\n2024-01-03,2,a\n", "a.arff"))
    assert list(data.X.columns) == ["x"]


def test_arff_row_weights_are_ignored_with_note(load):
    data = load(ARFF + "1,0,0,well,{1}\n2,2,2,'very ill',{5}\n5,1,1,well\n")
    assert Note("weights_ignored", n_rows=1) in data.notes


@pytest.mark.parametrize(
    ("date_format", "cell"), [('"yyyyMMdd"', "2024010{}"), ("\"'day' d.M.yy\"", "'day {}.1.24'")]
)
def test_arff_date_is_parsed_with_declared_format(date_format, cell, load):
    content = (
        f"@relation r\n@attribute t DATE {date_format}\n@attribute x real\n@attribute class {{a,b}}\n@data\n"
    )
    content += "".join(f"{cell.format(day)},{day % 3},{'ab'[day % 2]}\n" for day in (2, 7, 4, 3))
    data = load(content, keep_raw=True)
    assert list(data.X.columns) == ["x"]
    assert data.raw_frame["t"][0] == "2024-01-02 00:00:00"


def test_arff_categories_are_matched_exactly(load):
    values = ["tip", "tIp", "NA", r"'5%, it\'s'"]
    content = f"@relation r\n@attribute f {{NA,EU}}\n@attribute class {{{','.join(values)}}}\n@data\n"
    for value in [*values, "?"]:
        content += f"NA,{value}\nEU,{value}\n?,{value}\n"
    data = load(content)
    assert data.y.unique().tolist() == ["tip", "tIp", "NA", "5%, it's"]
    assert data.X["f"].cat.codes.tolist() == [1, 0, -1] * 4
    assert load(content, missing="NA").y.nunique() == 3


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (ARFF + "1,2,7,well\n", "line 8 has '7', which 'grade' does not declare"),
        (ARFF + "1,2,5%,well\n", "line 8 has 3 cells"),
        (ARFF + "1,2,0,well,3\n", "line 8 has 5 cells"),
        (ARFF + "{0 1, 4 2}\n", "line 8 is not a valid sparse row"),
        (ARFF + "{0 1, 2}\n", "line 8 is not a valid sparse row"),
        (ARFF, "no row below"),
        (ARFF.replace("@data", ""), "@data"),
        (ARFF.replace("integer", "relational"), "line 4 declares"),
        (ARFF.replace("@data", "@outputs Clas\n@data"), "did you mean 'Class'"),
    ],
    ids=range(9),
)
def test_malformed_arff_is_rejected(content, expected_message, refusal):
    assert expected_message in refusal(content)


KEEL = """@relation r
@attribute a real[-5.0, 9.0]
@attribute kind{no, not yet}
@attribute b integer [0, 9]
@attribute spare {0, 1}
@inputs a, b
@outputs kind
@data
0.5, no, 3, 0
<null>, not yet, 1, 0
1.5, no, ?, 1
2.5, not yet, 7, 1
3.5, no, 7, 1
"""


def test_keel_inputs_and_outputs_set_column_roles(load):
    data = load(KEEL)
    np.testing.assert_array_equal(data.X.T, [[0.5, np.nan, 1.5, 2.5, 3.5], [3, 1, np.nan, 7, 7]])
    assert data.y.tolist() == ["no", "not yet", "no", "not yet", "no"]
    assert load(KEEL, target="spare").y.tolist() == [0, 0, 1, 1, 1]


def test_keel_target_defaults_to_non_input_attribute(load):
    assert load(KEEL.replace("a, b\n@outputs kind", "a, b, spare")).y.name == "kind"


ORANGE = r"""ripe|size|grade|note|batch|old|mass
no not\ yet|c|d|string|c|d|
class|unit=cm|||meta|i
no|1.5|1|x|1|0|4
not yet|~|2|x|2|0|5
no|3.5|2|y|2|1|9
not yet|2.5|3|y|3|1
no|0.5|3|y|3|1|2
"""


@pytest.mark.parametrize("separator", "\t,")
def test_orange_header_sets_types_and_roles(separator, load):
    data = load(ORANGE.replace("|", separator))
    assert list(data.X.columns) == ["size", "grade", "mass"]
    np.testing.assert_array_equal(data.X["size"], [1.5, np.nan, 3.5, 2.5, 0.5])
    assert data.X["grade"].cat.categories.tolist() == [1, 2, 3]
    assert data.y.tolist() == ["no", "not yet", "no", "not yet", "no"]


def test_orange_header_is_found_among_titles_and_blank_rows(load):
    data = load(f"Fruit\n\n{ORANGE}".replace("mass\n", "mass\n \n").replace("|", "\t"))
    assert list(data.X.columns) == ["size", "grade", "mass"]
    assert len(data.y) == 5


def test_orange_flag_row_may_be_empty(load):
    data = load("x\tkind\nc\td\n\n1.5\ta\n2.5\tb\n0.5\ta\n", target="kind")
    assert data.y.tolist() == list("aba")


def test_single_letter_rows_are_not_parsed_as_orange_header(load):
    assert load("cap,skin,class\nc,s,d\nw,m,c\nc,m,d\nw,s,d\n").y.tolist() == list("dcdd")


def test_orange_one_row_header_sets_types_and_roles(load):
    data = load("C#a,i#b,D#c,d,cD#y\n0.5,7,1,3,0\n2.5,1,2,3,1\n1.5,4,2,8,0\n")
    assert data.X.dtypes.astype(str).to_dict() == {"a": "float64", "c": "category", "d": "float64"}
    assert (data.y.name, data.y.tolist()) == ("y", [0, 1, 0])


def test_single_name_with_type_prefix_is_not_orange_header(load):
    assert list(load("C#skill,x,class\n0.5,7,a\n2.5,1,b\n1.5,4,a\n").X) == ["C#skill", "x"]


@pytest.mark.parametrize("name", ["c#_years", "c#skill", "m#1"])
def test_ordinary_name_with_flag_prefix_is_not_orange_header(name, load):
    data = load(f"{name},x,target\n0.5,7,a\n2.5,1,b\n1.5,4,a\n")
    assert (list(data.X), data.y.name) == ([name, "x"], "target")


def test_format_1_options_keep_prefixed_names(load):
    data = load("C#a,cD#y\n0.5,0\n2.5,1\n1.5,0\n", target="cD#y", encoding="format-1")
    assert list(data.X) == ["C#a"]


def test_keel_interval_attribute_is_numeric(load):
    header = "@relation r\n@attribute x interval [0.0, 3.0]\n@attribute y {a, b}\n@outputs y\n@data\n"
    assert load(header + "0.5, a\n2.5, b\n1.5, a\n").X["x"].tolist() == [0.5, 2.5, 1.5]
