"""The leaderboard's recommendations and verdicts, each worded from the measurements."""

from configs.leaderboard.board import ALPHA, DATASET_KINDS, OWN_CRISP, OWN_FUZZY, get_selector_family
from configs.leaderboard.markdown import (
    BINNED_MARK,
    format_items,
    format_name,
    format_names,
    format_ratio,
    format_rows,
    format_values,
)
from configs.leaderboard.measure import REGRESSION_STUDY, TIMING_DATASETS
from fuzzysel.core.formatting import format_count

STUDY_DESCRIPTIONS = {
    "narrow": "Classes, tens of features",
    "wide": "Classes, thousands of features",
    "long": "Classes, thousands of rows",
    REGRESSION_STUDY: "A continuous target",
}
N_STABILITY_CANDIDATES = 10


def get_differences(tests, verdict):
    """Return the mean differences of the selectors in `tests` that have this `verdict`, largest magnitude first."""
    differences = tests.loc[tests["verdict"] == verdict, "difference"]
    return differences.sort_values(key=abs, ascending=False, kind="stable")


def drop_references(values):
    return values[[get_selector_family(name) != "reference" for name in values.index]].dropna()


def format_choices(values, seconds, baseline, template, binned=()):
    """Format the best selector by `values`, the next two, and the best that takes at most `baseline`'s `seconds`."""
    values = drop_references(values).sort_values(ascending=False, kind="stable")
    is_fast = seconds.reindex(values.index) <= seconds[baseline]
    choices = [values.iloc[:1], values.iloc[1:3], values[is_fast].iloc[:1]]
    return [format_values(choice, template, binned) for choice in choices]


def format_study_choices(board, study, binned=()):
    gains = board.gains.loc[study]
    seconds = board.seconds.loc[TIMING_DATASETS[study]]
    description = f"{STUDY_DESCRIPTIONS[study]} ({format_count(len(board.scores.loc[study]), 'dataset')})"
    choices = format_choices(gains, seconds, board.baseline, "{:+z.1f}", binned)
    return [description, *choices, f"{gains['all-features']:+z.1f}"]


def render_recommendations(board):
    """Render the table of what to use for which data, and the lines that explain it."""
    rows = [["Your data", "Use", "Next best", "Best of the fast ones", "All features"], [*["---"] * 4, "--:"]]
    rows += [format_study_choices(board, kind) for kind in DATASET_KINDS]
    seconds = board.seconds.loc[TIMING_DATASETS["narrow"]]
    choices = format_choices(board.nonlinear_recovery, seconds, board.baseline, "{:.0f}%")
    rows.append(["Classes, features that matter only together", *choices, ""])
    time_limit = f"`{board.baseline}`"
    if board.regression:
        rows.append(format_study_choices(board.regression, REGRESSION_STUDY, board.regression.binned))
        time_limit += f", or `{board.regression.baseline}` for a continuous target"
    table = format_rows(rows)
    notes = [
        "Figures are mean points over a random subset, or the percentage of true features found in rings and XOR."
        " The gaps between them are untested.",
        f"A fast selector takes no longer than {time_limit}.",
        f"fuzzysel's own methods are {format_names(board.get_candidates(OWN_FUZZY, OWN_CRISP))}."
        " They were developed on some of these datasets, which may flatter them.",
    ]
    if BINNED_MARK in table:
        notes.append(f"{BINNED_MARK} marks a selector that ran on quantile bins of the target.")
    return "\n".join([table, "", *notes])


def describe_difference(board, selector, binned=()):
    """State the difference of the fuzzy `selector` from the baseline in score and time, as a predicate."""
    test = board.fuzzy_tests.loc[selector]
    return (
        f"differs from {format_name(board.baseline, binned)} by {test['difference']:+z.1f} points"
        f" (adjusted p = {test['p']:.2g}), and takes {format_ratio(board.compute_time_ratio(selector))} times as long"
    )


