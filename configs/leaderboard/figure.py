"""The leaderboard's figure: a dot plot with a row for each selector."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullLocator

from configs.leaderboard.board import (
    BASELINE,
    DATASET_KINDS,
    OWN_CRISP,
    OWN_FUZZY,
    PUBLISHED_FUZZY,
    get_selector_family,
)
from configs.leaderboard.measure import TIMING_DATASETS
from fuzzysel.reports.figures.text_metrics import use_report_style

FAMILY_STYLES = {
    PUBLISHED_FUZZY: ("#D55E00", "o"),
    OWN_FUZZY: ("#AA3377", "P"),
    "crisp rough": ("#009E73", "D"),
    OWN_CRISP: ("#0072B2", "^"),
    "mainstream": ("#555555", "s"),
}


def draw_leaderboard(board, path):
    names = [name for name in board.order if get_selector_family(name) in FAMILY_STYLES]
    dataset_counts = board.scores.groupby("study").size()
    panels = [
        (f"{dataset_counts[kind]} {kind} datasets", "points over random", board.gains.loc[kind])
        for kind in DATASET_KINDS
    ]
    panels += [
        ("Rings and XOR", "true features found (%)", board.nonlinear_recovery),
        (f"Time on {TIMING_DATASETS['wide']}", "CPU seconds", board.seconds.loc[TIMING_DATASETS["wide"]]),
    ]
    with use_report_style():
        figure = Figure(figsize=(9, 7.4), layout="constrained")
        axes = figure.subplots(1, len(panels), sharey=True)
        for axis, (title, label, values) in zip(axes, panels, strict=True):
            for name, value in values.reindex(names).items():
                colour, marker = FAMILY_STYLES[get_selector_family(name)]
                axis.plot(value, names.index(name), marker, color=colour, markersize=4.5)
            axis.axvline(values[BASELINE], color="#555555", linestyle=":", linewidth=0.9)
            axis.set(title=title, xlabel=label, ylim=(len(names) - 0.4, -0.8))
            axis.grid()
        axes[-1].set_xscale("log")
        axes[-1].xaxis.set(
            major_formatter=FuncFormatter(lambda value, _: f"{value:g}"), minor_locator=NullLocator()
        )
        axes[0].set_yticks(
            np.arange(len(names)),
            [name if name in board.candidates else f"{name} (no rank)" for name in names],
        )
        for name, text in zip(names, axes[0].get_yticklabels(), strict=True):
            text.set_color(FAMILY_STYLES[get_selector_family(name)][0])
        handles = [
            Line2D([], [], color=colour, marker=marker, linestyle="", label=family)
            for family, (colour, marker) in FAMILY_STYLES.items()
        ]
        handles.append(Line2D([], [], color="#555555", linestyle=":", label=BASELINE))
        figure.legend(handles=handles, loc="outside upper center", ncols=len(handles))
        figure.savefig(path, dpi=130, metadata={"Software": None})
