"""Generators of realistic tables for the column rules: some with a defect that inflates scores, and some clean.

`FLAGGED_CASES` maps each defect to its generator, its expected finding (see `is_expected_finding`), and the option
sets that each resolve its error. `CLEAN_CASES` maps each name to a generator whose table must have no finding.
"""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

import fuzzysel
from fuzzysel.core.errors import InputError
from fuzzysel.core.notes import Note
from tests.notes import has_note

FINDING_CODES = {
    "columns_excluded",
    "duplicate_rows",
    "duplicate_rows_merge_groups",
    "dropped_column_groups",
    "clustered_rows",
    "blank_as_category",
}


def collect_check_messages(source, **options):
    """Return the error message for `source`, or else its cautions and its notes with one of `FINDING_CODES`."""
    try:
        dataset = fuzzysel.load_dataset(source, **options)
    except InputError as error:
        _, _, cause = str(error).partition(": ")
        return [f"Refused: {cause}"]
    notes = [note for note in dataset.notes if note.code in FINDING_CODES]
    return [*notes, *dataset.cautions]


def is_expected_finding(finding, expected):
    """Return whether `finding` matches `expected`: a note's code and some parameters, or part of an error message."""
    if isinstance(expected, str):
        return not isinstance(finding, Note) and expected in finding
    code, params = expected
    return isinstance(finding, Note) and has_note([finding], code, **params)


def make_noise_frame(rng, n_rows=200, n_features=10, y=None):
    """Return standard normal features, and a class column that is `y` or else random."""
    table = pd.DataFrame(rng.normal(size=(n_rows, n_features)).round(3)).add_prefix("x")
    table["class"] = rng.integers(2, size=n_rows) if y is None else y
    return table


def make_signal_frame(rng, n_rows=200, n_features=10, n_classes=2):
    """Return correlated features, of which the first three are informative."""
    y = rng.permutation(np.arange(n_rows) % n_classes)
    table = make_noise_frame(rng, n_rows, n_features, y)
    table.iloc[:, :n_features] += rng.normal(size=(n_rows, 1)).round(3)
    table.iloc[:, :3] += 1.5 * table[["class"]].to_numpy()
    return table


def make_class_sorted_frame(rng, n_rows=200):
    return make_noise_frame(rng, n_rows, y=np.arange(n_rows) >= 0.6 * n_rows)


def make_categorical_frame(rng, n_rows=600, n_features=6, n_categories=3, flip_probability=0.15):
    """Return correlated categorical features, so that independent rows are often equal."""
    latent_trait = rng.normal(size=(n_rows, 1))
    bin_edges = np.linspace(-1, 2, n_categories - 1)
    codes = np.digitize(latent_trait + rng.normal(size=(n_rows, n_features)), bin_edges)
    scores = codes[:, :3].sum(axis=1)
    is_flipped = rng.random(n_rows) < flip_probability
    table = pd.DataFrame(np.array(list("abcdefghij"))[codes]).add_prefix("q")
    table["class"] = (scores > np.median(scores)) ^ is_flipped
    return table


def make_one_hot_frame(rng):
    return pd.get_dummies(make_categorical_frame(rng, n_features=4, n_categories=5), dtype=int)


def make_integer_measurement_frame(rng, n_rows=400):
    """Return informative integer features: an age, a count, and a pulse with a U-shaped risk."""
    age = rng.integers(18, 90, n_rows)
    visits = rng.poisson(3, n_rows)
    pulse = rng.normal(75, 12, n_rows).round()
    risk = (age - 55) / 6 + (visits - 3) / 2 + ((pulse - 75) / 12) ** 2 + rng.logistic(size=n_rows)
    return make_noise_frame(rng, n_rows, 3, risk > 1).assign(age=age, visits=visits, pulse=pulse)


def make_repeated_row_frame(rng, n_distinct=300):
    """Return low-resolution features, with each row three or four times."""
    table = make_categorical_frame(rng, n_distinct, 8).assign(
        age=rng.integers(30, 78, n_distinct),
        pressure=10 * rng.integers(10, 19, n_distinct),
        chol=rng.integers(130, 400, n_distinct),
    )
    rows = np.arange(int(3.4 * n_distinct)) % n_distinct
    return table.iloc[rng.permutation(rows)]


