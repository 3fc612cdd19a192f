"""Sequential forward selection."""

import numpy as np

from fuzzysel.core.labeled_data import LabeledData
from fuzzysel.core.targets import ALL_TASKS
from fuzzysel.selectors.search import ForwardSearch, ScoreIterator
from fuzzysel.selectors.wrapper import Wrapper


class Sequential(Wrapper):
    """Select the feature that gives the best cross-validated score of a model at each step.

    Parameters
    ----------
    metric : str or metric instance, default="balanced-accuracy"
        Metric of predictions that scores the subsets: a name with any settings, or an object. With a continuous
        target, the default is "r2".
    folds : int, default=5
        Number of inner folds.
    classifier : str or classifier instance, default="knn"
        Classifier that scores the subsets: a name with any settings, ``module:Name``, or any scikit-learn classifier.
    regressor : str, regressor instance or None, default=None
        The same, for a continuous target. None is "knn".

    See Also
    --------
    Selector : The parameters and fitted attributes common to all selectors.

    Notes
    -----
    A tie depends on sign by definition: if two classes have equal sizes and equal mean squares in a subset, as in a
    balanced binary column, their means decide the classifier's tied votes.

    With a metric in the target's unit, `scores_` are relative to its value for predictions in reverse order.

    References
    ----------
    .. [1] Whitney, A. W. (1971). A direct method of nonparametric measurement selection. IEEE Transactions on
       Computers C-20, 1100–1103.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from fuzzysel.selectors import Sequential
    >>> X, y = load_iris(return_X_y=True)
    >>> Sequential(n_features_to_select=2, classifier="naive-bayes").fit(X, y).order_.tolist()
    [3, 2]
    """

    supported_targets = ALL_TASKS
    depends_on = frozenset({"sign"})

    def criterion(self, data: LabeledData, search: ForwardSearch) -> ScoreIterator:
        _, scorer = data.memoize(self._make_model_and_scorer)
        while True:
            scores = [self.score_subset(data, [*search.picked, feature]) for feature in search.candidates]
            yield search.spread_out(np.array(scores) / scorer.scale)
