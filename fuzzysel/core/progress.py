"""The progress of a run, and the estimate of its remaining time."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import NamedTuple

_SECONDS_PER_UNIT = {"days": 86400, "h": 3600, "min": 60}
_MIN_UNIT_COUNT = 1.5  # a smaller count would be rounded to 1, so the next smaller unit is used
_RESOLUTION_SECONDS = 5

# Called with the number of a report's steps that are done, and that of all its steps, which is None until known.
report_progress_callback: ContextVar[Callable[[int, int | None], None]] = ContextVar(
    "report_progress_callback", default=lambda n_done, n_total: None
)


class ProgressEstimate(NamedTuple):
    """The argument of the `forecast` callback.

    Attributes
    ----------
    share : float
        The fraction of the run that is done, including cached results of earlier runs.
    seconds : float
        The estimated remaining time. Until `is_timed`, it covers only the datasets that have been timed.
    is_timed : bool
        Whether one split of every dataset has been timed.
    """

    share: float
    seconds: float
    is_timed: bool


def format_duration(seconds: float) -> str:
    """Format an estimated duration, rounded to a precision that suits an estimate: "about 3 min"."""
    for unit, unit_seconds in _SECONDS_PER_UNIT.items():
        if seconds >= _MIN_UNIT_COUNT * unit_seconds:
            return f"about {seconds / unit_seconds:,.0f} {unit}"
    if seconds >= _RESOLUTION_SECONDS:
        return f"about {_RESOLUTION_SECONDS * round(seconds / _RESOLUTION_SECONDS)} s"
    return "a few seconds"