def make_oversampled_frame(rng):
    """Return 400 rows of noise, in which a minority class of 40 rows was oversampled to 200."""
    table = make_noise_frame(rng, 240, y=np.arange(240) < 40)
    rows = np.concatenate([np.arange(240), rng.integers(40, size=160)])
    return table.iloc[rng.permutation(rows)]


def make_subject_frame(rng, subject_ids, rows_per_subject=10, subject_std=2.0):
    """Return rows whose class, and most of whose variance, depend on the subject in the column `mouse`."""
    n_subjects = len(subject_ids)
    subject_codes = np.arange(n_subjects).repeat(rows_per_subject)
    subject_classes = rng.permutation(np.arange(n_subjects) % 2)
    table = make_noise_frame(rng, len(subject_codes), y=subject_classes[subject_codes])
    table.iloc[:, :10] += subject_std * rng.normal(size=(n_subjects, 10)).round(2)[subject_codes]
    return table.assign(mouse=np.asarray(subject_ids)[subject_codes])


def make_batch_frame(rng):
    """Return noise with an offset for each of 12 overlapping batches, whose rows are 90% of one class."""
    table = make_subject_frame(rng, SUBJECT_IDS[:12], 25, subject_std=0.8)
    table["class"] ^= rng.random(len(table)) < 0.1
    return shuffle_rows(rng, table)


def flip_one_value(rng, table, column="class"):
    """Return `table` with one random value of the binary `column` inverted."""
    is_flipped = np.arange(len(table)) == rng.integers(len(table))
    return table.assign(**{column: table[column] ^ is_flipped})


def shuffle_rows(rng, table):
    return table.iloc[rng.permutation(len(table))]


def make_random_walk_frame(rng, n_rows=500):
    """Return random walks, and labels that form runs and are independent of the walks."""
    y = np.cumsum(rng.random(n_rows) < 0.04) % 2
    table = make_noise_frame(rng, n_rows, y=y)
    table.iloc[:, :10] = table.iloc[:, :10].cumsum().round(3)
    return table


def make_diluted_walk_frame(rng):
    """Return two integer random walks among eight columns of noise."""
    walks = (10 * make_random_walk_frame(rng)).round()
    noise = make_noise_frame(rng, len(walks), 8).drop(columns="class")
    return walks.assign(**noise)


def make_phase_frame(rng, n_phases, n_rows=300):
    """Return dated random walks, and a label that changes only between `n_phases` equal periods."""
    phases = np.arange(n_rows) * n_phases // n_rows
    return make_random_walk_frame(rng, n_rows).assign(
        when=make_hourly_timestamps(n_rows), **{"class": phases % 2}
    )


