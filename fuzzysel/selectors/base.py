"""The base class of all selectors: input validation, constant features, ties, sizes and forced features."""

import warnings
from collections.abc import Mapping, Sequence
from copy import copy
from itertools import islice, repeat
from typing import Annotated, ClassVar, Literal, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fuzzysel.core.arrays import BoolArray, FloatArray, IntArray, use_threads
from fuzzysel.core.component import PositiveInt
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.notes import Note
from fuzzysel.core.ranking import Ranking, compute_half_size
from fuzzysel.core.results import RankingProvenance, ReferenceKind
from fuzzysel.core.sparse_data import SparseLabeledData
from fuzzysel.core.sparse_support import (
    require_memory_to_densify,
    supports_sparse,
    warn_if_default_size_is_slow,
)
from fuzzysel.core.targets import ContinuousTarget, Task
from fuzzysel.measures.row_order import sort_rows_canonically
from fuzzysel.model_selection.rank_context import RankContext
from fuzzysel.models.base import Model
from fuzzysel.preprocessing.encoding import MEMORY_PER_CELL, ColumnKeys, resolve_column_indices
from fuzzysel.preprocessing.estimator import Estimator, MatrixLike
from fuzzysel.preprocessing.frames import FrameSelectorMixin
from fuzzysel.preprocessing.scaling import compute_column_bounds
from fuzzysel.preprocessing.sparse_input import encode_sparse_input, is_sparse_input
from fuzzysel.selectors.search import ForwardSearch, ScoreIterator

FeatureFraction = Annotated[float, Field(gt=0, le=1)]
type DataProperty = Literal["sign", "column-order"]


class PrecomputedRankings(Protocol):
    """Rankings made by external code, which an experiment uses in place of calling `Selector.rank_features`."""

    @property
    def splits(self) -> str | None:
        """The path of the saved splits that the rankings were made on. The run's splits must equal them."""

    @property
    def provenance(self) -> RankingProvenance:
        """The rows that the rankings were made on."""

    def get_feature_orders(
        self, dataset: str, features: Sequence[str], n_splits: int
    ) -> dict[int, list[int]]:
        """Return indices into `features`, best first, for each split and for `rankings.ALL_ROWS`."""


