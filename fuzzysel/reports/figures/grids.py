"""The score over a grid of settings."""

import math
from collections.abc import Iterator
from dataclasses import replace

from fuzzysel.config.views import View
from fuzzysel.reports.figures.chart import Chart
from fuzzysel.reports.figures.plot import plot
from fuzzysel.reports.run_results import RunResults

_MAX_PANELS = 36
_MIN_GRID_CELLS = 3  # two labels that differ in several settings are variants, not a grid


def iter_grid_charts(run: RunResults) -> Iterator[Chart]:
    """For each component that was run on a grid, yield the first metric over the settings that vary most."""
    first_score = run.scores[0]
    for kind, other_kind in (("selector", "classifier"), ("classifier", "selector")):
        other_label = getattr(first_score, other_kind)
        for name, values_by_param in run.collect_param_values(kind).items():
            n_values = {param: len(values) for param, values in values_by_param.items() if len(values) > 1}
            varying_params = sorted(n_values, key=lambda param: -n_values[param])
            n_cells = sum(params["name"] == name for params in run.component_params[kind].values())
            if n_cells < _MIN_GRID_CELLS or not varying_params:
                continue
            columns = [f"{kind}.{param}" for param in varying_params]
            n_panels = math.prod(n_values[param] for param in varying_params[2:]) * len(run.datasets)
            layout = {"kind": "heatmap", "y": columns[1]} if len(columns) > 1 else {"kind": "line"}
            view = View.model_validate(
                {
                    "name": "grid",
                    "title": f"Settings of {name}, with {other_label or f'no {run.model_kind}'}",
                    "where": {f"{kind}.name": name, "metric": first_score.metric, other_kind: other_label},
                    "x": columns[0],
                    "panels": ["dataset", *(columns[2:] if n_panels <= _MAX_PANELS else [])],
                    **layout,
                }
            )
            for chart in plot(view, run):
                note = "Picking a setting from these scores flatters it. Use tune: for an honest choice."
                yield replace(chart, name=f"grid-{name}", notes=[*chart.notes, note])