def make_smote_frame(rng, n_rows=400, n_features=12):
    """Return noise whose minority class was oversampled fivefold by interpolation between neighbours."""
    n_minority = n_rows // 10
    table = make_noise_frame(rng, n_rows, n_features, np.arange(n_rows) < n_rows // 2)
    X = table.to_numpy(dtype=float)[:n_minority, :n_features]
    nearest_rows = np.argsort(cdist(X, X))[:, 1:6]
    sources = rng.integers(n_minority, size=n_rows // 2 - n_minority)
    partners = nearest_rows[sources, rng.integers(5, size=len(sources))]
    fractions = rng.random((len(sources), 1))
    table.iloc[n_minority : n_rows // 2, :n_features] = (
        X[sources] + fractions * (X[partners] - X[sources])
    ).round(3)
    return shuffle_rows(rng, table)


def add_jitter(rng, table, std=0.1):
    """Return `table` with Gaussian noise added to its feature columns."""
    features = table.filter(regex="^x")
    return table.assign(**(features + std * rng.normal(size=features.shape)).round(3))


def make_jittered_frame(rng, n_rows=320, n_copies=4):
    """Return noise in which every row has `n_copies` perturbed copies."""
    table = make_noise_frame(rng, n_rows // n_copies)
    return shuffle_rows(rng, add_jitter(rng, pd.concat([table] * n_copies, ignore_index=True)))


def make_heavily_jittered_frame(rng):
    """Return noise whose minority class of 25 rows got 100 copies, with noise of half a standard deviation."""
    table = make_noise_frame(rng, 150, y=np.arange(150) < 25)
    return shuffle_rows(rng, pd.concat([table, add_jitter(rng, table.iloc[rng.integers(25, size=100)], 0.5)]))


def make_redrawn_survey_frame(rng):
    """Return five-point answers of noise, whose minority class was copied with 15% of the cells redrawn."""
    answers = rng.integers(1, 6, (200, 12))
    copies = answers[rng.integers(30, size=140)]
    copies = np.where(rng.random(copies.shape) < 0.15, rng.integers(1, 6, copies.shape), copies)
    table = pd.DataFrame(np.vstack([copies, answers])).add_prefix("x")
    return shuffle_rows(rng, table.assign(**{"class": np.arange(340) < 170}))


def make_overlapping_subject_frame(rng):
    """Return noise from 12 subjects that no column names, in adjacent rows and with no gap between them."""
    return make_subject_frame(rng, range(12), subject_std=1.0).drop(columns="mouse")


def make_adjacent_batch_frame(rng):
    """Return noise from 12 overlapping batches that no column names, in adjacent rows that are 80% of one class."""
    batch_codes = np.arange(12).repeat(20)
    table = make_noise_frame(rng, 240, 20, (batch_codes % 2 == 0) ^ (rng.random(240) < 0.2))
    table.iloc[:, :20] += 0.7 * rng.normal(size=(12, 20)).round(2)[batch_codes]
    return table


def make_masked_copy_frame(rng, decimals=3):
    """Return four copies of each row of noise, rounded to `decimals`, with 30% of the cells missing."""
    table = make_noise_frame(rng, 80, 15)
    copies = pd.concat([table] * 4, ignore_index=True)
    features = (500 + 100 * copies.filter(regex="^x")).round(decimals)
    return shuffle_rows(rng, copies.assign(**features.mask(rng.random(features.shape) < 0.3)))


def make_visit_frame(rng):
    """Return four visits of 70 unnamed subjects, which only three of 13 features identify."""
    subject_codes = np.arange(70).repeat(4)
    table = make_noise_frame(rng, 280, y=rng.integers(2, size=70)[subject_codes])
    table.iloc[:, :3] = (rng.normal(size=(70, 3))[subject_codes] + 0.05 * table.iloc[:, :3]).round(3)
    return shuffle_rows(rng, table)


def make_rush_hour_frame(rng, n_rows=1000):
    """Return independent rows whose class depends on three peaks in the column `hour`."""
    hours = rng.integers(24, size=n_rows)
    risks = np.where(np.isin(hours, [7, 8, 12, 17, 18]), 0.9, 0.15)
    return make_noise_frame(rng, n_rows, 4, rng.random(n_rows) < risks).assign(hour=hours)


def make_checkerboard_frame(rng, n_rows=300):
    """Return independent rows whose class only their nearest neighbours predict."""
    table = pd.DataFrame(rng.uniform(-1, 1, (n_rows, 3)).round(3)).add_prefix("x")
    return table.assign(**{"class": np.sin(2 * np.pi * table["x0"]) * np.sin(2 * np.pi * table["x1"]) > 0})


def make_sorted_code_frame(rng):
    """Return a table that is sorted by a four-digit code, which groups similar rows as a taxonomy does."""
    table = make_noise_frame(rng, n_features=4)
    table = table.assign(x1=table["x0"] + table["x1"] / 4, **{"class": table["x0"] + table["x2"] > 0})
    return table.sort_values("x0").assign(code=np.sort(1000 + rng.choice(9000, 200, replace=False)))


def make_mixed_subject_frame(rng, n_subjects=30, rows_per_subject=10):
    """Return noise from the subjects in the column `mouse`, each with about 85% of its rows in one class."""
    subject_codes = rng.permutation(np.arange(n_subjects).repeat(rows_per_subject))
    is_flipped = rng.random(len(subject_codes)) < 0.15
    table = make_noise_frame(rng, len(subject_codes), 20, (subject_codes % 2 == 0) ^ is_flipped)
    table.iloc[:, :20] += 1.7 * rng.normal(size=(n_subjects, 20)).round(2)[subject_codes]
    return table.assign(mouse=[f"M{code}" for code in subject_codes])


def make_speaker_frame(rng, n_speakers=15, n_vowels=8, n_repeats=5):
    """Return rows in which each speaker, in the column `mouse`, has a version of every class."""
    cells = np.tile(np.arange(n_speakers * n_vowels), n_repeats)
    vowels = cells % n_vowels
    centres = rng.normal(size=(n_vowels, 6))[vowels] + rng.normal(size=(n_speakers * n_vowels, 6))[cells]
    table = pd.DataFrame(centres).add_prefix("x").assign(mouse=cells // n_vowels, **{"class": vowels})
    return shuffle_rows(rng, add_jitter(rng, table, 0.2))


def make_dose_frame(rng, doses, format_dose=int):
    """Return noise, and a column `dose` of formatted `doses` on which the class depends."""
    scores = (doses - doses.mean()) / doses.std() + 0.6 * rng.normal(size=len(doses))
    return make_noise_frame(rng, len(doses), 5, scores > 0).assign(dose=list(map(format_dose, doses)))


def make_category_frame(rng, n_categories, risk, feature_shift=0.0, n_rows=600):
    """Return a category that sets the class with probability `risk`, and that shifts three features."""
    codes = rng.integers(n_categories, size=n_rows)
    table = make_noise_frame(rng, n_rows, y=(codes % 2 == 0) ^ (rng.random(n_rows) > risk))
    table.iloc[:, :3] += feature_shift * rng.normal(size=(n_categories, 3)).round(2)[codes]
    return table.assign(region=[f"R{code}" for code in codes])


def make_control_class_frame(rng):
    """Return a table whose column `kind` marks the rows of one of four classes."""
    labels = rng.choice(["A", "B", "C", "QC"], 140)
    return make_noise_frame(rng, 140, y=labels).assign(kind=np.where(labels == "QC", "pool", "sample"))


def make_hourly_timestamps(n_rows):
    return pd.date_range("2024-01-01", periods=n_rows, freq="h")


def make_date_strings(rng, n_rows):
    """Return sorted random dates as YYYYMMDD."""
    offsets = pd.to_timedelta(np.sort(rng.integers(900, size=n_rows)), "D")
    return (pd.Timestamp("2020-01-01") + offsets).strftime("%Y%m%d")


def add_target_derived_columns(table, **functions):
    """Return `table` with a column for each of `functions`, computed from the class column."""
    y = table["class"].to_numpy()
    return table.assign(**{name: function(y) for name, function in functions.items()})


def make_composite_target_frame(rng):
    """Return a table whose class is the concatenation of the columns `strain` and `diet`."""
    strain = rng.choice(["wild", "mutant"], 200)
    diet = rng.choice(["lean", "rich"], 200)
    return make_noise_frame(rng, y=np.char.add(strain, diet)).assign(strain=strain, diet=diet)


def make_ward_frame(rng, n_rows=400):
    """Return a table whose class depends on the unordered integer codes in the column `ward`."""
    ward = rng.integers(12, size=n_rows)
    uniform_draws = rng.random(n_rows)
    ward_risks = rng.permutation([0.05, 0.95] * 6)
    return make_noise_frame(rng, n_rows, y=uniform_draws < ward_risks[ward]).assign(ward=ward)


def make_mixed_identifier_frame(rng):
    """Return a table whose column `voucher` mixes integers and alphanumeric codes."""
    numbers = rng.integers(1000, 1500, 200)
    vouchers = [f"QX {number}" if number % 4 == 0 else str(number) for number in numbers]
    return make_noise_frame(rng).assign(voucher=vouchers)


COUNTER_FINDING = "'No' looks like a row counter, but predicts"
DUPLICATES_FINDING = ("duplicate_rows", {})
SUBJECT_FINDING = "'mouse' looks like an identifier"
CLUSTER_FINDING = ("clustered_rows", {})
UNGROUPED_CLUSTER_FINDING = "rows form tight clusters"
BLOCK_FINDING = "near in the file"
ORDER_FINDING = "next to each other"
SUBJECT_IDS = [f"M{number:02}" for number in range(40)]

FLAGGED_CASES = {
    "oversampled class": (make_oversampled_frame, DUPLICATES_FINDING, []),
    "duplicates with new identifiers": (
        lambda rng: make_oversampled_frame(rng).assign(
            No=rng.choice(10**8, 400, replace=False), name=make_hourly_timestamps(400)
        ),
        DUPLICATES_FINDING,
        [],
    ),
    "file appended to itself": (
        lambda rng: pd.concat([make_signal_frame(rng).assign(id=range(200))] * 2),
        DUPLICATES_FINDING,
        [],
    ),
    "duplicated low-resolution rows": (make_repeated_row_frame, DUPLICATES_FINDING, []),
    "counter with a deleted row": (
        lambda rng: make_class_sorted_frame(rng).assign(No=np.delete(np.arange(201), 57)),
        COUNTER_FINDING,
        [{"drop": "No"}],
    ),
    "counter with step -3": (
        lambda rng: make_class_sorted_frame(rng).assign(No=5000 - 3 * np.arange(200)),
        COUNTER_FINDING,
        [{"drop": "No"}],
    ),
    "counter that restarts in each class": (
        lambda rng: make_class_sorted_frame(rng).assign(No=np.arange(200) % 120),
        ("columns_excluded", {"columns": ("No",), "kind": "counter"}),
        [],
    ),
    "shuffled counter with uneven steps": (
        lambda rng: shuffle_rows(
            rng, make_class_sorted_frame(rng).assign(No=rng.integers(1, 5, 200).cumsum())
        ),
        COUNTER_FINDING,
        [{"drop": "No"}],
    ),
    "YYYYMMDD dates": (
        lambda rng: make_class_sorted_frame(rng).assign(seen=make_date_strings(rng, 200)),
        "'seen' looks like dates or codes, but predicts",
        [{"drop": "seen"}],
    ),
    "record numbers": (
        lambda rng: make_class_sorted_frame(rng, 40).assign(No=np.sort(rng.choice(10**8, 40, replace=False))),
        "Refused: column 'No'",
        [{"drop": "No"}, {"allow": "No"}],
    ),
    "integer subject identifiers": (
        lambda rng: make_subject_frame(rng, range(101, 141)),
        SUBJECT_FINDING,
        [{option: "mouse"} for option in ("group", "drop", "allow", "nominal")],
    ),
    "subjects with one mislabeled row": (
        lambda rng: flip_one_value(rng, make_subject_frame(rng, SUBJECT_IDS)),
        SUBJECT_FINDING,
        [{option: "mouse"} for option in ("group", "drop", "allow", "nominal")],
    ),
    "shuffled subjects with two rows each": (
        lambda rng: shuffle_rows(rng, make_subject_frame(rng, range(100), 2)),
        SUBJECT_FINDING,
        [{"group": "mouse"}],
    ),
    "target copy with one flipped value": (
        lambda rng: flip_one_value(
            rng, add_target_derived_columns(make_noise_frame(rng, 60), leak=lambda y: y), "leak"
        ),
        "'leak' maps one-to-one",
        [{"drop": "leak"}, {"allow": "leak"}],
    ),
    "score from an earlier model": (
        lambda rng: flip_one_value(
            rng,
            add_target_derived_columns(make_noise_frame(rng), leak=lambda y: abs(y - rng.random(200) / 9)),
        ),
        "'leak' determines the class",
        [{"drop": "leak"}, {"allow": "leak"}],
    ),
    "target composed of two columns": (
        make_composite_target_frame,
        ("column_pair_leak", {"first_column": "strain", "second_column": "diet"}),
        [],
    ),
    "random walks in file order": (
        make_random_walk_frame,
        ORDER_FINDING,
        [{"time": "row"}, {"allow": "order"}],
    ),
    "shuffled random walks with dates": (
        lambda rng: shuffle_rows(rng, make_random_walk_frame(rng).assign(when=make_hourly_timestamps(500))),
        "--time 'when'",
        [{"time": "when"}, {"allow": "order", "drop": "when"}],
    ),
    "two integer random walks among noise": (make_diluted_walk_frame, ORDER_FINDING, [{"time": "row"}]),
    "label that changes once": (lambda rng: make_phase_frame(rng, 2), "--time 'when'", [{"time": "when"}]),
    "four phases": (lambda rng: make_phase_frame(rng, 4), "--time 'when'", [{"time": "when"}]),
    "SMOTE": (make_smote_frame, "as after SMOTE", [{"allow": "copies"}]),
    "jittered minority class": (
        lambda rng: add_jitter(rng, make_oversampled_frame(rng)),
        CLUSTER_FINDING,
        [],
    ),
    "jittered rows": (make_jittered_frame, CLUSTER_FINDING, []),
    "copies with heavy jitter": (
        make_heavily_jittered_frame,
        UNGROUPED_CLUSTER_FINDING,
        [{"allow": "copies"}],
    ),
    "copies with redrawn cells": (
        make_redrawn_survey_frame,
        UNGROUPED_CLUSTER_FINDING,
        [{"allow": "copies"}],
    ),
    "copies with missing cells": (
        make_masked_copy_frame,
        "as copies or repeated visits",
        [{"allow": "copies"}],
    ),
    "subjects in three of many features": (
        make_visit_frame,
        UNGROUPED_CLUSTER_FINDING,
        [{"allow": "copies"}],
    ),
    "rounded SMOTE": (
        lambda rng: make_smote_frame(rng).pipe(
            lambda table: table.assign(**(3 * table.iloc[:, :-1]).round())
        ),
        UNGROUPED_CLUSTER_FINDING,
        [{"allow": "copies"}],
    ),
    "overlapping subjects in a file sorted by class": (
        lambda rng: make_overlapping_subject_frame(rng).sort_values("class", kind="stable"),
        BLOCK_FINDING,
        [{"allow": "order"}],
    ),
    "eight subjects": (
        lambda rng: make_subject_frame(rng, SUBJECT_IDS[:8], 25),
        SUBJECT_FINDING,
        [{"group": "mouse"}, {"drop": "mouse"}],
    ),
    "twelve numbered subjects that overlap": (
        lambda rng: shuffle_rows(rng, make_subject_frame(rng, range(101, 113), subject_std=0.5)),
        SUBJECT_FINDING,
        [{"group": "mouse"}, {"drop": "mouse"}],
    ),
    "batches confounded with the class": (
        make_batch_frame,
        SUBJECT_FINDING,
        [{"group": "mouse"}, {"drop": "mouse"}],
    ),
    "subjects with mixed classes": (make_mixed_subject_frame, SUBJECT_FINDING, [{"group": "mouse"}]),
    "subjects without a column": (
        lambda rng: make_mixed_subject_frame(rng).drop(columns="mouse"),
        UNGROUPED_CLUSTER_FINDING,
        [{"allow": "copies"}],
    ),
    "speakers": (make_speaker_frame, SUBJECT_FINDING, [{"group": "mouse"}]),
    "replicated doses": (
        lambda rng: make_dose_frame(rng, np.tile(np.arange(0, 500, 10), 3)),
        "'dose' looks like a row counter, but predicts",
        [{"drop": "dose"}, {"allow": "dose"}],
    ),
    "ranks": (
        lambda rng: make_dose_frame(rng, rng.permutation(150)),
        "'dose' looks like a row counter, but predicts",
        [{"allow": "dose"}],
    ),
    "durations as hh:mm:ss": (
        lambda rng: make_dose_frame(
            rng, rng.integers(300, size=150), lambda m: f"{m // 60:02}:{m % 60:02}:30"
        ),
        "'dose' looks like dates or codes, but predicts",
        [{"drop": "dose"}],
    ),
    "blood pressures as 120/80": (
        lambda rng: make_dose_frame(rng, rng.integers(90, 180, 150), lambda m: f"{m}/{rng.integers(60, 99)}"),
        "'dose' looks like dates or codes, but predicts",
        [{"drop": "dose"}],
    ),
    "column filled for one class": (
        lambda rng: add_target_derived_columns(
            make_noise_frame(rng, 600),
            boat=lambda y: np.where(y ^ (rng.random(600) < 0.015), rng.random(600), np.nan),
        ),
        "'boat' is filled or empty",
        [{"drop": "boat"}],
    ),
    "column that marks one class": (make_control_class_frame, "--drop-class QC", [{"drop": "kind"}]),
    "integer ward codes": (
        make_ward_frame,
        "Refused: column 'ward'",
        [{option: "ward"} for option in ("group", "allow", "nominal")],
    ),
    "mixed integer and alphanumeric codes": (
        make_mixed_identifier_frame,
        ("columns_excluded", {"columns": ("voucher",)}),
        [],
    ),
}

CLEAN_CASES = {
    "noise": make_noise_frame,
    "log-normal marker": lambda rng: add_target_derived_columns(
        make_noise_frame(rng, 150), crp=lambda y: np.exp((rng.normal(size=150) + 6 * y) / 2)
    ),
    "count with an open last category": lambda rng: make_noise_frame(rng).assign(
        doors=rng.choice(["2", "3", "4", "5+"], 200)
    ),
    "scale with a named category": lambda rng: make_noise_frame(rng).assign(
        seats=rng.choice(["2", "4", "more"], 200)
    ),
    "scale with units and open ends": lambda rng: make_noise_frame(rng).assign(
        sleep=rng.choice(["4 or less hours", "5 hours", "6 hours", "7 hours", "8 or more hours"], 200)
    ),
    "symptom of a rare class": lambda rng: add_target_derived_columns(
        make_noise_frame(rng, 360, y=np.arange(360) % 18 == 0), grade=lambda y: y * rng.integers(1, 4, 360)
    ),
    "hour with three peaks": make_rush_hour_frame,
    "checkerboard": make_checkerboard_frame,
    "sorted by a code": make_sorted_code_frame,
    "signal in five classes": lambda rng: make_signal_frame(rng, n_classes=5),
    "twelve rows": lambda rng: make_signal_frame(rng, 12),
    "twenty binary rows": lambda rng: make_categorical_frame(rng, 20, 10, 2),
    "wide": lambda rng: make_signal_frame(rng, 40, 2000),
    "wide counts": lambda rng: np.exp(make_signal_frame(rng, 60, 1000)).mul(5).round(),
    "one perfect marker in 40 rows": lambda rng: add_target_derived_columns(
        make_noise_frame(rng, 40, 200), x0=lambda y: y + rng.random(40)
    ),
    "marker of four standard deviations": lambda rng: add_target_derived_columns(
        make_noise_frame(rng, 300), x0=lambda y: 4 * y + rng.normal(size=300)
    ),
    "many separating columns": lambda rng: add_target_derived_columns(
        make_noise_frame(rng), **{f"x{index}": lambda y: y + rng.random(200) / 9 for index in range(6)}
    ),
    "flag named has_id": lambda rng: make_signal_frame(rng).assign(has_id=rng.integers(2, size=200)),
    "strong category": lambda rng: make_category_frame(rng, 20, 0.98),
    "regions that shift the features": lambda rng: make_category_frame(rng, 12, 0.8, feature_shift=1.0),
    "Latin hypercube": lambda rng: make_dose_frame(rng, rng.permutation(100)).assign(
        speed=rng.permutation(100), heat=rng.permutation(100)
    ),
    "amount named spend_to_date": lambda rng: make_dose_frame(rng, rng.integers(12_000, 200_000, 200)).rename(
        columns={"dose": "spend_to_date"}
    ),
    "rare class": lambda rng: make_noise_frame(rng, 500, y=np.arange(500) % 100 == 0),
    "three categorical features": lambda rng: make_categorical_frame(rng, 900, 3),
    "ten categorical features": lambda rng: make_categorical_frame(rng, n_features=10),
    "categorical features that determine the class": lambda rng: make_categorical_frame(
        rng, n_features=8, flip_probability=0
    ),
    "one-hot columns": make_one_hot_frame,
    "rounded numbers": lambda rng: make_signal_frame(rng, 500, 3).round(),
    "one rounded marker and a rare flag": lambda rng: add_target_derived_columns(
        make_noise_frame(rng, 100, 0),
        x=lambda y: (2.5 * y + rng.normal(size=100)).round(1),
        flag=lambda y: rng.random(100) < 0.03,
    ),
    "integer measurements": make_integer_measurement_frame,
    "sorted by class": lambda rng: make_signal_frame(rng, n_classes=3).sort_values("class"),
    "sorted by a marker": lambda rng: make_signal_frame(rng, 500).sort_values("x0"),
    "sorted by class, then a marker": lambda rng: make_signal_frame(rng).sort_values(["class", "x0"]),
    "sorted by age": lambda rng: make_integer_measurement_frame(rng).sort_values("age"),
    "sorted by a category": lambda rng: make_categorical_frame(rng).sort_values("q0", kind="stable"),
    "sorted by site, then class": lambda rng: (
        make_signal_frame(rng, 400).assign(site=rng.integers(6, size=400)).sort_values(["site", "class"])
    ),
    "random walks with independent labels": lambda rng: make_random_walk_frame(rng).assign(
        **{"class": rng.integers(2, size=500)}
    ),
    "twelve numbered classes": lambda rng: make_noise_frame(
        rng, 400, y=rng.choice(12, 400, p=rng.dirichlet([2] * 12))
    ),
}