class Selector(FrameSelectorMixin, Estimator):
    """Base class of feature selectors.

    A subclass declares its parameters as annotated class attributes. It defines `score_features`, or `criterion`
    if a feature's score depends on the features selected before it.

    Parameters
    ----------
    n_features_to_select : int, float or None, default=None
        Number of features to select. A float in (0, 1] is a fraction of the features, rounded down as in
        scikit-learn, to at least 1. With None, a ranker selects half, and a reduct search applies its stopping rule.
    nominal : sequence of str or int, or None, default=None
        Names or indices of categorical features, besides those that are categorical by their dtype.
    keep : sequence of str or int, or None, default=None
        Names or indices of forced features. They are ranked first, and count towards the subset size.
    n_jobs : int or None, default=None
        Number of threads that one fit may use. The result does not depend on it.
    task : {"classification", "regression"} or None, default=None
        How `fit` reads `y`. With None, fractions and many whole numbers that resemble a quantity are continuous.

    Attributes
    ----------
    order_ : ndarray of shape (n_ranked,)
        Feature indices, best first, as far as the selector ranked.
    scores_ : ndarray of shape (n_features,)
        Each feature's score at the step that selected it. NaN for unranked and forced features.
    n_features_ : int
        Number of selected features, which are the first of `order_`.
    choice_ : str
        Name of the ranker that `Auto` chose. Empty for other selectors.

    Notes
    -----
    A subclass declares tags as class attributes without annotations. Besides those of `Estimator`, they are:

    supported_targets : frozenset of str, default={"classification"}
        The kinds of target that it can rank features for. With "regression", ``data.y`` may hold floats.
    accepts_sparse : bool, default=False
        `fit` passes it sparse input as `SparseLabeledData`, and not as a dense copy. A subclass that overrides a
        method that receives `data` does not inherit this tag.
    bins_target : bool, default=False
        It is defined only for classes, so it receives a continuous target as the quantile bins of its training
        rows. `supported_targets` must also list "regression".
    stops_itself : bool, default=False
        It is a reduct search: it has a stopping rule, and its result is never padded.
    minimises : bool, default=False
        Lower scores are better.
    draws_rows : bool, default=False
        It draws folds, samples or permutations of its training rows. It receives those in a canonical order, with
        the classes renumbered, so that its result depends on neither the order of the rows nor the class names.
    depends_on : frozenset of {"sign", "column-order"}, default=frozenset()
        The properties of the input that change its result by definition. Its docstring gives the reason.
    selects_size : bool, default=False
        It chooses the subset size from its training rows, unless `n_features_to_select` is set.
    accepts_tolerance : bool, default=False
        Its parameter `tolerance` controls that choice, so `select --tolerance` sets it.
    may_return_mask : bool, default=False
        Its ranking may be `is_unordered`: a subset without an order, which has no mean score over sizes.
    reference_kind : {"everything", "chance"} or None, default=None
        The kind of baseline that it is, if the other selectors are measured against it.
    compare_defaults : mapping, default={}
        Parameters whose default differs in `compare`.
    path_settings : tuple of str, default=()
        Parameters that name input files. A run never overwrites those, and its tables omit their directories.

    Examples
    --------
    >>> from fuzzysel.selectors import Selector
    >>> class StandardDeviation(Selector):
    ...     def score_features(self, data):
    ...         return data.X.std(axis=0)
    >>> selector = StandardDeviation(n_features_to_select=1).fit([[0, 1], [1, 9]], ["a", "b"])
    >>> selector.transform([[4, 5]]).tolist()
    [[5]]
    """

    n_features_to_select: PositiveInt | FeatureFraction | None = None
    nominal: ColumnKeys = None
    keep: ColumnKeys = None
    n_jobs: int | None = None
    task: Task | None = None

    registry_kind = "selector"
    supported_targets: ClassVar[frozenset[str]] = frozenset({"classification"})
    accepts_sparse: ClassVar[bool] = False
    bins_target: ClassVar[bool] = False
    stops_itself: ClassVar[bool] = False
    minimises: ClassVar[bool] = False
    draws_rows: ClassVar[bool] = False
    depends_on: ClassVar[frozenset[DataProperty]] = frozenset()
    selects_size: ClassVar[bool] = False
    accepts_tolerance: ClassVar[bool] = False
    may_return_mask: ClassVar[bool] = False
    reference_kind: ClassVar[ReferenceKind | None] = None
    compare_defaults: ClassVar[Mapping[str, object]] = {}
    path_settings: ClassVar[tuple[str, ...]] = ()

    def score_features(self, data: LabeledData) -> FloatArray:
        """Compute a score for each feature that does not depend on the selected features.

        Parameters
        ----------
        data : LabeledData
            Training data, without missing values or constant features.

        Returns
        -------
        scores : ndarray of shape (data.n_features,)
            Higher is better, unless the tag `minimises` is set.
        """
        raise NotImplementedError(f"{type(self).__name__} defines neither score_features nor criterion")

    def criterion(self, data: LabeledData, search: ForwardSearch) -> ScoreIterator:
        """Yield the score of every feature at each step of a forward search. Returning ends the search.

        The default yields nothing, because `score_features` determines the whole order at once.

        Parameters
        ----------
        data : LabeledData
            Training data, without missing values or constant features.
        search : ForwardSearch
            State of the search. When the generator resumes, ``search.picked[-1]`` is the feature just selected.

        Yields
        ------
        scores : ndarray of shape (data.n_features,)
            Only the entries of ``search.candidates`` are read.
        """
        scores = validate_scores(self.score_features(data), data.n_features)
        search.select_all_by_score(scores)
        yield from ()

    def fit(self, X: MatrixLike, y: ArrayLike | None = None, groups: ArrayLike | None = None) -> Self:
        """Rank the features of `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
            Training data. It may have missing values and categorical features. The implicit zeros of a sparse
            matrix are values. It is densified unless the selector has the tag `accepts_sparse`.
        y : array-like of shape (n_samples,)
            Class labels, or the values of a continuous target.
        groups : array-like of shape (n_samples,), default=None
            Group labels. Only selectors that cross-validate use them, to keep each group in one fold.

        Returns
        -------
        self : Selector
            The fitted selector.
        """
        self.validate_params()
        ranking = self._rank_input(X, y, groups)
        if ranking.note:
            warnings.warn(ranking.note, stacklevel=2)
        self.order_ = ranking.order
        self.n_features_ = ranking.n_selected
        self.choice_ = ranking.selected_candidate
        self.scores_ = np.full(self.n_features_in_, np.nan)
        self.scores_[ranking.order] = ranking.scores
        return self

    def _rank_input(self, X: MatrixLike, y: ArrayLike | None, groups: ArrayLike | None) -> Ranking:
        """Validate and convert the arguments of `fit`, and call `_fit_ranking`."""
        with use_threads(self.n_jobs):
            if is_sparse_input(X):
                data = self._prepare_sparse_data(X, y, groups)
            else:
                data, _, _ = self._prepare_training_data(X, y, groups)
        self.check_task(data.target.task)
        forced_features = resolve_column_indices(self.keep, X if hasattr(X, "shape") else data.X)
        context = RankContext(forced_features=tuple(forced_features.tolist()))
        return self._fit_ranking(self.sort_training_rows(data, context), context)

    def _prepare_sparse_data(
        self, X: MatrixLike, y: ArrayLike | None, groups: ArrayLike | None
    ) -> LabeledData:
        """Convert a sparse `X` to training data, which is dense unless the tag `accepts_sparse` applies."""
        matrix, target, group_ids = self._validate_training_input(X, y, groups)
        if not supports_sparse(type(self)):
            require_memory_to_densify(matrix.shape, MEMORY_PER_CELL, type(self).__name__)
            dense_data, _, _ = self._prepare_training_data(X, y, groups)
            return dense_data
        data = SparseLabeledData(*encode_sparse_input(matrix, self.nominal), target, group_ids)
        is_greedy_ranker = type(self).criterion is not Selector.criterion and not self.stops_itself
        if is_greedy_ranker and self.n_features_to_select is None:
            warn_if_default_size_is_slow(type(self).__name__, data)
        return data

    def _fit_ranking(self, data: LabeledData, context: RankContext) -> Ranking:
        """Compute the ranking for `fit`. A subclass overrides this to set further fitted attributes."""
        return self.rank_features(data, context)

    def sort_training_rows(self, data: LabeledData, context: RankContext) -> LabeledData:
        """Return `data` in canonical order if this selector or its preprocessing draws rows, and else unchanged."""
        preprocessing = context.preprocessing
        draws_rows = self.draws_rows or preprocessing.selectors.draws_rows(self, data)
        if draws_rows and preprocessing.row_order == "canonical":
            return data.memoize(sort_rows_canonically)
        return data

    def compute_requested_size(self, n_features: int) -> int | None:
        """Convert `n_features_to_select` to a count out of `n_features`, or return None if it is not set."""
        size = self.n_features_to_select
        if size is None or isinstance(size, int | np.integer):
            return size
        return max(int(size * n_features), 1)

    def with_size(self, size: float | None) -> Self:
        """Return a shallow copy whose `n_features_to_select` is `size`."""
        selector = copy(self)
        selector.n_features_to_select = size
        return selector

    def get_extra_draw_params(self) -> list[dict[str, object]]:
        """Return the parameters of each further run whose scores an experiment averages with this run's."""
        return []

    def get_fuzzy_set_overlap(self) -> float | None:
        """Return Maji's η, if the selector uses his fuzzy partitions. `relev` and `redun` then use the same."""
        return None

    def with_default_model(self, model: Model) -> Self:
        """Return a copy that scores subsets with `model`, or `self` if it takes none or has its own.

        `select` calls this with the classifier or regressor that the features are for.
        """
        return self

    def get_fdr(self) -> float | None:
        """Return the false discovery rate, if the parameter `fdr` decides the size. `select --fdr` sets that."""
        return None

    def get_precomputed_rankings(self) -> PrecomputedRankings | None:
        """Return the rankings to use in place of this selector, if it cannot rank new rows."""
        return None

    def rank_imputed(self, filled: LabeledData, context: RankContext) -> Ranking:
        """Apply the selectors' input transform to the imputed rows `filled`, and call `rank_features`.

        This is the entry point that an experiment calls.
        """
        transform = context.preprocessing.selectors
        transformed = transform.fit_transform(self.sort_training_rows(filled, context))
        return self.rank_features(transform.subsample_for_component(self, transformed), context)

    def rank_features(self, data: LabeledData, context: RankContext) -> Ranking:
        """Rank as many features as are to be selected, or `context.max_rank` if that is more.

        Parameters
        ----------
        data : LabeledData
            Training data without missing values. It may have constant features, which are ranked last.
        context : RankContext
            The forced features, the largest rank needed, and the preprocessing for any inner folds.

        Returns
        -------
        ranking : Ranking
            The forced features, and then the others, best first.
        """
        forced_features = context.forced_features
        default_size = data.n_features if self.stops_itself else compute_half_size(data.n_features)
        requested_size = self.compute_requested_size(data.n_features) or default_size

        # The search sees only the non-constant features, so its indices point into `varying_features`.
        varying_features, reduced_data = data.memoize(drop_constant_features)
        n_varying = len(varying_features)
        varying_forced = [feature for feature in forced_features if feature in varying_features]
        forced_indices = np.searchsorted(varying_features, varying_forced).tolist()
        max_features = max(requested_size, context.max_rank)
        search = ForwardSearch(n_varying, max_features, forced_indices, self.minimises)
        if n_varying:
            with use_threads(self.n_jobs):
                self._search_for_target(reduced_data or data, search)

        unforced_features = varying_features[search.picked[len(forced_indices) :]]
        unforced_scores = search.scores[len(forced_indices) :]
        order = np.concatenate([np.array(forced_features, np.intp), unforced_features])
        scores = np.concatenate([np.full(len(forced_features), np.nan), unforced_scores])

        only_constant_remain = reduced_data is not None and len(search.picked) == n_varying
        if not len(order) and n_varying:
            order = varying_features[:1]
            scores = np.zeros(1)
            search.note = Note("empty_reduct_first_kept")
        elif not len(order) or (only_constant_remain and not self.stops_itself):
            constant_features = np.delete(np.arange(data.n_features), order)
            if self.stops_itself:
                constant_features = constant_features[:1]
            order = np.append(order, constant_features)
            scores = np.append(scores, np.zeros(len(constant_features)))

        n_selected = min(max(requested_size, len(forced_features)), len(order))
        return Ranking(order, scores, n_selected, note=search.note)

    def _search_for_target(self, data: LabeledData, search: ForwardSearch) -> None:
        """Call `_run_search` with the target of `data` in the form that this selector requires."""
        if not isinstance(data.target, ContinuousTarget):
            self._run_search(data, search)
        elif data.target.is_constant and self.reference_kind is None:
            # The training rows of a split can have one value. No feature is then informative, so all are tied.
            scores = repeat(np.zeros(data.n_features))
            n_steps = len(search.forced_features) if self.stops_itself else search.max_features
            list(search.iter_selections(islice(scores, n_steps)))
        elif self.bins_target:
            self._run_search(data.memoize(LabeledData.with_class_target), search)
        else:
            self._run_search(data, search)

    def _run_search(self, data: LabeledData, search: ForwardSearch) -> None:
        """Add features to `search` until it has `max_features` or the criterion returns."""
        list(search.iter_selections(self.criterion(data, search)))

    def _get_support_mask(self) -> BoolArray:
        check_is_fitted(self)
        return np.isin(np.arange(len(self.scores_)), self.order_[: self.n_features_])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def validate_scores(scores: object, n_features: int) -> FloatArray:
    """Convert `scores` to float64, or raise ValueError if they are not `n_features` numbers or are all NaN."""
    values = np.asarray(scores)
    if values.dtype.kind not in "biuf" or values.shape != (n_features,):
        description = f"{values.dtype} values of shape {values.shape}" if values.ndim else repr(scores)
        raise ValueError(f"expected one score for each of {n_features} features, but got {description}")
    if np.isnan(values).all():
        raise ValueError("every score is NaN")
    return values.astype(np.float64)


def drop_constant_features(data: LabeledData) -> tuple[IntArray, LabeledData | None]:
    """Remove the constant features of `data`.

    Returns
    -------
    varying_features : ndarray of shape (n_varying,)
        Indices of the features that are not constant, in increasing order.
    reduced_data : LabeledData or None
        `data` with only those features, or None if no feature is constant.
    """
    varying_features = np.flatnonzero(np.not_equal(*data.memoize(compute_column_bounds)))
    if len(varying_features) == data.n_features:
        return varying_features, None
    return varying_features, data.take_features(varying_features)
