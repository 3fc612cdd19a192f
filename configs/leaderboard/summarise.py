"""Write the leaderboard's page and figure, and the README's headline, from measurements.csv."""

import re
import sys
from pathlib import Path

import pandas as pd

from configs.leaderboard.board import ALPHA, BASELINE, DATASET_KINDS, Leaderboard
from configs.leaderboard.figure import draw_leaderboard
from configs.leaderboard.findings import (
    describe_random_comparison,
    iter_cost_verdicts,
    iter_overall_findings,
    iter_published_fuzzy_findings,
    iter_regression_findings,
    render_headline,
    render_recommendations,
)
from configs.leaderboard.markdown import BINNED_MARK, format_bullets, format_items, format_ratio, format_table
from configs.leaderboard.measure import (
    MEASUREMENTS_FILE_NAME,
    N_RANDOM_DRAWS,
    N_SELECTED,
    REGRESSION_STUDY,
    SKIPPED_STUDIES,
    TIMING_DATASETS,
)
from fuzzysel.config.files import read_config
from fuzzysel.core.targets import N_QUANTILE_BINS
from fuzzysel.datasets import CATALOG

FIGURE_FILE_NAME = "leaderboard.png"
FIGURE_ALT_TEXT = (
    "Each selector's gain over a random subset, its recovery of true features and its time,"
    " best mean rank first"
)
README_PATH = Path(__file__).parents[2] / "README.md"
HEADLINE_PATTERN = re.compile(r"(?<=<!-- leaderboard -->\n).*?(?=<!-- end of leaderboard -->)", re.S)


def format_studies_table(studies):
    lines = ["| Study | Datasets | Cross-validation |", "|---|---|---|"]
    for study in studies:
        config = read_config(Path(__file__).with_name(f"{study}.yaml"))
        names = dict.fromkeys(re.sub(r",seed=\d+", "", name) for name in config["datasets"])
        folds = config["protocol"]["folds"]
        repeats = config["protocol"]["repeats"]
        link = f"[{study}](../../configs/leaderboard/{study}.yaml)"
        lines.append(f"| {link} | {', '.join(f'`{name}`' for name in names)} | {repeats} × {folds} folds |")
    return "\n".join(lines)


def format_time_ratios(board):
    return {name: format_ratio(board.compute_time_ratio(name)) for name in board.candidates}


def make_model_columns(board):
    return {
        f"`{name}`": (scores.mean(skipna=False), "{:z.1f}") for name, scores in board.scores_by_model.items()
    }


def render_regression_section(board):
    """Render the section of the `RegressionBoard` `board`."""
    others = [name for name in board.candidates if name != board.baseline]
    tests = board.compare_with_control(board.baseline, others)
    columns = {
        "Mean rank": (board.ranks, "{:.1f}"),
        "R²": (board.scores.mean(skipna=False), "{:z.1f}"),
        **make_model_columns(board),
        "Points": (tests["difference"], "{:+z.1f}"),
        "±": (tests["margin"], "{:.1f}"),
        f"Wins of {len(board.scores)}": (tests["wins"], "{}"),
        "Time": (format_time_ratios(board), "{}×"),
    }
    return f"""## Regression: do the fuzzy methods earn their cost?

The baseline is `{board.baseline}`, a cheap and common selector for a continuous target.
A selector marked {BINNED_MARK} needs classes, so it ran on
{N_QUANTILE_BINS} quantile bins of the training rows' target, which is not its published form.

{format_bullets(iter_regression_findings(board))}

R² is in percent: over the three regressors, and under each. Points, wins and time are against `{board.baseline}`,
and ± is the half-width of an unadjusted {1 - ALPHA:.0%} t interval over the datasets.
Times are of {N_SELECTED} picks on {TIMING_DATASETS[REGRESSION_STUDY]}.

{format_table(columns, board.order, board.binned)}

"""


