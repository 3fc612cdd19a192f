"""Which files `predict --to` replaces, and that it and the other file options write atomically."""

import os
import shutil
import stat
import sys
from contextlib import contextmanager
from pathlib import Path
lazy import resource

import numpy as np
import pandas as pd
import pytest

import fuzzysel
from fuzzysel.cli import cli
from fuzzysel.core.errors import InputError, RunError

pytestmark = pytest.mark.skipif(
    sys.platform == "win32", reason="needs POSIX links, FIFOs and resource limits"
)

HEADER = "patient_id,predicted,probability,probability_class\n"
EARLIER_OUTPUT = f"{HEADER}p0,no,0.25,yes\n"
RELEASE_0_3_0_OUTPUT = "patient_id,predicted,probability\np0,no,0.25\n"
SELECT_OPTIONS = {
    "selector": "all-features",
    "classifier": "lda",
    "folds": 2,
    "repeats": 1,
    "jobs": 1,
    "report": "views",
}


@pytest.fixture(scope="module")
def template_directory(tmp_path_factory):
    """A directory with train.csv, new.csv and the output of `select` in model/."""
    directory = tmp_path_factory.mktemp("template")
    rng = np.random.default_rng(0)
    dose = rng.normal(size=80).round(3)
    table = pd.DataFrame({"patient_id": [f"p{index}" for index in range(80)], "dose": dose})
    table.to_csv(directory / "new.csv", index=False)
    table["class"] = np.where(dose + rng.normal(size=80) > 0, "yes", "no")
    table.to_csv(directory / "train.csv", index=False)
    fuzzysel.select(directory / "train.csv", out=directory / "model", **SELECT_OPTIONS)
    return directory


@pytest.fixture(autouse=True)
def working_directory(template_directory, tmp_path, monkeypatch):
    shutil.copytree(template_directory, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def run_predict(output_path, input_path="new.csv", model_directory="model"):
    cli.main(["predict", model_directory, input_path, "--to", str(output_path)], standalone_mode=False)


def assert_complete_output(text):
    assert text.startswith(HEADER)
    assert len(text.splitlines()) == 81


def read_all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(output_path, expected_message, **kwargs):
    files_before = read_all_files()
    with pytest.raises(InputError, match=expected_message):
        run_predict(output_path, **kwargs)
    assert read_all_files() == files_before


@contextmanager
def limit_file_size(max_bytes):
    """Make a write fail after `max_bytes`, as on a full disk."""
    previous_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, previous_limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, previous_limits)


def test_own_output_is_replaced_with_or_without_identifiers(capsys):
    Path("anonymous.csv").write_text("dose\n0.5\n")
    run_predict("out.csv")
    run_predict("out.csv", "anonymous.csv")
    assert len(pd.read_csv("out.csv")) == 1
    run_predict("out.csv")
    assert_complete_output(Path("out.csv").read_text())
    assert capsys.readouterr().out == "The predictions are in out.csv.\n" * 3


@pytest.mark.parametrize(
    "contents", ["", EARLIER_OUTPUT, RELEASE_0_3_0_OUTPUT, f'{HEADER}"p,\n0",no,1e-05,yes\n']
)
def test_empty_file_or_earlier_output_is_replaced(contents):
    Path("out.csv").write_text(contents)
    run_predict("out.csv")
    assert_complete_output(Path("out.csv").read_text())


@pytest.mark.parametrize(
    "contents",
    [
        b"patient_id,age,predicted,probability\np0,61,no,0.25\n",
        b"patient_id,predicted,probability,comment\np0,no,0.25,recall\n",
        b"patient_id,probability,predicted\np0,0.25,no\n",
        b"patient_id,predicted\np0,no\n",
        b"patient_id,predicted,probability\np0,no,0.25\np1,no,0.25,recall\n",
        b"patient_id,predicted,probability\np0,no,high\n",
        b"patient_id,predicted,probability\np0,no,25\n",
        b'patient_id,predicted,probability\n"p0,no,0.25\n',
        b"\nnotes\n",
        b"PK\x03\x04\xff\x00",
    ],
)
def test_unrecognised_file_is_not_replaced(contents):
    Path("data.csv").write_bytes(contents)
    assert_refused("data.csv", r"--to data\.csv exists and is not recognised")


@pytest.mark.parametrize("create_alias", [shutil.copy, os.symlink, os.link])
def test_training_file_is_not_replaced(create_alias):
    create_alias("train.csv", "alias.csv")
    assert_refused("train.csv", "not recognised")
    assert_refused("alias.csv", "not recognised")


def test_training_file_with_prediction_column_names_is_not_replaced():
    table = pd.read_csv("train.csv")
    table["predicted"] = table.pop("class")
    table["probability"] = table.pop("dose").rank(pct=True)
    table.to_csv("stacked.csv", index=False)
    table.head().to_csv("new.csv", index=False)
    fuzzysel.select("stacked.csv", target="predicted", out="stacked", validate=False, **SELECT_OPTIONS)
    assert_refused("stacked.csv", "not recognised", model_directory="stacked")


