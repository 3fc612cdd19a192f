"""What a figure holds, before it is laid out. Lengths are in inches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

lazy from matplotlib.axes import Axes

from fuzzysel.reports.figures.palette import SeriesStyle

type DrawFunction = Callable[[Axes], None]  # an alias is evaluated lazily, and a dataclass field is not

DPI = 130
FONT_SIZE = 9.5  # in points, as in report.mplstyle
LINE_SPACING = 1.2
LINE_HEIGHT = LINE_SPACING * FONT_SIZE / 72


@dataclass(frozen=True)
class Axis:
    """A numeric axis, or a categorical one with `categories` at positions 0, 1, 2 and so on."""

    label: str = ""
    categories: Sequence[str] = ()
    limits: Sequence[float] | None = None
    is_integer: bool = False
    is_log_scale: bool = False
    shaded: tuple[float, float] | None = None
    min_span: float = 0


@dataclass(frozen=True)
class Panel:
    """One set of axes. `draw` adds the data."""

    title: str
    x: Axis
    y: Axis
    draw: DrawFunction
    width: float = 2.5
    height: float = 2.0
    frame: Literal["axes", "none"] = "axes"
    z: Axis | None = None  # of a surface


@dataclass(frozen=True)
class Chart:
    """Panels over one legend. The page shows `title` and `notes`; the image itself only its `banner`."""

    name: str
    title: str
    panels: Sequence[Panel]
    legend: dict[str, SeriesStyle] = field(default_factory=dict)
    swatch: Literal["line", "box", "dot"] = "line"
    columns: int | None = None
    banner: str = ""
    notes: Sequence[str] = ()
    formulas: frozenset[str] = frozenset()  # the `$...$` in its text that are mathematics
    has_pdf: bool = True
    folded: bool = False  # on the page, as a detail