def render_page(board):
    tests = board.fuzzy_tests
    differences = board.gains.sub(board.gains[BASELINE], axis=0)
    fuzzy_columns = {
        "Points": (tests["difference"], "{:+z.1f}"),
        f"Wins of {len(board.scores)}": (tests["wins"], "{}"),
        "p": (tests["p"], "{:.2g}"),
        **{kind.capitalize(): (differences.loc[kind], "{:+z.1f}") for kind in DATASET_KINDS},
        "Time": (format_time_ratios(board), "{}×"),
    }
    score_columns = {
        "Mean rank": (board.ranks, "{:.1f}"),
        **{kind.capitalize(): (board.scores.loc[kind].mean(), "{:.1f}") for kind in DATASET_KINDS},
        **make_model_columns(board),
        "Kept": (board.subset_sizes.mean(skipna=False), "{:.0f}"),
        "Stability": (board.stability.mean(skipna=False), "{:z.2f}"),
    }
    recovery_columns = {
        "Validity": (board.validity.mean(), "{:.0f}"),
        **{f"`{name}`": (row, "{:.0f}") for name, row in board.recovery.iterrows()},
        **{f"{name} (ms)": (1000 * seconds, "{:,.0f}") for name, seconds in board.seconds.iterrows()},
    }
    studies = [*DATASET_KINDS, "probes", "recovery"]
    used_datasets = set(board.scores.index.get_level_values("dataset"))
    regression_section = ""
    if board.regression:
        studies.append(REGRESSION_STUDY)
        used_datasets.update(board.regression.scores.index.get_level_values("dataset"))
        regression_section = render_regression_section(board.regression)
    skipped_datasets = (
        f"`{name}` ({entry.rows:,} × {entry.features})"
        for name, entry in CATALOG.items()
        if name not in used_datasets
    )
    skipped_selectors = (
        f"`{name}` in the studies {format_items(study_names)}"
        for name, study_names in SKIPPED_STUDIES.items()
    )
    return f"""# Leaderboard

## What to use

{render_recommendations(board)}

## Overall

Every built-in selector ran at its defaults, on the same leak-free splits. `make leaderboard` writes this page,
sentences included, from [{MEASUREMENTS_FILE_NAME}]({MEASUREMENTS_FILE_NAME}).

{render_headline(board)}
![{FIGURE_ALT_TEXT}]({FIGURE_FILE_NAME})

For classification:

{format_bullets(iter_overall_findings(board))}

## Classification: do the fuzzy methods earn their cost?

Each is set against `{BASELINE}`, a cheap and common selector that is not fuzzy. Differences are in points.

{format_bullets(iter_cost_verdicts(board))}

{format_table(fuzzy_columns, board.fuzzy)}

The published methods alone, by classifier and by kind of data:

{format_bullets(iter_published_fuzzy_findings(board))}

## Against a random subset

{describe_random_comparison(board)}

A published method keeps [its source's rule](../../docs/components.md), even where that loses here.

## Scores

Balanced accuracy in percent: by kind of data over the three classifiers, and by classifier over all datasets. Kept is
the mean number of features at the largest size, and stability is Nogueira's measure of those subsets over the splits.

{format_table(score_columns, board.order)}

## Known truth, and time

Validity is the percentage of picks that are no probes, where chance is 50. Under each generator is the percentage of
its p true features among the first p picks. A time is the CPU time of {N_SELECTED} picks from all rows, on one thread
of {format_items(board.machines)}. A ratio of times is the geometric mean over these datasets.

{format_table(recovery_columns, board.order[:-1])}

{regression_section}## Method

{format_studies_table(studies)}

- A score is the mean over [the size `curve`](../../docs/config.md#sizes), so it rewards a good short list.
  A reduct that stops early is used as it is. `auto` and `relevant` are judged by their order, and not by their size.
- The classifiers are local (`knn`), linear (`lda`) and a tree (`c45`). `random` is the mean of {N_RANDOM_DRAWS} orders.
- "Shown" means Wilcoxon's signed-rank test over all the datasets at {ALPHA}, with Holm's adjustment over the
  selectors in that comparison. The leader is picked in hindsight, so its tests are adjusted over all the pairs.
  The published fuzzy methods are adjusted apart from fuzzysel's own.
  Means over a kind of data or generators are untested.
- A method earns its cost if no quicker selector has a better mean rank. That is a comparison of means, and no test.
- "Rings and XOR" is the mean over the generators other than `shifted`.
- Nothing is tuned, and a radius or a number of bins that suits the data may change a selector's rank.
- Catalog datasets left out: {format_items(skipped_datasets)}.
  Left out as unaffordable: {format_items(skipped_selectors)}.
  A selector that lacks a dataset has no rank.
"""


if __name__ == "__main__":
    output_directory = Path(sys.argv[1])
    board = Leaderboard(pd.read_csv(output_directory / MEASUREMENTS_FILE_NAME))
    draw_leaderboard(board, output_directory / FIGURE_FILE_NAME)
    (output_directory / "README.md").write_text(render_page(board), "utf-8")
    README_PATH.write_text(
        HEADLINE_PATTERN.sub(lambda _: render_headline(board), README_PATH.read_text("utf-8")), "utf-8"
    )