@pytest.mark.parametrize("name", ["predictions.csv", "reduced.csv", "model.json"])
def test_select_output_is_not_replaced(name):
    shutil.copy(f"model/{name}", name)
    assert_refused(f"model/{name}", "a file that `select` wrote")
    assert_refused(name, "not recognised")


def test_path_of_deleted_select_output_is_refused():
    Path("model/predictions.csv").unlink()
    assert_refused("model/predictions.csv", "a file that `select` wrote")


@pytest.mark.parametrize("create_link", [os.symlink, os.link])
def test_input_is_not_replaced(create_link):
    create_link("new.csv", "link.csv")
    assert_refused("new.csv", "is the input file")
    assert_refused("link.csv", "is the input file")


@pytest.mark.parametrize(
    ("output_path", "expected_message"),
    [
        ("missing/out.csv", "there is no directory missing"),
        ("train.csv/out.csv", r"there is no directory train\.csv"),
        ("model", "not a regular file"),
    ],
)
def test_invalid_output_path_is_refused(output_path, expected_message):
    assert_refused(output_path, expected_message)


@pytest.mark.parametrize("target_exists", [True, False])
def test_symlink_is_followed_and_preserved(target_exists):
    if target_exists:
        Path("target.csv").write_text(EARLIER_OUTPUT)
    Path("link.csv").symlink_to("target.csv")
    run_predict("link.csv")
    assert Path("link.csv").is_symlink()
    assert_complete_output(Path("target.csv").read_text())


def test_symlink_loop_is_reported_and_preserved():
    Path("loop.csv").symlink_to("loop.csv")
    with pytest.raises(RunError, match="symbolic links"):
        run_predict("loop.csv")
    assert Path("loop.csv").is_symlink()


@pytest.mark.parametrize("mode", [0o600, 0o666])
def test_replaced_file_keeps_mode(mode):
    Path("out.csv").write_text(EARLIER_OUTPUT)
    Path("out.csv").chmod(mode)
    run_predict("out.csv")
    assert stat.S_IMODE(Path("out.csv").stat().st_mode) == mode


def test_new_file_has_default_mode():
    Path("reference").touch()
    run_predict("out.csv")
    assert Path("out.csv").stat().st_mode == Path("reference").stat().st_mode


def test_read_only_output_is_not_replaced():
    Path("out.csv").write_text(EARLIER_OUTPUT)
    Path("out.csv").chmod(0o444)
    if os.access("out.csv", os.W_OK):
        pytest.skip("file permissions do not restrict this user")
    assert_refused("out.csv", "Permission denied")


def test_fifo_is_written_and_preserved():
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        run_predict("pipe")
        assert_complete_output(reader.read())
    assert Path("pipe").is_fifo()


def test_dev_stdout_receives_only_csv(capfd):
    run_predict("/dev/stdout")
    assert_complete_output(capfd.readouterr().out)


def test_file_descriptor_is_appended_to():
    Path("log.txt").write_text("first line\n")
    with Path("log.txt").open("a") as log_file:
        run_predict(f"/dev/fd/{log_file.fileno()}")
    first_line, _, remainder = Path("log.txt").read_text().partition("\n")
    assert first_line == "first line"
    assert_complete_output(remainder)


@pytest.mark.parametrize(
    "command",
    [
        "predict model new.csv --to {}.csv",
        "compare --datasets iris --selectors f-test --dry-run --quiet --save-splits {}.csv",
    ],
)
@pytest.mark.parametrize("stem", ["existing", "missing"])
def test_failed_write_leaves_all_files_unchanged(command, stem):
    cli.main(command.format("existing").split(), standalone_mode=False)
    files_before = read_all_files()
    with pytest.raises(RunError, match=f"cannot write .*{stem}.csv: File too large"), limit_file_size(500):
        cli.main(command.format(stem).split(), standalone_mode=False)
    assert read_all_files() == files_before


def test_failed_fetch_leaves_no_partial_copy():
    cli.main(["fetch", "iris"], standalone_mode=False)  # imports the readers before the limit applies
    with pytest.raises(RunError, match="File too large"), limit_file_size(500):
        cli.main(["fetch", "iris", "--to", "data"], standalone_mode=False)
    assert list(Path("data").iterdir()) == []


def test_save_splits_writes_to_fifo():
    os.mkfifo("pipe")
    command = "compare --datasets iris --selectors f-test --folds 2 --repeats 1 --dry-run --quiet --save-splits pipe"
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        cli.main(command.split(), standalone_mode=False)
        assert len(pd.read_csv(reader)) == 300
