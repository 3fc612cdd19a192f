"""Colours, markers and dashes. A selector has the same ones in every figure of a run."""

from itertools import count
from typing import Literal, NamedTuple

lazy from fuzzysel.reports.run_results import RunResults

# Okabe and Ito's colours without black and yellow, then four of Paul Tol's: both suit colour-blind readers.
_COLOURS = "#0072B2 #D55E00 #009E73 #CC79A7 #E69F00 #56B4E9 #332288 #999933 #882255 #117733".split()  # noqa: SIM905
_MARKERS = "os^DvPX"  # seven against ten colours, so that 70 series differ in one or the other
_HATCHES = ("", "////", "....", "xxxx")

LineStyle = Literal["-", "--", ":", "-."]
_DASHES: tuple[LineStyle, ...] = ("-", "--", "-.", ":")


class SeriesStyle(NamedTuple):
    colour: str
    marker: str = ""
    dash: LineStyle = "-"
    hatch: str = ""

    def make_variant(self, index: int) -> SeriesStyle:
        """Return the style with the same colour and marker, and the dash and hatch advanced cyclically by `index`."""
        dash = _DASHES[(_DASHES.index(self.dash) + index) % len(_DASHES)]
        return self._replace(dash=dash, hatch=_HATCHES[(_HATCHES.index(self.hatch) + index) % len(_HATCHES)])


# By `reference_kind`: of the selector that keeps all features, and of the random one.
_REFERENCE_STYLES = {
    "everything": SeriesStyle("#222222", "*", "--"),
    "chance": SeriesStyle("#999999", ".", ":"),
}


def make_series_style(index: int) -> SeriesStyle:
    cycle, color_index = divmod(index, len(_COLOURS))
    return SeriesStyle(_COLOURS[color_index], _MARKERS[index % len(_MARKERS)]).make_variant(cycle)


def assign_selector_styles(run: RunResults) -> dict[str, SeriesStyle]:
    """Assign each selector a style, by its position in the config. The references are black and grey."""
    unused_reference_styles = dict(_REFERENCE_STYLES)
    style_indices = count()
    styles = {}
    for label in run.component_params["selector"]:
        if run.references.get(label) in unused_reference_styles:
            styles[label] = unused_reference_styles.pop(run.references[label])
        else:
            styles[label] = make_series_style(next(style_indices))
    return styles
