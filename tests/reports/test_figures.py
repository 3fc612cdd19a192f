"""Built-in figures and figure views: their data, scales and legibility."""

import re
import sys
from itertools import combinations

import pytest
import yaml
from matplotlib.backends.backend_agg import FigureCanvasAgg

from fuzzysel.config.views import View
from fuzzysel.reports import figures
from fuzzysel.reports.figures import canvas, lines
from fuzzysel.reports.figures.chart import Chart
from fuzzysel.reports.figures.choice_of_size import iter_size_choice_charts
from fuzzysel.reports.figures.critical_difference import find_cliques, iter_critical_difference_charts
from fuzzysel.reports.figures.grids import iter_grid_charts
from fuzzysel.reports.figures.intervals import iter_interval_charts
from fuzzysel.reports.figures.plot import plot
from fuzzysel.reports.figures.scales import compute_trimmed_limits
from fuzzysel.reports.figures.trade_offs import ScatterPoint, find_pareto_front, iter_trade_off_charts
from fuzzysel.reports.files import build_page_sections
from fuzzysel.reports.run_results import RunResults
from fuzzysel.reports.sections import build_report
from tests.conftest import PROJECT_ROOT
from tests.reports.synthetic import (
    SPECIAL_CHARACTER_NAMES,
    make_result_table,
    make_results,
    make_selection_results,
)

GRID_LABELS = [f"fnce[alpha={alpha},beta={beta}]" for alpha in (0.1, 0.2, 0.3) for beta in (0, 1)]
LONG_LABELS = [f"f-information[measure=renyi,alpha={i / 10},partition=fuzzy]" for i in range(28)]


def draw_chart(chart):
    with canvas.use_report_style():
        figure = canvas.build_figure(chart)
        FigureCanvasAgg(figure).draw()
    return figure


def assert_legible(chart):
    """Assert that no label overlaps another or is clipped, and that each panel is near its requested size."""
    figure = draw_chart(chart)
    labels = list(figure.texts)
    assert len(labels) == len(chart.legend) + bool(chart.banner)
    if chart.panels[0].z:  # tick positions in 3D depend on the projection
        assert [axes.get_zlabel() for axes in figure.axes] == [panel.z.label for panel in chart.panels]
        return
    for axes, panel in zip(figure.axes, chart.panels, strict=False):
        assert axes.bbox.width / figure.dpi > 0.7 * panel.width
        assert axes.bbox.height / figure.dpi > 0.8 * panel.height
    for axes in (*figure.axes, *figure.axes[0].child_axes):
        labels += [*axes.texts, axes.title, axes.xaxis.label, axes.yaxis.label]
        for axis in (axes.xaxis, axes.yaxis) if axes.axison else ():
            low, high = sorted(axis.get_view_interval())
            ticks = zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=False)
            labels += [label for position, label in ticks if low <= position <= high]
    boxes = [(label.get_text(), label.get_window_extent().padded(-1)) for label in labels if label.get_text()]
    assert boxes
    for text, box in boxes:
        assert all(figure.bbox.contains(*corner) for corner in box.corners()), f"{text!r} is clipped"
    for (text, box), (other_text, other_box) in combinations(boxes, 2):
        assert not box.overlaps(other_box), f"{text!r} overlaps {other_text!r}"


def build_charts(results):
    return [
        item
        for section in build_page_sections(build_report(results))
        for item in section.items
        if isinstance(item, Chart)
    ]


@pytest.mark.parametrize(
    "make_input",
    [
        lambda: make_results(["jmi", "fnce"], features=4, splits=2),
        lambda: make_results([*LONG_LABELS, "all-features", "random"], features=2000, splits=2),
        lambda: make_results(
            SPECIAL_CHARACTER_NAMES, ["x"], SPECIAL_CHARACTER_NAMES[:2], splits=2, leak=0.01
        ),
        lambda: make_results(
            [name * 3 for name in LONG_LABELS[:12]],
            ["x"],
            LONG_LABELS[:3],
            [LONG_LABELS[0]],
            splits=2,
            leak=0.01,
        ),
        make_selection_results,
    ],
)
def test_built_in_figures_are_legible(make_input):
    charts = build_charts(make_input())
    assert len(charts) >= 2
    for chart in charts:
        assert_legible(chart)


