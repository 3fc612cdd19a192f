"""Synthetic results in the engine's format, in which a test can predict every number."""

from collections import defaultdict
from itertools import combinations, product

import numpy as np
import pandas as pd

from fuzzysel.config.views import View
from fuzzysel.core.results import Results
from fuzzysel.core.tables import FORMAT_VERSION, TABLE_SCHEMAS, apply_schema

SPECIAL_CHARACTER_NAMES = [
    "<script>document.title='ran'</script>",
    "$x^2$",
    "50%_a&b",
    "[bold]",
    "../x",
    "=SUM(A1)",
    "_α|é\\中",
]
SELECTORS = [
    "fuzzy-entropy",
    "ffs-rrd",
    "f-information",
    "fnce",
    "jmi",
    "mrmr",
    "relieff",
    "all-features",
    "random",
]
REFERENCES = {"all-features": "everything", "random": "chance"}
T_TEST_RECORD = {"phrase": "a corrected t-test", "compares": "methods", "calibrated": True}

_SIGNIFICANT_DIFFERENCE = 0.025
_MAX_ALL_PAIRS_SELECTORS = 40  # with more, only the first selector is tested against the others
_MIN_TESTABLE_DATASETS = 6
_MAX_RANKING_LENGTH = 50


def make_metric_record(name):
    """Make the record of a metric. `redun` is a subset index where lower is better, and any other a proportion."""
    is_subset_index = name == "redun"
    return {
        "name": name,
        "phrase": name.replace("-", " "),
        "of": "subset" if is_subset_index else "predictions",
        "higher_is_better": not is_subset_index,
        "range": [0, None if is_subset_index else 1],
        "always_pooled": name in ("ppv", "npv"),
    }


def compute_base_score(selector, selectors):
    """Return 0.95 for the first selector and 0.01 less for each later one. The references get 0.945 and 0.80."""
    step = min(0.01, 0.3 / len(selectors))
    return {"all-features": 0.945, "random": 0.80}.get(selector, 0.95 - step * selectors.index(selector))


def make_results(
    selectors=SELECTORS,
    datasets=("wdbc",),
    classifiers=("knn", "naive-bayes"),
    metrics=("accuracy", "balanced-accuracy"),
    features=30,
    splits=30,
    views=(),
    leak=0.0,
    as_published=False,
    **config,
):
    """Make the results of a comparison.

    Each later dataset, classifier and metric scores 0.02 less than `compute_base_score`. A difference above
    0.025 is significant. `fnce` selects at most two features.

    Parameters
    ----------
    selectors, datasets, classifiers, metrics : sequence of str
        The labels.
    features : int or list of str, default=30
        The number of features, or their names.
    splits : int, default=30
        The number of splits.
    views : sequence of dict, default=()
        The fields of each view.
    leak : float, default=0.0
        Added to every score. If nonzero, the results are those of an as-published run.
    as_published : bool, default=False
        Whether to attach an as-published run with ``leak=0.02``, and published values that it reproduces.
    **config
        Further keys of the config.

    Returns
    -------
    results : Results
    """
    selectors = list(selectors)
    feature_names = (
        [f"feature {index}" for index in range(features)] if isinstance(features, int) else features
    )
    rows = defaultdict(list)
    for indices in np.ndindex(len(datasets), len(classifiers), len(metrics)):
        dataset_index, classifier_index, metric_index = indices
        condition = datasets[dataset_index], classifiers[classifier_index], metrics[metric_index]
        means = {
            selector: compute_base_score(selector, selectors) - 0.02 * sum(indices) + leak
            for selector in selectors
        }
        n_scored_splits = splits if classifier_index == metric_index == 0 else 0
        _add_score_rows(rows, condition, means, len(feature_names), n_scored_splits)
        _add_paired_test_rows(rows, condition, means, len(feature_names))
    _add_selection_rows(rows, datasets, selectors, feature_names, splits)
    if len(datasets) > 1:
        for classifier, metric in product(classifiers, metrics):
            _add_cross_dataset_rows(rows, classifier, metric, selectors, len(datasets))
    _add_component_rows(rows, "selector", selectors)
    _add_component_rows(rows, "classifier", classifiers)

    record = {
        "format": FORMAT_VERSION,
        "as_published": bool(leak),
        "versions": {"fuzzysel": "0.1.0"},
        "datasets": {dataset: _make_dataset_record(len(feature_names), splits, leak) for dataset in datasets},
        "metrics": {metric: make_metric_record(metric) for metric in metrics},
        "tests": {"corrected-t": T_TEST_RECORD},
        "references": {label: kind for label, kind in REFERENCES.items() if label in selectors},
        "reducts": ["fnce"],
        "failures": [],
    }
    config = {"seed": 0, "views": [View(**view).model_dump(mode="json") for view in views], **config}
    tables = {name: make_result_table(name, rows[name]) for name in TABLE_SCHEMAS if rows[name]}
    results = Results(tables, config, record)
    if as_published:
        results.as_published = make_results(
            selectors, datasets, classifiers, metrics, features, splits, leak=0.02
        )
        results.tables["comparison"] = _make_comparison_table(results.summary)
    return results


