"""Building the selectors and models of one dataset, with their subset sizes and their tuning."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from fuzzysel.classifiers.tuned import TunedClassifier, make_fast_classifiers
from fuzzysel.config.experiment import (
    COMPONENT_BASE_CLASSES,
    CurveSizes,
    Experiment,
    has_own_size,
    make_default_specs,
)
from fuzzysel.core.errors import InputError
from fuzzysel.core.ranking import compute_half_size
from fuzzysel.core.spec import ComponentSpec, ResolvedComponent, compute_digest
from fuzzysel.core.subset_size import AUTO, CURVE, TRUTH, SubsetSize
from fuzzysel.core.targets import MODEL_KINDS, Task
from fuzzysel.engine.data import EncodedDataset
from fuzzysel.execution.selector_run import SelectorRun
from fuzzysel.metrics.classification import PredictionMetric
from fuzzysel.models.base import Model
from fuzzysel.regressors.tuned import TunedRegressor, make_fast_regressors
from fuzzysel.selectors.base import Selector
from fuzzysel.selectors.tuned import TunedSelector

_MAX_DEFAULT_SIZE = 20  # the cap on `half`, as the default size and as the largest size that `curve` averages
_MAX_AVERAGED_SIZES = 8

# The default sizes of a score curve: 1 to 4, then _N_SPACED_SIZES whose square roots are evenly spaced.
_MAX_CURVE_SIZE = 50
_N_SPACED_SIZES = 9
_MIN_SIZE_RATIO = (
    1.2  # a default size must exceed the largest averaged size by this factor, or it adds little
)

# For each task, the search behind a model's `tune:`, and the proxies of a model that selects its family.
_GRID_SEARCH_CLASSES = {"classification": TunedClassifier, "regression": TunedRegressor}
_PROXY_FACTORIES: dict[Task, Callable[[PredictionMetric, bool], Sequence[Model]]] = {
    "classification": make_fast_classifiers,
    "regression": make_fast_regressors,
}


@dataclass(frozen=True)
class ComponentTuner:
    """Builds selectors and models, with the search that a `tune:` or `features: auto` requires.

    Attributes
    ----------
    metrics : list of ResolvedComponent
        The prediction metrics. The search optimizes the first.
    tunes_on_test_set : bool
        If False, a component cross-validates its candidates on the training rows. If True, each candidate runs
        separately, and `ResultReader` takes the one with the best test score, as some papers do.
    """

    metrics: list[ResolvedComponent[PredictionMetric]]
    tunes_on_test_set: bool

    def resolve_model(self, spec: ComponentSpec, experiment: Experiment) -> ResolvedComponent[Model]:
        """Build the classifier or regressor `spec`, with its tuning."""
        base = COMPONENT_BASE_CLASSES[experiment.model_key]
        resolved = spec.build_component(base)
        if not spec.tune:
            return resolved
        candidates = tuple(candidate.build_component(base) for candidate in spec.list_tuning_candidates())
        if self.tunes_on_test_set:
            return replace(resolved, candidates=candidates)
        metric = self.metrics[0]
        n_folds = experiment.tuning.folds
        components = [candidate.component for candidate in candidates]
        search_class = _GRID_SEARCH_CLASSES[experiment.task]
        tuned = search_class(metric=metric.component, folds=n_folds, candidates=components)
        key = compute_digest([candidate.key for candidate in candidates], metric.key, n_folds)
        return replace(resolved, component=tuned, key=key)

    def build_selector_run(
        self,
        spec: ComponentSpec,
        experiment: Experiment,
        data: EncodedDataset,
        classifiers: list[ResolvedComponent[Model]],
    ) -> SelectorRun:
        """Build the selector `spec` for `data`, with its sizes, its tuning and its extra random draws."""
        extra_draw_params = spec.build_component(Selector).component.get_extra_draw_params()
        first_draw, *extra_draws = (
            self._build_draw(spec.with_params(params), experiment, data, classifiers)
            for params in [{}, *extra_draw_params]
        )
        return replace(first_draw, extra_draws=tuple(extra_draws))

    def _build_draw(
        self,
        spec: ComponentSpec,
        experiment: Experiment,
        data: EncodedDataset,
        classifiers: list[ResolvedComponent[Model]],
    ) -> SelectorRun:
        """Build the run of `spec` alone, without extra draws."""
        resolved = spec.build_component(Selector)
        if spec.tune:
            candidates = [candidate.build_component(Selector) for candidate in spec.list_tuning_candidates()]
        else:
            candidates = [replace(resolved, label=resolved.label.partition("[")[0])]
        selector = candidates[0].component

        # The values of `n_features_to_select`. There are several if it is tuned.
        n_features = data.labeled_data.n_features
        declared_sizes = sorted(
            {candidate.component.compute_requested_size(n_features) or 0 for candidate in candidates} - {0}
        )
        declared_size = AUTO if has_own_size(spec) else None
        if len(declared_sizes) == 1:
            declared_size = SubsetSize(declared_sizes[0])
        size = _resolve_size(experiment.features or declared_size, data)
        if selector.get_precomputed_rankings() is not None:
            _check_precomputed_rankings_suffice(resolved.label, size, experiment)
        selector_run = SelectorRun(
            **vars(resolved),
            size=size,
            sizes=_resolve_curve_sizes(experiment.sizes, size, data),
            preprocessing=experiment.prepare,
            forced_features=data.resolve_feature_indices(selector.keep),
            reference_kind=selector.reference_kind,
            averaged_sizes=_compute_averaged_sizes(size, n_features),
        )

        determines_own_size = selector.selects_size or selector.reference_kind == "everything"
        searched_sizes: Sequence[int] = ()
        if size == AUTO and (spec.tune or not determines_own_size):
            if len(declared_sizes) > 1:
                searched_sizes = declared_sizes
            else:
                searched_sizes = selector_run.sizes or _resolve_curve_sizes(None, size, data)
        if not spec.tune and not searched_sizes:
            return selector_run
        if not classifiers:
            metric_name = make_default_specs(experiment.task, "metrics")[0].name
            raise InputError(
                f"tuning {resolved.label} needs a {MODEL_KINDS[experiment.task]}, and a metric such as {metric_name}"
            )
        if self.tunes_on_test_set:
            return _attach_candidates(selector_run, candidates, searched_sizes)
        return self._wrap_in_search(selector_run, candidates, searched_sizes, classifiers[0], experiment)

    def _wrap_in_search(
        self,
        selector_run: SelectorRun,
        candidates: list[ResolvedComponent[Selector]],
        searched_sizes: Sequence[int],
        classifier: ResolvedComponent[Model],
        experiment: Experiment,
    ) -> SelectorRun:
        """Replace the component of `selector_run` with a cross-validated search over candidates and sizes."""
        metric = self.metrics[0]
        if searched_sizes and experiment.select and experiment.task == "regression":
            # As with `auto`, the tolerance is then in points of R², whatever the unit of the target.
            metric = ComponentSpec("r2").build_component(PredictionMetric)
        tuning_params = experiment.tuning.model_dump()
        if classifier.component.selects_model_family:
            evaluators = _PROXY_FACTORIES[experiment.task](metric.component, classifier.component.invariant)
        else:
            evaluators = [classifier.component]
        tuned = TunedSelector(
            candidates={candidate.label: candidate.component for candidate in candidates},
            classifiers=evaluators,
            sizes=searched_sizes,
            averaged=selector_run.averaged_sizes,
            metric=metric.component,
            **tuning_params,
        )
        candidate_keys = [(candidate.label, candidate.key) for candidate in candidates]
        key = compute_digest(candidate_keys, classifier.key, metric.key, tuning_params)
        return replace(selector_run, component=tuned, key=key)


def _attach_candidates(
    selector_run: SelectorRun, candidates: list[ResolvedComponent[Selector]], searched_sizes: Sequence[int]
) -> SelectorRun:
    """Attach a separate run for each combination of `candidates` and `searched_sizes`."""
    sizes = [SubsetSize(count) for count in searched_sizes] or [selector_run.size]
    candidate_runs = tuple(
        replace(
            selector_run, label=candidate.label, key=candidate.key, component=candidate.component, size=size
        )
        for candidate, size in product(candidates, sizes)
    )
    return replace(selector_run, candidates=candidate_runs)


def _check_precomputed_rankings_suffice(label: str, size: SubsetSize, experiment: Experiment) -> None:
    """Reject the options that rank other rows or columns than those of the outer splits."""
    options = {
        "`select`": experiment.select,
        "the size `auto`": size == AUTO,
        "`noise:`": experiment.noise,
        "probes": experiment.probes,
    }
    for option, is_set in options.items():
        if is_set:
            raise InputError(
                f"selector {label}: {option} would need new rankings, which a file cannot provide"
            )


def _compute_default_size(n_features: int) -> int:
    return min(compute_half_size(n_features), _MAX_DEFAULT_SIZE)


def _compute_averaged_sizes(size: SubsetSize, n_features: int) -> tuple[int, ...]:
    """Return the sizes that `curve` averages, spaced geometrically from 1 to the default size. Others have none."""
    if size != CURVE:
        return ()
    sizes = np.geomspace(1, _compute_default_size(n_features), _MAX_AVERAGED_SIZES)
    return tuple(np.unique(np.rint(sizes).astype(int)).tolist())


def _resolve_size(size: SubsetSize | None, data: EncodedDataset) -> SubsetSize:
    """Convert a fixed `size`, or the default for None, to a count. `curve`, `own` and `auto` are unchanged."""
    if size is None:
        return SubsetSize(_compute_default_size(data.labeled_data.n_features))
    return SubsetSize(_compute_count(size, data)) if size.is_fixed else size


def _compute_count(size: SubsetSize, data: EncodedDataset) -> int:
    n_informative = len(data.dataset.truth)
    if size == TRUTH and not n_informative:
        raise InputError(f"the size `truth` needs --truth, which {data.dataset.name} lacks")
    return size.compute_count(data.labeled_data.n_features, n_informative)


def _resolve_curve_sizes(sizes: CurveSizes | None, size: SubsetSize, data: EncodedDataset) -> tuple[int, ...]:
    """Convert the option `sizes` to sorted counts, including any that the compared `size` averages."""
    n_features = data.labeled_data.n_features
    averaged_sizes = _compute_averaged_sizes(size, n_features)
    compared_counts = averaged_sizes[-1:] if size.count is None else (size.count,)
    if sizes is None:
        max_count = min(n_features, _MAX_CURVE_SIZE)
        spaced_counts = np.rint(np.linspace(2, max_count**0.5, _N_SPACED_SIZES) ** 2).astype(int).tolist()
        threshold = _MIN_SIZE_RATIO * max(averaged_sizes, default=0)
        counts = [1, 2, 3, 4, *spaced_counts, *compared_counts]
        counts = [count for count in counts if count > threshold or count == max_count]
    elif isinstance(sizes, str):  # `all` or `up-to-compared`
        max_count = n_features if sizes == "all" else min([n_features, *compared_counts])
        counts = list(range(1, max_count + 1))
    else:
        counts = [_compute_count(curve_size, data) for curve_size in sizes]
    return tuple(sorted({min(count, n_features) for count in [*counts, *averaged_sizes]}))