def test_critical_difference_diagram_has_cliques_and_labels():
    assert find_cliques([1, 1.5, 2.2, 4, 4.5, 9], 1) == [(0, 1), (1, 2), (3, 4)]
    assert find_cliques([1, 2], float("nan")) == []
    (chart,) = iter_critical_difference_charts(
        RunResults(make_results(LONG_LABELS, [f"d{i}" for i in range(13)], ["knn"], ["auc"], 4, 1))
    )
    texts = {text.get_text(): text.get_position() for text in draw_chart(chart).axes[0].texts}
    assert [texts[name][0] < 1 for name in LONG_LABELS] == [True] * 14 + [False] * 14
    assert "CD = 10.37" in texts
    assert_legible(chart)


@pytest.mark.slow
def test_documented_views_are_legible():
    blocks = re.findall(
        r"```yaml\n(.*?)```", (PROJECT_ROOT / "docs" / "views.md").read_text("utf-8"), re.DOTALL
    )
    views = [view for block in blocks for view in yaml.safe_load(block)["views"]]
    results = make_results(
        ["jmi", "mrmr", *GRID_LABELS], ["a", "b"], splits=4, as_published=True, views=views, report="views"
    )
    _published_values, view_section, *_ = build_page_sections(build_report(results))
    items = view_section.items
    assert [item.name for item in items] == [view["name"] for view in views]
    for chart in build_charts(results):
        assert_legible(chart)


def test_line_chart_plots_table_values():
    where = {"classifier": "knn", "metric": "accuracy", "selector": "jmi", "size": [1, 16]}
    view = View(name="v", kind="line", table="curves", where=where, x="removed", format="error")
    (chart,) = plot(view, RunResults(make_results(["jmi"], splits=1)))
    assert chart.panels[0].y.label == "error (%)"
    assert draw_chart(chart).axes[0].lines[0].get_xydata().ravel() == pytest.approx([14, 5, 29, 19.0625])


def make_curve_chart(means, metric="accuracy"):
    results = make_results(["jmi"], classifiers=["knn"], metrics=[metric], splits=1)
    rows = [("wdbc", "jmi", "knn", metric, size, size, mean, 0.1) for size, mean in enumerate(means, 1)]
    results.tables["curves"] = make_result_table("curves", rows)
    return next(lines.iter_curve_charts(RunResults(results), "wdbc"))


def test_curve_axis_excludes_single_outlier():
    chart = make_curve_chart([0.5, 0.9, 0.92, 0.94, 0.95, 0.96, 0.96, 0.96])
    axes = draw_chart(chart).axes[0]
    low, high = axes.get_ylim()
    assert 85 < low < 90 < 96 < high
    assert axes.lines[1].get_xydata().tolist() == [[1, low]]
    assert any("arrowhead" in note for note in chart.notes)
    assert draw_chart(make_curve_chart([0.5, 0.6, 0.7, 0.8, 0.9, 0.95])).axes[0].get_ylim()[0] < 50
    assert draw_chart(make_curve_chart([9, 1, 1.1, 1.2, 1.1, 1, 1, 1], "redun")).axes[0].get_ylim()[1] < 2


def test_trimmed_axis_shows_three_quarters_of_every_line():
    good_lines = [[95] * 8] * 5
    assert compute_trimmed_limits([*good_lines, [50, 95, 95, 95, 95, 95, 95, 95]], 1, 5)[0] > 80
    assert compute_trimmed_limits([*good_lines, [50, 50, 50, 95, 95, 95, 95, 95]], 1, 5) is None
    assert compute_trimmed_limits([*good_lines, [50, 95, 95]], 1, 5) is None


@pytest.mark.parametrize(
    "layout", [{"kind": "bar", "x": "selector"}, {"kind": "line", "x": "classifier", "series": "selector"}]
)
def test_view_limits_never_hide_a_whole_selector(layout):
    run = RunResults(make_results(["jmi", "random"], metrics=["accuracy"], splits=1))
    (chart,) = plot(View(name="v", limits=[90, 96], **layout), run)
    low, high = chart.panels[0].y.limits
    assert 75 < low < 80
    assert high == 96
    assert "beyond the view's `limits`" in chart.notes[-1]
    (chart,) = plot(View(name="v", limits=[70, 96], **layout), run)
    assert list(chart.panels[0].y.limits) == [70, 96]
    assert not any("limits" in note for note in chart.notes)