def _compute_compared_size(n_features):
    return min(20, n_features // 2 + 1)


def _list_curve_sizes(n_features):
    sizes = {size for size in (1, 2, 3, 5, 8, 12, 20, 30, 50) if size <= n_features}
    return sorted({_compute_compared_size(n_features), *sizes})


def _count_selected(selector, size, n_features):
    return {"all-features": n_features, "fnce": min(2, size)}.get(selector, size)


def _add_score_rows(rows, condition, means, n_features, n_splits):
    """Add the rows of the summary, curves and scores tables for one (dataset, classifier, metric)."""
    dataset, classifier, metric = condition
    compared_size = _compute_compared_size(n_features)
    for selector, mean in means.items():
        key = (dataset, selector, classifier, metric)
        n_selected = _count_selected(selector, compared_size, n_features)
        rows["summary"].append((*key, compared_size, n_selected, mean, 0.02, mean - 0.03, mean + 0.02, False))
        for size in _list_curve_sizes(n_features):
            loss = 0 if selector == "all-features" else 0.15 * (1 / size - 1 / compared_size)
            rows["curves"].append(
                (*key, size, _count_selected(selector, size, n_features), mean - loss, 0.02)
            )
        for split in range(n_splits):
            rows["scores"].append((*key, compared_size, split, n_selected, mean + 0.02 * (-1) ** split))


def _add_paired_test_rows(rows, condition, means, n_features):
    selectors = list(means)
    if len(selectors) <= _MAX_ALL_PAIRS_SELECTORS:
        pairs = combinations(selectors, 2)
    else:
        pairs = product(selectors[:1], selectors[1:])
    _, _, metric = condition
    direction = -1 if metric == "redun" else 1
    key = (*condition, _compute_compared_size(n_features), "corrected-t")
    for selector, other in pairs:
        difference = means[selector] - means[other]
        p_value = 0.01 if abs(difference) > _SIGNIFICANT_DIFFERENCE else 0.5
        rows["tests"].append((*key, selector, other, 1, p_value, p_value, difference * direction))


def _add_selection_rows(rows, datasets, selectors, feature_names, n_splits):
    """Add the rows of the timings, rankings, stability and selections tables. Later selectors are less stable."""
    n_features = len(feature_names)
    compared_size = _compute_compared_size(n_features)
    rng = np.random.default_rng(0)
    for dataset, (selector_index, selector) in product(datasets, enumerate(selectors)):
        key = (dataset, selector)
        n_selected = _count_selected(selector, compared_size, n_features)
        rows["timings"].append((*key, 0.002 * (selector_index + 1)))
        for position in range(1, min(n_features, _MAX_RANKING_LENGTH) + 1):
            feature = feature_names[(position - 1 + selector_index) % n_features]
            rows["rankings"].append(
                (*key, position, feature, 9 / position, 1 / position, position <= n_selected)
            )
        if selector == "all-features":
            continue
        for size, measure in product(_list_curve_sizes(n_features), ("kuncheva", "nogueira")):
            stability = 1 / (1 + selector_index / 4 + 1 / size)
            rows["stability"].append((*key, "splits", measure, size, stability, size == compared_size))
        for split in range(n_splits):
            ranking = np.argsort(np.arange(n_features) + rng.normal(0, 1 + selector_index, n_features))
            for position, feature_index in enumerate(ranking[:n_selected], start=1):
                rows["selections"].append((*key, split, position, feature_names[feature_index]))


def _add_cross_dataset_rows(rows, classifier, metric, selectors, n_datasets):
    """Add the mean ranks, Friedman's test, and Wilcoxon's tests of the best selector against the others."""
    ranked_selectors = sorted(selectors, key=lambda selector: -compute_base_score(selector, selectors))
    critical_difference = len(selectors) / 2.7
    for selector in selectors:
        mean_rank = ranked_selectors.index(selector) + 1
        rows["ranks"].append((classifier, metric, selector, mean_rank, n_datasets, critical_difference))
    note = "too few datasets to tell" if n_datasets < _MIN_TESTABLE_DATASETS else ""
    p_value = 0.4 if note else 0.002
    key = ("", classifier, metric, "")
    rows["tests"].append((*key, "friedman", "", "", 9, p_value, p_value, *[np.nan] * 5, note))
    best, *others = ranked_selectors
    for other in others:
        rows["tests"].append(
            (*key, "wilcoxon", best, other, 0, p_value, p_value, 0.01, n_datasets, 0, 0, np.nan, note)
        )


def _add_component_rows(rows, kind, labels):
    """Add a row for each parameter of a label such as ``fnce[alpha=0.1]``, or one empty row if it has none."""
    for label in labels:
        name = label
        params_text = ""
        if "=" in label[1:] and label.endswith("]"):
            name, _, params_text = label.partition("[")
        for param in params_text.rstrip("]").split(","):
            parameter, _, value = param.partition("=")
            rows["components"].append((label, name, parameter, value, kind))


def _make_dataset_record(n_features, n_splits, leak):
    return {
        "rows": 569,
        "features": n_features,
        "classes": {"B": 357, "M": 212},
        "groups": None,
        "checksum": "0",
        "protocol": "stratified 10-fold cross-validation, repeated 3 times",
        "splits": n_splits,
        "preparation": "Missing values were imputed with means.",
        "leaks": ["features were selected on all rows"] if leak else [],
        "notes": [],
    }


def _make_comparison_table(summary):
    rows = []
    for score in summary.itertuples():
        key = ("Table 4", score.dataset, score.selector, "", score.classifier, score.metric, score.size)
        rows.append((*key, score.mean + 0.021, score.mean + 0.02, score.mean, 0.003, "reproduced"))
    return make_result_table("comparison", rows)


def make_curve_results(datasets=("a", "b")):
    """Make results averaged over the sizes 1, 2 and 5, with ground truth, `recovery`, and rank tests against jmi."""
    selectors = ["jmi", "mrmr", "fnce", "all-features", "random"]
    results = make_results(selectors, datasets, metrics=["accuracy"], features=9, splits=2)
    tables = results.tables
    for name in ("summary", "curves"):
        knn_rows = tables[name][tables[name]["classifier"] == "knn"]
        recovery_rows = knn_rows.assign(classifier="", metric="recovery")
        tables[name] = pd.concat([tables[name], recovery_rows], ignore_index=True)
    for name in ("summary", "scores"):
        tables[name]["size"] = "curve"
    results.record["metrics"]["recovery"] = make_metric_record("recovery") | {"of": "subset", "percent": True}
    for dataset_record in results.record["datasets"].values():
        dataset_record |= {"curve_sizes": [1, 2, 5], "truth": ["feature 1"], "probes": 3}
    components = results.components
    components.loc[components["label"] == "random", ["parameter", "value"]] = "draws", "10"
    tables["ranks"] = results.ranks[~results.ranks["selector"].isin(REFERENCES)]
    test_rows = []
    for classifier in ("knn", "naive-bayes"):
        key = ("", classifier, "accuracy", "")
        test_rows.append((*key, "iman-davenport", "", "", 3.69, 0.02))
        for other, z, p_value, p_holm in (("mrmr", 1.0, 0.3, 0.3), ("fnce", 2.5, 0.012, 0.024)):
            test_rows.append((*key, "bonferroni-dunn", "jmi", other, z, p_value, 2 * p_value, z))
            test_rows.append((*key, "holm", "jmi", other, z, p_value, p_holm, z))
    tables["tests"] = pd.concat([results.tests, make_result_table("tests", test_rows)], ignore_index=True)
    return results


def make_selection_results(features=30, signal=True, validate=True, cohort=False):
    """Make the results of `select`.

    It selects five features if `signal` is true, and otherwise none. `validate` adds the cross-validated
    scores, and `cohort` the scores on a test file.
    """
    metrics = ["balanced-accuracy", "accuracy", "auc", "sensitivity", "specificity", "ppv", "npv"]
    results = make_results(
        ["auto", "all-features"], classifiers=["logistic"], metrics=metrics, features=features
    )
    n_selected = 5 if signal else 0
    selected_features = results.rankings["feature"].unique()[:n_selected]
    selected_rows = []
    for index, feature in enumerate(selected_features):
        frequency = 1 - index / 10 if validate else np.nan
        stand_ins = "" if index % 2 else "; ".join(selected_features[:2])
        selected_rows.append((index + 1, feature, 0.5 / (index + 1), frequency, stand_ins))
    if not validate:
        results.tables = {"components": results.components}
    results.tables["selected"] = make_result_table("selected", selected_rows)
    results.record["select"] = {
        "selector": "auto",
        "choice": "relieff",
        "metric": "balanced-accuracy",
        "positive": "M",
        "signal": signal,
        "signal_p": 0.005 if signal else 0.42,
        "majority": {"balanced-accuracy": 0.5, "accuracy": 0.627, "auc": 0.5},
        "curve": {str(size): 0.97 - 0.1 / size for size in range(1, 31)} if signal else {},
    }
    if cohort:
        validation_rows = [(metric, 0.9, 0.82, 0.95) for metric in metrics]
        results.tables["validation"] = make_result_table("validation", validation_rows)
        results.record["select"]["test_rows"] = 100
    return results


def make_result_table(name, rows):
    """Make the result table `name` from `rows`, which may omit its trailing columns."""
    records = [dict(zip(TABLE_SCHEMAS[name], row, strict=False)) for row in rows]
    return apply_schema(name, pd.DataFrame(records))
