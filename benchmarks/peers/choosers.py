"""Peer feature selectors. Those that choose the subset size return the selected indices and their CPU seconds.

They are slow, so their results are cached in the directory `PEER_RESULTS`, if that environment variable is set.
"""

import os
from time import process_time

import numpy as np
from joblib import Memory
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LassoCV, LogisticRegression
lazy from boruta import BorutaPy
lazy from ipss import ipss as fit_ipss
lazy from lightgbm import LGBMRegressor

cache_on_disk = Memory(os.environ.get("PEER_RESULTS"), verbose=0).cache


def make_logistic_regression():
    return LogisticRegression(class_weight="balanced", max_iter=1000)


def fit_timed_selector(selector, X, y):
    start = process_time()
    selected = np.flatnonzero(selector.fit(X, y).get_support())
    return selected, process_time() - start


@cache_on_disk
def run_rfecv(X, y):
    step = 1 if X.shape[1] <= 50 else 0.1
    return fit_timed_selector(RFECV(make_logistic_regression(), step=step, scoring="balanced_accuracy"), X, y)


@cache_on_disk
def run_ipss(X, y, fdr):
    start = process_time()
    selected = fit_ipss(X, y, target_fdr=fdr)["selected_features"]
    return np.array(selected, int), process_time() - start


@cache_on_disk
def run_boruta(X, y):
    start = process_time()
    forest = RandomForestClassifier(max_depth=5, class_weight="balanced")
    selected = np.flatnonzero(BorutaPy(forest, n_estimators="auto", random_state=0).fit(X, y).support_)
    return selected, process_time() - start


@cache_on_disk
def fit_lasso_cv(X, y):
    return LassoCV(cv=5).fit(X, y)


def make_lightgbm_regressor():
    return LGBMRegressor(importance_type="gain", n_jobs=1, verbose=-1)


@cache_on_disk
def rank_by_regression_gain(X, y):
    return np.argsort(-make_lightgbm_regressor().fit(X, y).feature_importances_)


@cache_on_disk
def predict_lightgbm_regression(X, y, train, test):
    return make_lightgbm_regressor().fit(X[train], y[train]).predict(X[test])
