"""What the engine measures or counts beside the scores: times, untested rows and effective sample sizes."""

import time

import numpy as np
import pandas as pd
import pytest

import fuzzysel
from fuzzysel.engine.tables.published import read_published_values
from fuzzysel.execution import jobs
from tests.generated import as_frame, make_shifted_classes

QUICK = {"features": 1, "sizes": [], "jobs": 1, "classifiers": "naive-bayes", "metrics": "accuracy"}


@pytest.mark.usefixtures("in_process")
def test_timing_is_median_cpu_time():
    cpu_seconds = iter([0.3, 0.03, 0.01])

    def score_slowly(X, y):
        if len(X) == 150:
            time.sleep(0.15)
            end_time = time.process_time() + next(cpu_seconds)
            while time.process_time() < end_time:
                pass
        return X.std(axis=0)

    results = fuzzysel.compare("iris", score_slowly, folds=2, repeats=1, **QUICK)
    assert 0.03 <= results.timings["seconds"].item() < 0.1


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize(("n_settings", "expected_fits_per_setting"), [(1, 3), (8, 1)])
def test_grid_divides_timing_budget(n_settings, expected_fits_per_setting, monkeypatch):
    timed_fits = []
    rank_features = jobs.rank_features

    def rank_slowly(imputed, selector_run):
        if imputed.n_rows == 150:
            timed_fits.append(selector_run.label)
            time.sleep(0.07)
        return rank_features(imputed, selector_run)

    monkeypatch.setattr(jobs, "rank_features", rank_slowly)
    monkeypatch.setattr(jobs, "_TIMING_BUDGET_SECONDS", 0.5)
    selector = {"name": "mim", "grid": {"bins": list(range(2, 2 + n_settings))}}
    fuzzysel.compare("iris", [selector], folds=2, repeats=1, **QUICK)
    assert len(timed_fits) == n_settings * expected_fits_per_setting


def test_untested_rows_of_panel_are_counted(tmp_path):
    frame = as_frame(*make_shifted_classes(0, 80, 3), unit=np.arange(80) % 9, day=np.arange(80))
    splits_path = tmp_path / "splits.csv"
    results = fuzzysel.compare(
        frame, "mim", group="unit", time="day", folds=4, save_splits=splits_path, **QUICK
    )
    tested_rows = pd.read_csv(splits_path).query("role == 'test'")["row"]
    n_untested = len(set(range(tested_rows.min(), 81)) - set(tested_rows))
    records = results.record["datasets"]["data"]["note_records"]["notes"]
    assert n_untested > 0
    assert {"code": "rows_never_tested", "params": {"n_rows": n_untested}} in records


def test_interval_counts_unequal_groups_by_effective_size():
    """With no errors the variance is 0, and Wilson's lower limit is n / (n + z²)."""
    sizes = np.array([2] * 18 + [32] * 2)
    groups = np.repeat(np.arange(20), sizes)
    y = groups % 2
    X = np.random.default_rng(0).normal(size=(len(y), 2)) + 20 * y[:, None]
    frame = as_frame(X, y, subject=groups)
    results = fuzzysel.compare(frame, "all-features", group="subject", allow=["x0", "x1"], repeats=1, **QUICK)
    n_effective = sizes.sum() ** 2 / (sizes**2).sum()
    assert results.summary["ci_low"].item() == pytest.approx(n_effective / (n_effective + 1.959964**2))


def test_hash_in_published_cell_is_not_comment(tmp_path):
    path = tmp_path / "published.csv"
    path.write_text("# from Table 2\nitem,dataset,published\nRun #1,iris,0.9\n", "utf-8-sig")
    assert read_published_values(str(path))[["item", "dataset", "published"]].to_numpy().tolist() == [
        ["Run #1", "iris", 0.9]
    ]
