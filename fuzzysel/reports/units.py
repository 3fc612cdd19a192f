"""The meaning of stored numbers, and the units in which they are displayed."""

import math
from functools import cache
from typing import NamedTuple

from fuzzysel.config.views import NumberFormat
from fuzzysel.core.results import MetricRecord
from fuzzysel.reports.text.wording import format_number, format_significant

METRIC_VALUE_COLUMNS = {"mean", "value", "ci_low", "ci_high", "published", "reproduced", "leak_free"}
# The columns on a metric's scale: its values, and distances between them.
_METRIC_SCALE_COLUMNS = METRIC_VALUE_COLUMNS | {"std", "margin", "difference", "tolerance"}
_FRACTION_COLUMNS = {"frequency", "share_significant"}
_COUNT_COLUMNS = {"size", "n_features", "removed", "position", "split", "datasets", "wins", "ties", "losses"}
_P_VALUE_COLUMNS = {"p_value", "p_adjusted"}
_LOWER_IS_BETTER_COLUMNS = {"seconds", "mean_rank"}

_DEFAULT_DECIMALS = 3
# From this magnitude, one decimal already gives four significant digits.
_MIN_ONE_DECIMAL_MAGNITUDE = 100
_MAX_PERCENT_SPREAD = 1000  # the digits of a wider interval carry no information


class DisplayUnit(NamedTuple):
    """The unit in which a stored number x is displayed, as ``offset + factor * x``.

    Attributes
    ----------
    style : {"number", "count", "p-value", "error", "quantity"}, default="number"
        The kind of number, which determines its rounding and its label.
    factor : float, default=1
    offset : float, default=0
    symbol : str, default=""
        For example "%" or "ms".
    direction : {1, -1, 0}, default=0
        1 if higher is better, -1 if lower is better, and 0 if neither is.
    """

    style: str = "number"
    factor: float = 1
    offset: float = 0
    symbol: str = ""
    direction: int = 0

    def format_value(self, value: float, digits: int | None) -> str:
        """Format `value`, which is already in this unit, with `digits` decimals or else the unit's default.

        >>> DisplayUnit("p-value").format_value(0.0004, None)
        '<0.001'
        """
        if math.isnan(value):
            return ""
        n_decimals = _DEFAULT_DECIMALS if digits is None else digits
        if self.style == "p-value":
            resolution = 10**-n_decimals
            return f"<{resolution:.{n_decimals}f}" if value < resolution else f"{value:.{n_decimals}f}"
        if digits is None:
            if self.style == "quantity":
                return format_significant(value)
            if self.style == "count":
                return format_number(value)
            if self.symbol or abs(value) >= _MIN_ONE_DECIMAL_MAGNITUDE:
                n_decimals = 1
        return f"{value:z.{n_decimals}f}"

    def format_spread(self, spread: float, value: float, digits: int | None) -> str:
        """Format the `spread` that follows `value` and ±, to the same decimal place."""
        if self.symbol == "%" and spread > _MAX_PERCENT_SPREAD:
            return f">{_MAX_PERCENT_SPREAD}"
        if self.style == "quantity" and digits is None and not math.isnan(spread):
            return format_significant(spread, reference=value)
        return self.format_value(spread, digits)

    def format_label(self, quantity: str) -> str:
        """Append the unit's symbol to `quantity`, as in ``accuracy (%)``."""
        return f"{quantity} ({self.symbol})" if self.symbol else quantity


COUNT_UNIT = DisplayUnit("count")


