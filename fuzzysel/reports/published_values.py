"""The rows of comparison.csv, each with the verdict that a report gives it."""

import math
from typing import Literal, NamedTuple

from fuzzysel.core.tables import UPPER_BOUND_NOTE
from fuzzysel.reports.run_results import RunResults, iter_rows
from fuzzysel.reports.units import DisplayUnit, resolve_unit

ReproductionVerdict = Literal["reproduced", "not reproduced", "not comparable"]
VERDICTS: tuple[ReproductionVerdict, ...] = ("reproduced", "not reproduced", "not comparable")
KEY_COLUMNS = ("item", "dataset", "selector", "other", "classifier", "metric", "size")


class PublishedValue(NamedTuple):
    """A value in a paper, and ours under both protocols.

    Attributes
    ----------
    keys : dict of str to str
        Its cell in each of `KEY_COLUMNS`. An empty dataset or classifier denotes the mean over all of them.
    published, ours, leak_free, tolerance : float
        As stored, and not in `unit`. `ours` is under the paper's protocol. All but `published` may be NaN.
    unit : DisplayUnit
        The unit in which they are displayed.
    is_upper_bound : bool
        Whether the paper gives only a bound, such as <0.001.
    is_within_tolerance : bool
        Whether `ours` is within `tolerance` or below the bound, even if it is not comparable.
    exclusion_reason : str
        Why it is not comparable, or "" if it is.
    """

    keys: dict[str, str]
    published: float
    ours: float
    leak_free: float
    tolerance: float
    unit: DisplayUnit
    is_upper_bound: bool
    is_within_tolerance: bool
    exclusion_reason: str

    @property
    def difference(self) -> float:
        """`ours` minus `published`, or NaN for an upper bound."""
        return math.nan if self.is_upper_bound else self.ours - self.published

    @property
    def verdict(self) -> ReproductionVerdict:
        if self.exclusion_reason:
            return "not comparable"
        return "reproduced" if self.is_within_tolerance else "not reproduced"


def list_published_values(run: RunResults) -> list[PublishedValue]:
    """List the published values that `run` was compared with, in the order of their file."""
    values = []
    for row in iter_rows(run.results.comparison):
        if row.excluded is True:
            reason = row.note.removesuffix(f"; {UPPER_BOUND_NOTE}") or "it is marked as excluded"
        else:
            reason = "" if row.verdict else "it has no tolerance"
        # Up to release 0.3.0 the note of an excluded bound had only the reason, but it still got a verdict.
        has_verdict_without_tolerance = bool(row.verdict) and math.isnan(row.tolerance)
        values.append(
            PublishedValue(
                keys={column: str(getattr(row, column)) for column in KEY_COLUMNS},
                published=row.published,
                ours=row.reproduced,
                leak_free=row.leak_free,
                tolerance=row.tolerance,
                unit=resolve_unit("published", run.get_metric_format(row.metric), "auto", bool(row.other)),
                is_upper_bound=row.note.endswith(UPPER_BOUND_NOTE) or has_verdict_without_tolerance,
                is_within_tolerance=row.verdict == "reproduced",
                exclusion_reason=reason,
            )
        )
    return values


def filter_by_verdict(values: list[PublishedValue], verdict: ReproductionVerdict) -> list[PublishedValue]:
    """Return those of `values` that have `verdict`."""
    return [value for value in values if value.verdict == verdict]