def render_headline(board):
    """Render the lines that the page shares with the project's README."""
    differences = board.fuzzy_tests["difference"][board.published_fuzzy]
    above_baseline = differences.index[differences > 0]
    verb = "scores" if len(above_baseline) < 2 else "score"
    best = board.published_fuzzy[0]
    lines = [
        f"Of {len(board.candidates)} selectors on {len(board.scores)} classification datasets,"
        f" {format_names(board.candidates[:3])} rank highest.",
        f"Of the {len(differences)} published fuzzy ones, {format_names(above_baseline)} {verb} above"
        f" `{board.baseline}` on average, and {(differences < 0).sum()} below.",
        f"The best, `{best}`, {describe_difference(board, best)}.",
    ]
    lines += [
        f"`{name}`, fuzzysel's own fuzzy method, {describe_difference(board, name)}."
        for name in board.own_fuzzy
    ]
    if regression := board.regression:
        lines.append(
            f"On {len(regression.scores)} regression datasets, {format_names(regression.candidates[:3])} rank highest."
        )
    return "".join(f"{line}\n" for line in lines)


def iter_overall_findings(board):
    best, *others = board.candidates
    tests = board.compare_with_control(best, others, is_post_hoc=best != board.baseline)
    yield (
        f"**`{best}`** has the best mean rank, {board.ranks[best]:.1f} of {len(board.candidates)}."
        f" It is shown to beat {len(get_differences(tests, -1))} of the other {len(others)}."
    )
    pareto_front = (
        f"`{name}` (rank {board.ranks[name]:.1f}, {format_ratio(board.compute_time_ratio(name))}×)"
        for name in board.find_pareto_front()
    )
    yield (
        f"No quicker selector outranks {format_items(pareto_front)}. Times are multiples of `{board.baseline}`'s."
    )
    max_stability = board.stability[board.candidates[:N_STABILITY_CANDIDATES]].mean().nlargest(1)
    yield f"Of the first {N_STABILITY_CANDIDATES}, the most stable is {format_values(max_stability, '{:.2f}')}."


def iter_cost_verdicts(board, binned=()):
    """Yield whether the published fuzzy selectors justify their time, and then whether fuzzysel's own do."""
    if board.published_fuzzy:
        # fuzzysel's own fuzzy method must not decide the verdict on the published ones.
        front = board.find_pareto_front(excluded=board.own_fuzzy)
        recommended = [name for name in front if name in board.published_fuzzy]
        verdict = (
            f"yes, for {format_names(recommended, binned)}. No quicker selector has a better mean rank"
            if recommended
            else "no. Each has a worse mean rank than some quicker selector"
        )
        scope = f", leaving {format_names(board.own_fuzzy)} aside" if board.own_fuzzy else ""
        best = board.published_fuzzy[0]
        yield (
            f"**The published methods:** {verdict}{scope}. The best, {format_name(best, binned)}, has a mean rank of"
            f" {board.ranks[best]:.1f} of {len(board.candidates)}. It {describe_difference(board, best, binned)}."
        )
    for name in board.own_fuzzy:
        outranking = board.candidates[: board.candidates.index(name)]
        time_ratio = board.compute_time_ratio(name)
        faster = [other for other in outranking if board.compute_time_ratio(other) <= time_ratio]
        verdict = (
            f"no. Quicker and with a better mean rank: {format_names(faster, binned)}"
            if faster
            else "yes. No quicker selector has a better mean rank"
        )
        yield (
            f"**{format_name(name, binned)}, fuzzysel's own method, which is unpublished:** {verdict}. It has a mean"
            f" rank of {board.ranks[name]:.1f}. It {describe_difference(board, name, binned)}."
        )


