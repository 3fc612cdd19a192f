"""`--encoding`, and the encodings of what format 1 stored."""

import json

import pytest
import yaml

import fuzzysel
from fuzzysel.core.errors import InputError
from fuzzysel.core.migration import migrate_config
from fuzzysel.datasets import load_cohort
from tests.notes import has_note

CHINESE_TABLE = "年龄,class\n" + "1.5,甲\n2.5,乙\n3.5,甲\n0.5,乙\n"
QUICK = {"selector": "mim", "features": 3, "classifier": "lda", "validate": False, "jobs": 1}


@pytest.mark.parametrize("encoding", ["gbk", "utf-16-le", "UTF8"])
def test_encoding_option_decodes_names_and_labels(encoding, load):
    dataset = load(CHINESE_TABLE.encode(encoding), encoding=encoding)
    assert (list(dataset.X), dataset.y.tolist()) == (["年龄"], list("甲乙甲乙"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("option", [None, "cp1252"])
def test_byte_order_mark_declares_encoding(encoding, option, load):
    assert list(load(CHINESE_TABLE.encode(encoding), encoding=option).X) == ["年龄"]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_invalid_byte_error_names_line_and_option(newline, refusal):
    lines = ["x,class", *["1.5,a"] * 5000, "2.5,bénin"]
    message = refusal(newline.join(lines).encode("cp1252"))
    assert "line 5002 is not valid utf-8 text (byte 0xe9)" in message
    assert "--encoding, such as cp1252" in message


@pytest.mark.parametrize("name", ["klingon", "zip", ""])
def test_unknown_encoding_raises(name, load):
    with pytest.raises(InputError, match=f"encoding: '{name}' is not a text encoding"):
        load(CHINESE_TABLE, encoding=name)


def test_encoding_applies_to_labels_file_and_cohort(load, write):
    labels = write("甲\n乙\n甲\n".encode("gbk"), "labels.txt")
    dataset = load("年龄,b\n1.5,2\n2.5,7\n3.5,1\n".encode("gbk"), labels=labels, encoding="gbk")
    assert dataset.y.tolist() == list("甲乙甲")
    cohort_path = write("年龄,class\n9.5,乙\n".encode("gbk"), "cohort.csv")
    assert load_cohort(cohort_path, dataset, ["年龄"], encoding="gbk").y.tolist() == ["乙"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["x€", "xSão", "°C"])
def test_format_1_config_reads_its_encodings(name, encoding, load):
    [entry] = migrate_config({"format": 1, "datasets": ["data.csv"]}, "study.yaml")["datasets"]
    content = f"{name},class\n" + "1,a\n2,b\n3,a\n1,b\n" * 2
    dataset = load(content.encode(encoding), encoding=entry["encoding"])
    assert list(dataset.X) == [name]
    assert has_note(dataset.notes, "windows_encoding") == (encoding == "cp1252")


def test_predict_and_rerun_keep_encoding_also_from_format_1(clinic, write, tmp_path):
    clinic["dose"] += 3000 * (clinic["class"] == "malin")
    path = write(clinic.to_csv(index=False).encode("cp1252"))
    out = tmp_path / "out"
    results = fuzzysel.select(path, encoding="cp1252", out=out, **QUICK)
    expected = fuzzysel.predict(out, path)
    assert set(expected["predicted"]) == {"bénin", "malin"}

    config = yaml.safe_load((out / "config.yaml").read_bytes())
    del config["format"], config["datasets"][0]["encoding"]
    (out / "config.yaml").write_text(yaml.safe_dump(config))
    model = json.loads((out / "model.json").read_bytes())
    del model["reading"]["encoding"]
    (out / "model.json").write_text(json.dumps(model))
    record = json.loads((out / "run.json").read_bytes())
    record["versions"]["fuzzysel"] = "0.3.0"
    (out / "run.json").write_text(json.dumps(record | {"format": 1}))

    assert fuzzysel.predict(out, path)["predicted"].equals(expected["predicted"])
    rerun = fuzzysel.run(out / "config.yaml", out=False, jobs=1)
    assert set(rerun.selected["feature"]) == set(results.selected["feature"])
