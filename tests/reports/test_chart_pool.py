"""Rendering charts in workers, and the progress of a report."""

import os
from functools import partial
from pathlib import Path
from threading import Event

import pytest

from fuzzysel.core.errors import WorkerCrashError
from fuzzysel.core.progress import report_progress_callback
from fuzzysel.reports import render_report
from fuzzysel.reports.figures import canvas, pool
from fuzzysel.reports.figures.chart import Axis, Chart, Panel
from tests.reports.synthetic import make_selection_results


def make_chart(name, draw):
    return Chart(name, "", [Panel("", Axis("x"), Axis("y"), draw)])


def draw_and_record_process(axes, path):
    axes.plot([0, 1], [0, 1])
    Path(path).write_text(str(os.getpid()))


@pytest.mark.slow
def test_worker_renders_the_same_bytes_as_this_process(monkeypatch, tmp_path):
    monkeypatch.setattr(pool, "_CHARTS_PER_WORKER", 1)
    chart = make_chart("line", partial(draw_and_record_process, path=tmp_path / "pid"))
    with pool.ChartPool(n_jobs=2) as chart_pool:
        chart_pool.submit_chart(chart)
        with chart_pool._condition:
            assert chart_pool._condition.wait_for(lambda: chart_pool._rendered_charts, timeout=120)
        [(_, files)] = chart_pool.iter_rendered_charts()
    assert int((tmp_path / "pid").read_text()) != os.getpid()
    assert files == canvas.render_chart(chart)


def test_chart_is_rendered_here_if_its_worker_crashes(monkeypatch):
    has_crashed = Event()

    class CrashingProcess:
        def call(self, function, *charts):
            if charts:
                has_crashed.set()
                raise WorkerCrashError(1)

        def stop(self):
            pass

    monkeypatch.setattr(pool, "_CHARTS_PER_WORKER", 1)
    monkeypatch.setattr(pool, "WorkerProcess", CrashingProcess)
    monkeypatch.setattr(canvas, "render_chart", lambda chart: {"png": chart.name.encode()})
    with pool.ChartPool(n_jobs=2) as chart_pool:
        for name in "abc":
            chart_pool.submit_chart(make_chart(name, None))
        assert has_crashed.wait(timeout=30)
        assert sorted(files["png"] for _, files in chart_pool.iter_rendered_charts()) == [b"a", b"b", b"c"]


def test_report_progress_counts_every_table_and_figure():
    calls = []
    with report_progress_callback.set(lambda *call: calls.append(call)):
        render_report(make_selection_results(validate=False))
    assert calls == [(0, None), (1, 5), (2, 5), (3, 5), (4, 5), (5, 5)]  # three tables, a figure and the page