def test_size_curve_spans_five_points_and_shows_the_tolerance():
    results = make_selection_results(validate=False)
    results.record["select"]["curve"] = {"1": 0.950, "2": 0.952}
    results.config["tuning"] = {"tolerance": 0.005}
    (chart,) = iter_size_choice_charts(RunResults(results), "wdbc")
    axes = draw_chart(chart).axes[0]
    low, high = axes.get_ylim()
    assert high - low == pytest.approx(5)
    assert axes.lines[1].get_ydata() == pytest.approx([94.7, 94.7])
    assert any("within 0.5 percentage points" in note for note in chart.notes)


def test_score_axis_spans_five_points_and_ends_at_100():
    assert draw_chart(make_curve_chart([0.950, 0.952])).axes[0].get_ylim() == pytest.approx([92.6, 97.6])
    assert draw_chart(make_curve_chart([0.995, 0.997])).axes[0].get_ylim() == pytest.approx([95, 100])


def test_reduct_curve_ends_at_reduct_size():
    run = RunResults(make_results(["fnce", "all-features"], splits=1))
    for chart in (*lines.iter_curve_charts(run, "wdbc"), *lines.iter_stability_charts(run, "wdbc")):
        assert draw_chart(chart).axes[0].lines[0].get_xdata().tolist() == [1, 2]
    assert draw_chart(next(lines.iter_curve_charts(run, "wdbc"))).axes[0].lines[1].get_xdata()[-1] == 30


@pytest.mark.parametrize(
    ("n_series", "collection_type"), [(3, "FillBetweenPolyCollection"), (4, "LineCollection")]
)
def test_spread_uses_error_bars_above_three_series(n_series, collection_type):
    view_options = {"x": "size", "series": "selector", "values": {"column": "mean", "spread": "std"}}
    view = View(name="v", kind="line", table="curves", where={"size": [8, 12, 16, 20]}, **view_options)
    (chart,) = plot(view, RunResults(make_results(LONG_LABELS[:n_series], ["a"], ["knn"], ["auc"], splits=1)))
    axes = draw_chart(chart).axes[0]
    assert [type(collection).__name__ for collection in axes.collections] == [collection_type] * n_series
    assert axes.get_ylim()[1] > 96


def test_intervals_are_drawn_best_first():
    (chart,) = iter_interval_charts(RunResults(make_results(["random", "jmi"], splits=1)), "wdbc")
    assert chart.panels[0].y.categories == ["jmi", "random"]
    assert draw_chart(chart).axes[0].collections[0].get_segments()[0].ravel() == pytest.approx([91, 0, 96, 0])


def test_surface_plots_grid_and_renders_only_marked_math():
    view_options = {"x": "selector.alpha", "y": "selector.beta", "panels": "dataset", "math": True}
    view = View(name="v", kind="surface", labels={"selector.alpha": r"$\alpha$"}, **view_options)
    (chart,) = plot(view, RunResults(make_results(GRID_LABELS, ["$x$"], ["knn"], ["auc"], splits=1)))
    assert chart.panels[0].draw.keywords["z"].ravel() == pytest.approx([95, 93, 91, 94, 92, 90])
    axes = draw_chart(chart).axes[0]
    assert (axes.get_xlabel(), axes.get_title()) == (r"$\alpha$", r"\$x\$")


def test_selector_colour_is_consistent_across_charts():
    run = RunResults(make_results(splits=1))
    (bar_chart,) = plot(
        View(name="v", kind="bar", x="metric", series="selector", where={"selector": "jmi"}), run
    )
    (curves,) = lines.iter_curve_charts(run, "wdbc")
    assert bar_chart.legend["jmi"] == curves.legend["jmi"]
    assert len({style.colour for style in curves.legend.values()}) == 9


def test_curves_include_references_and_top_selectors():
    (chart,) = lines.iter_curve_charts(RunResults(make_results([*LONG_LABELS, "random"], splits=1)), "wdbc")
    assert list(chart.legend) == [*LONG_LABELS[:11], "random"]
    assert "12 of 29 selectors" in chart.notes[-1]