def iter_published_fuzzy_findings(board):
    """Yield sentences on the classifiers and data with which the published fuzzy selectors beat the baseline."""
    selectors = board.published_fuzzy
    scores_by_label = {"the three classifiers": board.scores}
    scores_by_label |= {f"`{name}`": scores for name, scores in board.scores_by_model.items()}
    for label, scores in scores_by_label.items():
        tests = board.compare_with_control(board.baseline, selectors, scores)
        yield (
            f"**Under {label},** shown to be better: {format_values(get_differences(tests, 1), '{:+z.1f}')}."
            f" Worse: {format_names(get_differences(tests, -1).index)}."
        )
    for kind in DATASET_KINDS:
        differences = board.gains.loc[kind, selectors] - board.gains[board.baseline][kind]
        positive_differences = differences[differences > 0].sort_values(ascending=False, kind="stable")
        sentence = f"**On {kind} data,** ahead on average: {format_values(positive_differences, '{:+.1f}')}."
        if positive_differences.empty:
            sentence += f" The nearest is {format_values(differences.nlargest(1), '{:+z.1f}')}."
        yield sentence
    best_recovery = board.nonlinear_recovery[selectors].nlargest(1)
    n_better = (board.nonlinear_recovery[board.candidates] > best_recovery.max()).sum()
    yield (
        f"**On rings and XOR,** the best is {format_values(best_recovery, '{:.0f}%')},"
        f" against {board.nonlinear_recovery[board.baseline]:.0f}% for `{board.baseline}`."
        f" Other selectors that find more true features: {n_better}."
    )
    validity = board.validity[selectors].mean()
    n_less_valid = (validity < board.validity[board.baseline].mean()).sum()
    yield (
        f"**Among probes,** {n_less_valid} of the {len(validity)} pick more probes than `{board.baseline}`."
        f" The highest validity is that of {format_values(validity.nlargest(1), '{:.0f}%')}."
    )


def iter_regression_findings(board):
    """Yield the verdicts on the fuzzy selectors for regression, and how far the number of datasets supports them."""
    yield from iter_cost_verdicts(board, board.binned)
    if not board.fuzzy:
        yield "No fuzzy selector ran on every dataset."
        return
    tests = board.fuzzy_tests
    unbinned = [name for name in board.published_fuzzy if name not in board.binned]
    yield (
        f"**Published methods that need no bins,** with their points over `{board.baseline}`:"
        f" {format_values(tests['difference'][unbinned], '{:+z.1f}')}."
    )
    n_datasets = len(board.scores)
    is_conclusive = tests["difference"].abs() > tests["margin"]
    above_baseline = tests.index[is_conclusive & (tests["difference"] > 0)]
    below_baseline = tests.index[is_conclusive & (tests["difference"] < 0)]
    yield (
        f"**These verdicts rest on {n_datasets} datasets.** The unadjusted {1 - ALPHA:.0%} interval of the difference"
        f" from `{board.baseline}` includes 0 for {(~is_conclusive).sum()} of the {len(tests)} fuzzy selectors."
        f" Wholly above 0: {format_names(above_baseline, board.binned)}."
        f" Wholly below: {format_names(below_baseline, board.binned)}."
    )
    sentence = (
        f"**Shown to be better** than `{board.baseline}`:"
        f" {format_names(get_differences(tests, 1).index, board.binned)}."
        f" Worse: {format_names(get_differences(tests, -1).index, board.binned)}."
    )
    # The smallest two-sided p-value of the signed-rank test is that of equal signs on all datasets.
    min_adjusted_p = min(len(board.published_fuzzy) * 2 / 2**n_datasets, 1)
    if min_adjusted_p >= ALPHA:
        sentence += (
            f" With {n_datasets} datasets and {len(board.published_fuzzy)} published methods, even one that won on"
            f" every dataset would have an adjusted p of {min_adjusted_p:.2g}, so the test cannot show a difference"
            " for them."
        )
    yield sentence


def describe_random_comparison(board):
    tests = board.compare_with_control("random", board.candidates)
    other_differences = tests["difference"][tests["verdict"] < 1].sort_values(kind="stable")
    lines = [
        f"Over all datasets, {len(get_differences(tests, 1))} of {len(tests)} selectors are shown to beat `random`."
        f" Not shown to, with their mean gain: {format_values(other_differences, '{:+z.1f}')}.",
        "",
    ]
    for kind in DATASET_KINDS:
        gains = board.gains.loc[kind, board.candidates].sort_values(kind="stable")
        lines.append(f"- Below `random` on {kind} data: {format_values(gains[gains < 0], '{:+.1f}')}.")
    return "\n".join(lines)
