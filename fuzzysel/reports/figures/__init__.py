"""Figures: each is described as a `Chart` of panels, which `canvas` lays out and saves.

The built-in ones are listed here in the page's order, as `module:function`, so that the lists import nothing.
"""

from collections.abc import Iterable, Iterator
from pkgutil import resolve_name

from fuzzysel.reports.figures.chart import Chart
lazy from fuzzysel.reports.run_results import RunResults

# These take the run and a dataset's name.
FOR_EACH_DATASET = ["lines:iter_curve_charts", "lines:iter_stability_charts", "lines:iter_noise_charts"]
FOR_A_COMPARISON = ["intervals:iter_interval_charts", "trade_offs:iter_trade_off_charts"]
FOR_A_SELECTION = ["choice_of_size:iter_size_choice_charts", "selection:iter_subset_size_charts"]
# These take the run alone.
OVER_DATASETS = ["critical_difference:iter_critical_difference_charts", "grids:iter_grid_charts"]


def iter_charts(function_names: Iterable[str], run: RunResults, *dataset: str) -> Iterator[Chart]:
    """Yield the charts of each function in `function_names`, called with `run` and `dataset` if that is given."""
    for function_name in function_names:
        yield from resolve_name(f"{__name__}.{function_name}")(run, *dataset)