def test_trade_off_chart_plots_score_against_time_and_stability():
    (chart,) = iter_trade_off_charts(RunResults(make_results(["jmi", "mim", "random"], splits=1)), "wdbc")
    time, stability = (
        [line.get_xydata().ravel().tolist() for line in axes.lines] for axes in draw_chart(chart).axes
    )
    assert time == [[2, 95], [2, 95], [4, 94]]  # the Pareto front, then each selector
    assert stability[1] == pytest.approx([16 / 17, 95])


def test_pareto_front_respects_axis_directions():
    points = [ScatterPoint(x, y, None) for x, y in [(1, 5), (1, 4), (2, 5), (3, 7), (3, 7), (4, 6)]]
    assert [point[:2] for point in find_pareto_front(points, -1, 1)] == [(1, 5), (3, 7), (3, 7)]
    assert [point[:2] for point in find_pareto_front(points, 1, -1)] == [(4, 6), (2, 5), (1, 4)]


def test_parameter_grid_is_drawn_as_heatmap():
    (chart,) = iter_grid_charts(RunResults(make_results([*GRID_LABELS, "jmi"], splits=1)))
    assert (chart.panels[0].x.label, chart.panels[0].y.label) == ("alpha", "beta")
    assert [text.get_text() for text in draw_chart(chart).axes[0].texts] == [
        "95.0",
        "93.0",
        "91.0",
        "94.0",
        "92.0",
        "90.0",
    ]


def test_large_heatmap_has_colour_bar():
    run = RunResults(make_results(features=40, splits=1))
    (chart,) = plot(
        View(name="v", kind="heatmap", table="rankings", x="feature", y="selector", values="frequency"), run
    )
    assert len(draw_chart(chart).axes[0].child_axes) == 1
    assert_legible(chart)


def test_noise_curves_have_a_panel_for_each_kind():
    results = make_results(["jmi"], splits=1)
    key = ("wdbc", "jmi", "knn", "accuracy", 16)
    rows = [(*key, kind, level, 0.9 - level, 0.01) for kind in ("feature", "label") for level in (0, 0.1)]
    results.tables["noise"] = make_result_table("noise", rows)
    (chart,) = lines.iter_noise_charts(RunResults(results), "wdbc")
    assert [panel.title for panel in chart.panels] == ["feature noise, knn", "label noise, knn"]


@pytest.mark.parametrize(("datasets", "expected_range"), [(["a"], [93, 97]), (["a", "b"], [93, 95])])
def test_box_plot_aggregates_by_dataset_when_several(datasets, expected_range):
    view = View(name="v", kind="box", table="scores", x="selector")
    (chart,) = plot(view, RunResults(make_results(["jmi"], datasets, splits=4)))
    assert draw_chart(chart).axes[0].dataLim.intervaly == pytest.approx(expected_range)


def test_bars_are_grouped_and_rescaled():
    view = View(name="v", kind="bar", x="selector", series="classifier", rescale=True)
    (chart,) = plot(view, RunResults(make_results(["jmi", "mrmr", "mim"], splits=1)))
    bars = draw_chart(chart).axes[0].patches
    assert [bar.get_center()[0] for bar in bars] == pytest.approx([-0.2, 0.8, 1.8, 0.2, 1.2, 2.2])
    assert [bar.get_height() for bar in bars] == pytest.approx([1, 0.5, 0] * 2)


def test_documented_figure_example_adds_chart(monkeypatch):
    (code,) = re.findall(
        r"```python\n# fuzzysel/reports/figures/times.py\n(.*?)```",
        (PROJECT_ROOT / "CONTRIBUTING.md").read_text("utf-8"),
        re.DOTALL,
    )
    module = type(sys)("fuzzysel.reports.figures.times")
    exec(code, vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setattr(figures, "FOR_EACH_DATASET", ["times:times"])
    monkeypatch.setattr(figures, "FOR_A_COMPARISON", [])
    charts = build_charts(make_results(["jmi", "mim"], splits=1, as_published=True))
    assert [chart.name for chart in charts] == ["times-wdbc", "times-wdbc-as-published"]
    assert [bar.get_height() for bar in draw_chart(charts[0]).axes[0].patches] == [0.002, 0.004]
    assert [bool(chart.banner) for chart in charts] == [False, True]
