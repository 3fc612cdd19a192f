"""The range of an axis: not so narrow that noise looks like peaks, nor so wide that the lines merge."""

from collections.abc import Sequence

import numpy as np

lazy from fuzzysel.reports.units import DisplayUnit

_MIN_SPAN_FRACTION = 0.05
_MIN_POINTS_TO_TRIM = 6
_TRIMMED_QUANTILE = 0.15  # at most about this fraction of the points may lie outside the limits
_MAX_TRIMMED_LINE_FRACTION = 0.25
_MARGIN_FRACTION = 0.05


def compute_min_span(unit: DisplayUnit, values: Sequence[float]) -> float:
    """Compute the shortest range for an axis: five percentage points, or a twentieth of the largest value."""
    return _MIN_SPAN_FRACTION * (100 if unit.symbol == "%" else max(map(abs, values)))


def expand_limits(low: float, high: float, span: float) -> tuple[float, float]:
    """Widen a range to `span` about its middle, without extending it further beyond 0 or 100."""
    if high - low >= span:
        return low, high
    start = (low + high - span) / 2
    if low <= 100:
        start = min(start, max(high, 100) - span)
    if high >= 0:
        start = max(start, min(low, 0))
    return start, start + span


def widen_limits(limits: Sequence[float], groups: Sequence[Sequence[float]]) -> Sequence[float]:
    """Widen `limits` until each of `groups` has a value within them. If each has, return `limits` itself.

    >>> widen_limits((80, 90), [[70, 85], [50, 70]])
    (69.0, 90)
    """
    low, high = sorted(limits)
    nearest_values = [min(group, key=lambda value: max(low - value, value - high)) for group in groups]
    lowest = min(nearest_values)
    highest = max(nearest_values)
    if low <= lowest and highest <= high:
        return limits
    margin = _MARGIN_FRACTION * (max(high, highest) - min(low, lowest))
    if lowest < low:
        low = lowest - margin
    if highest > high:
        high = highest + margin
    return (low, high) if limits[0] < limits[1] else (high, low)


def compute_trimmed_limits(
    lines: Sequence[Sequence[float]], direction: int, min_span: float
) -> tuple[float, float] | None:
    """Compute limits that exclude a few poor points, if those would take half of the axis.

    `direction` is 1 if higher is better and -1 if lower is. At most a quarter of any line's points are excluded.
    """
    if not direction or max(map(len, lines)) < _MIN_POINTS_TO_TRIM:
        return None
    signed_lines = [direction * np.array(line) for line in lines]
    values = np.concatenate(signed_lines)
    best = values.max()
    line_bounds = [np.sort(line)[int(_MAX_TRIMMED_LINE_FRACTION * len(line))] for line in signed_lines]
    worst_included = min(np.quantile(values, _TRIMMED_QUANTILE), *line_bounds)
    span = max(1.25 * (best - worst_included), min_span)
    if best - values.min() < 2 * span:
        return None
    low, high = sorted((direction * (best - span), direction * (best + _MARGIN_FRACTION * span)))
    return float(low), float(high)
