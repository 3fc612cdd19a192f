"""Classifiers: ordinary scikit-learn estimators that can also score every prefix of a ranking."""

from fuzzysel.classifiers.base import Classifier, IncrementalClassifier
from fuzzysel.core.component import configure_component, get_registered_class
from fuzzysel.core.labeled_data import Predictions
lazy from fuzzysel.classifiers.boosting import Boosting
lazy from fuzzysel.classifiers.c45 import C45
lazy from fuzzysel.classifiers.knn import KNN
lazy from fuzzysel.classifiers.lda import LDA
lazy from fuzzysel.classifiers.logistic import Logistic
lazy from fuzzysel.classifiers.naive_bayes import NaiveBayes
lazy from fuzzysel.classifiers.similarity import Similarity
lazy from fuzzysel.classifiers.sklearn_models import CART, RandomForest
lazy from fuzzysel.classifiers.svm import SVM
lazy from fuzzysel.classifiers.tuned import AutoClassifier

__all__ = [
    "C45",
    "CART",
    "KNN",
    "LDA",
    "SVM",
    "AutoClassifier",
    "Boosting",
    "Classifier",
    "IncrementalClassifier",
    "Logistic",
    "NaiveBayes",
    "Predictions",
    "RandomForest",
    "Similarity",
    "make_classifier",
]


def make_classifier(name: str, /, **settings: object) -> Classifier:
    """Create a registered classifier by name.

    Parameters
    ----------
    name : str
        A name that `fuzzysel list classifiers` shows.
    **settings
        Parameters of that classifier.

    Returns
    -------
    classifier : Classifier
        An unfitted scikit-learn estimator.

    Examples
    --------
    >>> make_classifier("knn", k=5).k
    5
    """
    return configure_component(get_registered_class(Classifier, name), settings)
