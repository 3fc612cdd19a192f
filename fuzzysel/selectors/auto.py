"""The default selector of `select`, which chooses a ranker and a subset size by inner cross-validation."""

from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np

from fuzzysel.classifiers.base import Classifier
from fuzzysel.core.arrays import IntArray, use_threads
from fuzzysel.core.component import NonNegativeFloat, PositiveInt
from fuzzysel.core.errors import InputError
from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.ranking import Ranking
from fuzzysel.core.spec import resolve_component
from fuzzysel.core.splits import cap_class_sizes
from fuzzysel.core.targets import ALL_TASKS, MODEL_KINDS, Task
from fuzzysel.model_selection.rank_context import RankContext
from fuzzysel.models.base import Model
from fuzzysel.regressors.base import Regressor
from fuzzysel.selectors.auto_candidates import make_candidates
from fuzzysel.selectors.subset_validation import SubsetValidator
from fuzzysel.selectors.wrapper import CrossValidatingSelector

# One more feature matters most in a small subset, so the grid of sizes is dense up to `_MAX_DENSE_SIZE`. From there
# it has `_N_GEOMETRIC_SIZES` geometrically spaced sizes, both ends included.
_MAX_DENSE_SIZE = 8
_N_GEOMETRIC_SIZES = 12
# The best candidate is also evaluated at every size up to this one, if its model is incremental. Otherwise a size
# between two of the grid would be rounded up, by adding noise features.
_MAX_REFINED_SIZE = 20
# A slow classifier gets only these multiples of each power of two, which limits it to about 100 fits.
_COARSE_SIZE_FACTORS = (1, 1.5)