class MetricFormat(NamedTuple):
    """The meaning of a metric's values, which determines how they are formatted.

    Attributes
    ----------
    display_name : str
        The metric's name in sentences and headings.
    direction : {1, -1}, default=1
        1 if higher is better, and -1 if lower is better.
    is_proportion : bool, default=False
        Whether it is a proportion, and so in percent by default.
    is_subset_index : bool, default=False
        Whether it is an index that describes a subset rather than predictions, and so is never in percent.
    is_count : bool, default=False
        Whether it is a number of features.
    is_quantity : bool, default=False
        Whether it may be in the unit of a continuous target, and so has significant digits and no percent.
    """

    display_name: str
    direction: int = 1
    is_proportion: bool = False
    is_subset_index: bool = False
    is_count: bool = False
    is_quantity: bool = False

    @classmethod
    def from_record(cls, metric: MetricRecord) -> MetricFormat:
        """Build the format from the record of `metric` in run.json."""
        is_subset_metric = metric["of"] == "subset"
        is_proportion = metric.get("percent", not is_subset_metric and list(metric["range"]) == [0, 1])
        return cls(
            display_name=metric["phrase"],
            direction=1 if metric["higher_is_better"] else -1,
            is_proportion=is_proportion,
            is_subset_index=is_subset_metric and not is_proportion,
            is_quantity=metric.get("in_target_units", False),
        )

    @property
    def unit(self) -> DisplayUnit:
        """The default unit of the metric's values."""
        return resolve_unit("mean", self, "auto")

    def format_name_for_unit(self, unit: DisplayUnit) -> str:
        """Return the metric's name, or that of its complement if `unit` is an error rate."""
        if unit.style != "error":
            return self.display_name
        if "accuracy" in self.display_name:
            return self.display_name.replace("accuracy", "error")
        return f"100 − {self.display_name}"

    def format_name_with_classifier(self, classifier: str) -> str:
        """Return a phrase such as ``balanced accuracy with knn``, or only the name if `classifier` is empty."""
        return f"{self.display_name} with {classifier}" if classifier else self.display_name

    def is_interval_too_wide(self, low: float, high: float) -> bool:
        """Return whether the interval is unbounded or spans over 1,000 points, as that of R² can with few folds."""
        width = high - low
        return math.isinf(width) or (self.is_proportion and 100 * width > _MAX_PERCENT_SPREAD)

    def format_score(self, value: float, low: float = math.nan, high: float = math.nan) -> str:
        """Format `value` for a sentence, with the interval from `low` to `high` if both are defined.

        >>> MetricFormat("accuracy", is_proportion=True).format_score(0.94, 0.91, 0.97)
        '94.0% (95% CI 91.0% to 97.0%)'
        """
        if self.is_interval_too_wide(low, high):
            return f"{self.format_score(value)} (95% CI too wide to be informative)"
        if not math.isnan(low + high):
            interval = f"{self.format_score(low)} to {self.format_score(high)}"
            return f"{self.format_score(value)} (95% CI {interval})"
        if math.isnan(value):
            return "undefined"
        if self.is_quantity:
            return format_significant(value)
        return f"{value:z.1%}" if self.is_proportion else f"{value:.3f}"


@cache
def resolve_unit(
    column: str, metric_format: MetricFormat, number_format: NumberFormat, is_pairwise: bool = False
) -> DisplayUnit:
    """Resolve the display unit of a result table's cell.

    Parameters
    ----------
    column : str
        Name of the cell's column.
    metric_format : MetricFormat
        Format of the metric in the cell's row.
    number_format : NumberFormat
        The view's `format`. "percent" and "error" leave counts, p-values and subset indices unchanged, so
        that one table can contain them all.
    is_pairwise : bool, default=False
        Whether the row is a published value that compares two selectors, which makes it a p-value.

    Returns
    -------
    unit : DisplayUnit
    """
    is_metric_value = column in METRIC_VALUE_COLUMNS
    is_on_metric_scale = column in _METRIC_SCALE_COLUMNS
    if column in _COUNT_COLUMNS or (metric_format.is_count and is_on_metric_scale):
        return COUNT_UNIT
    is_p_value = column in _P_VALUE_COLUMNS or (is_pairwise and is_metric_value)
    if number_format == "p-value" or (is_p_value and number_format != "number"):
        return DisplayUnit("p-value")

    if is_metric_value:
        direction = metric_format.direction
    elif column in _LOWER_IS_BETTER_COLUMNS:
        direction = -1
    else:
        direction = 0
    if number_format == "milliseconds":
        return DisplayUnit(factor=1000, symbol="ms", direction=direction)

    if is_on_metric_scale and metric_format.is_quantity:
        return DisplayUnit("quantity", direction=direction)

    allows_percent = is_on_metric_scale and not metric_format.is_subset_index
    if number_format == "error" and allows_percent and is_metric_value:
        return DisplayUnit("error", factor=-100, offset=100, symbol="%", direction=-direction)
    is_percent_by_default = number_format == "auto" and metric_format.is_proportion
    is_percent_requested = number_format in ("percent", "error") or is_percent_by_default
    is_fraction = column in _FRACTION_COLUMNS and number_format != "number"
    if (allows_percent and is_percent_requested) or is_fraction:
        return DisplayUnit(factor=100, symbol="%", direction=direction)
    return DisplayUnit(direction=direction)