class Auto(CrossValidatingSelector):
    """Choose a ranker and a subset size by cross-validation inside the training rows.

    Each candidate ranker is scored by the squared error of its held-out predictions: the Brier score for classes.
    The size is the smallest at which the best candidate is within `tolerance` of its peak. If
    `n_features_to_select` is set, only the ranker is chosen. The method is fuzzysel's own.

    Parameters
    ----------
    metric : str or metric instance, default="balanced-accuracy"
        Metric of predictions in which the curve and `tolerance` are expressed: a name with any settings, or an
        object. For a continuous target it is R².
    folds : int, default=5
        Number of inner folds.
    tolerance : float, default=0.005
        Loss in `metric` that is accepted for a smaller subset. 0.01 is one percentage point of accuracy.
    max_features : int, default=100
        Largest subset size to evaluate.
    max_rows : int, default=5000
        Larger data is subsampled to this many rows, starting with its largest classes.
    classifier : str, classifier instance or None, default=None
        Classifier that scores the subsets: a name with any settings, or any scikit-learn classifier. None is a
        linear discriminant, or a kernel smoother if that scores clearly better. "auto" also tries boosting.
    regressor : str, regressor instance or None, default=None
        The same, for a continuous target. None and "auto" are ridge regression, or a kernel smoother.

    Attributes
    ----------
    choice_ : {"least-squares", "fuzzy-loo", "relevant", "relieff"}
        The chosen ranker.

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Notes
    -----
    A candidate is a ranker and a model:

    - `LeastSquares` with ``ridge=1``, and LDA with ``ridge=0.1``: many weak linear effects.
    - The same with `ridge` 0.03 and 0.0001 and ``near_copy=1``: differences between correlated columns, as in
      spectra.
    - `Relevant` from χ² tails, and a kernel smoother: narrow shapes such as rings, and pairs such as XOR.
    - `FuzzyLOO` on 500 and 200 rows and 30 candidates, and the smoother: what adds to a nonlinear model.
    - `ReliefF`, and the smoother: higher interactions among few columns, such as parity.

    The smoother is the memberships of `FuzzyLOO`, at the best of the bandwidths 0.35, 0.7 and 1.4. The last three
    rankers are tried up to 20 features, and demote a column that correlates above 0.95 with a better one. For a
    continuous target, ridge regression replaces LDA. A named `classifier` replaces all the models. With "auto", 20
    rounds of trees of depth five are also tried where that classifier would try boosting.

    1. Every size up to 8 is tried, and up to eleven more, spaced geometrically. A slow classifier gets two sizes in
       each doubling. A model that scores all sizes in one pass also gets every size up to 20.
    2. The classes weigh equally in the loss unless `metric` is accuracy. A classifier without probabilities is
       scored by its labels.
    3. In the order above, a candidate replaces the best if its lowest loss is lower, with each feature counted as
       0.02% of a constant prediction's loss. A nonlinear one must win by one paired standard error. One that is far
       behind after a fold is dropped. A classifier that needs a fit for each size compares them at 1, 3, 6 and 12
       features.
    4. The curve is the winner's loss at each size. Sizes below the best are credited with 0.3 paired standard
       errors, times 60 / n beyond 60 rows. It is mapped linearly onto `metric`, from chance to the score of the
       best predictions. With a one-pass model the folds are redrawn until 1,200 rows have been tested, at most four
       times, unless they are time-ordered.
    5. The size is the smallest within `tolerance` of the curve's peak. The winner then ranks all the rows.

    Above 1,000 columns, or four for each row if that is more, each fold keeps that many: those whose level or
    spread is most related to the target in its training rows. A pair such as XOR shows nothing alone, so a wide
    table is first searched for a product of two columns with p < 0.05 among all pairs. If it has one, each fold
    also keeps its own best pairs, and the folds are drawn once. That search covers up to √(10¹⁰ / (rows x classes))
    columns, with two classes counting as one: 5,773 at 300 rows. In a wider table such a pair is lost.

    If the rows allow no inner folds, the first ranker is used at its default size. At least one feature is always
    kept, since the test for signal belongs to `select`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import Auto
    >>> X, y = load_iris(return_X_y=True)
    >>> Auto(n_features_to_select=2).fit(X, y).n_features_
    2
    """

    tolerance: NonNegativeFloat = 0.005
    max_features: PositiveInt = 100
    max_rows: PositiveInt = 5000
    classifier: object = None
    regressor: object = None

    supported_targets = ALL_TASKS
    selects_size = True
    accepts_tolerance = True

    def validate_params(self) -> None:
        super().validate_params()
        for task in MODEL_KINDS:
            self._resolve_model(task)

    def check_task(self, task: Task) -> None:
        super().check_task(task)
        for other_task, kind in MODEL_KINDS.items():
            value = getattr(self, kind)
            if other_task != task and value is not None:
                raise InputError(f"{kind}={value!r} does not apply to {task}; set `{MODEL_KINDS[task]}`")

    def with_default_model(self, model: Model) -> Self:
        if getattr(self, model.registry_kind) is not None:
            return self
        selector = copy(self)
        setattr(selector, model.registry_kind, model)
        return selector

    def rank_features(self, data: LabeledData, context: RankContext) -> Ranking:
        with use_threads(self.n_jobs):
            return self._search_candidates(cap_class_sizes(data, self.max_rows), context)

    def _search_candidates(self, data: LabeledData, context: RankContext) -> Ranking:
        model = self._resolve_model(data.target.task)
        scorer = self.make_scorer(data) if data.target.task == "classification" else None
        balanced = scorer is None or scorer.metric.prefers_balanced
        sizes = self._make_sizes(data, model, len(context.forced_features))
        validator = SubsetValidator(data, self.folds, int(sizes[-1]), balanced, context)

        best, *challengers = make_candidates(data, scorer, model, validator.searches_all_pairs)
        size = self.compute_requested_size(data.n_features)
        if not validator.splits:
            ranking = validator.rank_all_rows(best.ranker, size)
            n_selected = min(ranking.n_selected, int(sizes[-1]))
            return replace(ranking, n_selected=n_selected, selected_candidate=best.name)

        uses_few_sizes = not best.model.incremental  # the named classifier needs a fit for each size
        for challenger in challengers:
            if validator.has_lower_loss(challenger, best, sizes, uses_few_sizes):
                best = challenger

        cv_curve: dict[int, float] = {}
        if size is None:
            n_splits = validator.n_folds
            if best.model.incremental:
                n_splits = len(validator.splits)
                sizes = np.union1d(sizes, np.arange(sizes[0], min(sizes[-1], _MAX_REFINED_SIZE) + 1))
            curve = validator.compute_curve(best, sizes, n_splits)
            size, cv_curve = curve.select_size(scorer, self.tolerance)

        return replace(
            validator.rank_all_rows(best.ranker, size, searched_sizes=cv_curve),
            selected_candidate=best.name,
            evaluator_label=best.model.label,
            cv_curve=tuple(cv_curve.items()),
        )

    def _resolve_model(self, task: Task) -> Model | None:
        if task == "regression":
            return None if self.regressor is None else resolve_component(Regressor, self.regressor)
        return None if self.classifier is None else resolve_component(Classifier, self.classifier)

    def _make_sizes(self, data: LabeledData, model: Model | None, n_forced: int) -> IntArray:
        """Return the subset sizes to evaluate, in increasing order and each at least `n_forced`."""
        max_size = min(data.n_features, self.max_features)
        if requested_size := self.compute_requested_size(data.n_features):
            sizes = np.array([min(requested_size, data.n_features)])
        elif model is None or model.get_fast_proxy().fits_quickly:
            max_dense_size = min(max_size, _MAX_DENSE_SIZE)
            geometric_sizes = np.geomspace(max_dense_size, max_size, _N_GEOMETRIC_SIZES).round()
            sizes = np.append(np.arange(1, max_dense_size), geometric_sizes)
        else:
            powers_of_two = 2 ** np.arange(int(max_size).bit_length() + 1)
            sizes = np.minimum(np.outer(powers_of_two, _COARSE_SIZE_FACTORS), max_size)
        return np.unique(np.maximum(sizes.astype(np.intp), n_forced))
