"""Every named component. The listing, the docs' tables and the conformance tests all read this file.

An entry points to its class by name, so that listing components imports none of them.
"""

from typing import NamedTuple


class RegistryEntry(NamedTuple):
    """A built-in component.

    Attributes
    ----------
    import_path : str
        Its class as `module:Name`, with the module relative to the package.
    summary : str
        One line, which `fuzzysel list` and the reports show.
    citation_key : str
        Its publication's key in `citations.CITATIONS`, if it has one.
    """

    import_path: str
    summary: str
    citation_key: str = ""


# fmt: off
SELECTORS = {
    "fuzzy-entropy": RegistryEntry("selectors.fuzzy_entropy:FuzzyEntropy", "Highest entropy of similarity to the classes first", "shen2018"),
    "luukka": RegistryEntry("selectors.fuzzy_entropy:Luukka", "The same entropy, lowest first", "luukka2011"),
    "chi-square": RegistryEntry("selectors.univariate:ChiSquare", "Pearson's chi-square on Fayyad-Irani bins", "hall2009"),
    "correlation": RegistryEntry("selectors.univariate:Correlation", "Mean absolute correlation with the classes or the target", "hall2009"),
    "gain-ratio": RegistryEntry("selectors.univariate:GainRatio", "Information gain over the bins' entropy", "quinlan1986"),
    "information-gain": RegistryEntry("selectors.univariate:InformationGain", "Mutual information on Fayyad-Irani bins", "quinlan1986"),
    "relieff": RegistryEntry("selectors.relieff:ReliefF", "Differences from nearest misses less those from nearest hits", "kononenko1994"),
    "symmetrical-uncertainty": RegistryEntry("selectors.univariate:SymmetricalUncertainty", "Information gain over the mean entropy", "hall2009"),
    "ffs-rrd": RegistryEntry("selectors.fuzzy_relation:FFSRRD", "The better of a feature's ranks in fwrfs and l-frfs", "salem2020"),
    "fwrfs": RegistryEntry("selectors.fuzzy_relation:FWRFS", "Weighted relevance on fuzzy entropies", "salem2020"),
    "l-frfs": RegistryEntry("selectors.fuzzy_relation:LFRFS", "Fuzzy-rough reduct from lower approximations", "jensen2009"),
    "mim": RegistryEntry("selectors.information:MIM", "Mutual information with the target", "lewis1992"),
    "mifs": RegistryEntry("selectors.information:MIFS", "Relevance less summed redundancy", "battiti1994"),
    "mifs-u": RegistryEntry("selectors.information:MIFSU", "MIFS with redundancy weighted by relevance", "kwak2002"),
    "mrmr": RegistryEntry("selectors.information:MRMR", "Relevance less mean redundancy", "peng2005"),
    "cife": RegistryEntry("selectors.information:CIFE", "Relevance less target-relevant redundancy", "lin2006"),
    "jmi": RegistryEntry("selectors.information:JMI", "Summed joint information with each pick", "yang1999"),
    "jmim": RegistryEntry("selectors.information:JMIM", "Minimum joint information with any selected feature", "bennasar2015"),
    "cmim": RegistryEntry("selectors.information:CMIM", "Minimum information given any selected feature", "fleuret2004"),
    "mri": RegistryEntry("selectors.information:MRI", "Relevance plus independent information", "wang2017"),
    "wrfs": RegistryEntry("selectors.information:WRFS", "Weighted relevance less redundancy", "zhang2018"),
    "jmi3": RegistryEntry("selectors.higher_order:JMI3", "JMI over pairs of selected features, with shrinkage", "sechidis2019"),
    "cmim3": RegistryEntry("selectors.higher_order:CMIM3", "CMIM over pairs of selected features, with shrinkage", "sechidis2019"),
    "migm": RegistryEntry("selectors.higher_order:MIGM", "Information given all the selected features jointly", "wang2019"),
    "f-information": RegistryEntry("selectors.f_information:FInformation", "Relevance less redundancy on fuzzy partitions", "maji2010"),
    "rough-quickreduct": RegistryEntry("selectors.quickreduct:RoughQuickReduct", "Rough-set reduct on three crisp bins", "chouchoulas2001"),
    "fuzzy-rough-quickreduct": RegistryEntry("selectors.quickreduct:FuzzyRoughQuickReduct", "Fuzzy-rough reduct on three fuzzy sets", "jensen2004"),
    "fnce": RegistryEntry("selectors.neighbourhood:FNCE", "Reduct by fuzzy neighbourhood conditional entropy", "xu2019"),
    "fisen": RegistryEntry("selectors.neighbourhood:FISEN", "Reduct by fuzzy conditional entropy", "hu2006"),
    "fnrs": RegistryEntry("selectors.neighbourhood:FNRS", "Reduct by fuzzy neighbourhood dependency", "wang2016"),
    "frfs": RegistryEntry("selectors.rough:FRFS", "Fuzzy-rough reduct with a choice of relation, t-norm and weights", "jensen2009"),
    "nrs": RegistryEntry("selectors.rough:NRS", "Reduct by neighbourhood rough sets", "hu2008"),
    "handi": RegistryEntry("selectors.rough:HANDI", "Reduct by the neighbourhood discrimination index", "wang2018"),
    "gbnrs": RegistryEntry("selectors.gbnrs:GBNRS", "Reduct by backward elimination that keeps granular balls pure", "xia2022"),
    "cfs": RegistryEntry("selectors.uncertainty:CFS", "Best-first search for a relevant subset without redundancy", "hall1999"),
    "fcbf": RegistryEntry("selectors.uncertainty:FCBF", "Relevant features that no better one makes redundant", "yu2003"),
    "f-test": RegistryEntry("selectors.univariate:FTest", "F statistic of an analysis of variance or a linear regression", "fisher1925"),
    "lasso": RegistryEntry("selectors.embedded:Lasso", "Order of entry into a penalised logistic or linear regression", "friedman2010"),
    "forest": RegistryEntry("selectors.embedded:Forest", "A random forest's impurity importance", "breiman2001"),
    "multisurf": RegistryEntry("selectors.relieff:MultiSURF", "Relief with each row's own radius", "urbanowicz2018"),
    "sequential": RegistryEntry("selectors.sequential:Sequential", "Forward selection by a model's cross-validated score", "whitney1971"),
    "least-squares": RegistryEntry("selectors.least_squares:LeastSquares", "Forward ridge regression on the target"),
    "fuzzy-loo": RegistryEntry("selectors.fuzzy_loo:FuzzyLOO", "Forward selection by the leave-one-out error of fuzzy memberships"),
    "rankings": RegistryEntry("selectors.rankings:Rankings", "Rankings made elsewhere, read from a file"),
    "all-features": RegistryEntry("selectors.references:AllFeatures", "Reference: keeps everything"),
    "random": RegistryEntry("selectors.references:Random", "Reference: a random order"),
    "relevant": RegistryEntry("selectors.relevant:Relevant", "Every column related to the target, at a false discovery rate"),
    "auto": RegistryEntry("selectors.auto:Auto", "Chooses a ranking and a size inside its training rows"),
}

CLASSIFIERS = {
    "similarity": RegistryEntry("classifiers.similarity:Similarity", "Greatest fuzzy similarity to a class's ideal vector", "luukka2001"),
    "knn": RegistryEntry("classifiers.knn:KNN", "Nearest neighbours on min-max values; tied neighbours share votes"),
    "naive-bayes": RegistryEntry("classifiers.naive_bayes:NaiveBayes", "Gaussian naive Bayes with a variance floor"),
    "svm": RegistryEntry("classifiers.svm:SVM", "Linear support vector machine on min-max values"),
    "c45": RegistryEntry("classifiers.c45:C45", "C4.5 as Weka's J48 runs it", "quinlan1993"),
    "cart": RegistryEntry("classifiers.sklearn_models:CART", "scikit-learn's entropy tree", "breiman1984"),
    "logistic": RegistryEntry("classifiers.logistic:Logistic", "Ridge logistic regression on standardised values"),
    "random-forest": RegistryEntry("classifiers.sklearn_models:RandomForest", "scikit-learn's random forest", "breiman2001"),
    "boosting": RegistryEntry("classifiers.boosting:Boosting", "scikit-learn's gradient-boosted trees"),
    "lda": RegistryEntry("classifiers.lda:LDA", "Linear discriminant with shrinkage"),
    "auto": RegistryEntry("classifiers.tuned:AutoClassifier", "logistic, unless knn, lda or boosting does clearly better inside its training rows"),
}

REGRESSORS = {
    "ridge": RegistryEntry("regressors.ridge:RidgeRegressor", "Ridge regression on standardised values, with the penalty of highest marginal likelihood"),
    "knn": RegistryEntry("regressors.knn:KNNRegressor", "The mean of the nearest neighbours on min-max values"),
    "svm": RegistryEntry("regressors.sklearn_models:SVMRegressor", "Linear support vector regression of the standardised target on min-max values"),
    "cart": RegistryEntry("regressors.sklearn_models:CARTRegressor", "scikit-learn's regression tree", "breiman1984"),
    "random-forest": RegistryEntry("regressors.sklearn_models:ForestRegressor", "scikit-learn's random forest", "breiman2001"),
    "boosting": RegistryEntry("regressors.sklearn_models:BoostingRegressor", "scikit-learn's gradient-boosted trees"),
    "auto": RegistryEntry("regressors.tuned:AutoRegressor", "ridge, unless knn or boosting does clearly better inside its training rows"),
}

PROTOCOLS = {
    "cv": RegistryEntry("model_selection.protocols:CrossValidation", "Repeated stratified k-fold cross-validation"),
    "half-splits": RegistryEntry("model_selection.protocols:HalfSplits", "Random stratified halves", "shen2018"),
    "holdout": RegistryEntry("model_selection.protocols:Holdout", "A fixed or random hold-out"),
    "loo": RegistryEntry("model_selection.protocols:LeaveOneOut", "Leave one row, or one group, out"),
    "time-ordered": RegistryEntry("model_selection.protocols:TimeOrdered", "Each block of rows is predicted from those before it"),
}

METRICS = {
    "accuracy": RegistryEntry("metrics.classification:Accuracy", "Fraction of rows predicted correctly"),
    "balanced-accuracy": RegistryEntry("metrics.classification:BalancedAccuracy", "Mean recall of the classes"),
    "f-measure": RegistryEntry("metrics.classification:FMeasure", "Harmonic mean of precision and recall"),
    "auc": RegistryEntry("metrics.classification:AUC", "Area under the ROC curve, one class against the rest"),
    "average-precision": RegistryEntry("metrics.classification:AveragePrecision", "Mean precision at the rank of each positive row"),
    "mcc": RegistryEntry("metrics.classification:MCC", "Matthews' correlation coefficient"),
    "kappa": RegistryEntry("metrics.classification:Kappa", "Cohen's kappa"),
    "sensitivity": RegistryEntry("metrics.classification:Sensitivity", "True positive rate"),
    "specificity": RegistryEntry("metrics.classification:Specificity", "True negative rate"),
    "ppv": RegistryEntry("metrics.classification:PPV", "Positive predictive value"),
    "npv": RegistryEntry("metrics.classification:NPV", "Negative predictive value"),
    "r2": RegistryEntry("metrics.regression:R2", "Regression: the fraction of the target's variance that the predictions explain"),
    "rmse": RegistryEntry("metrics.regression:RMSE", "Regression: root mean squared error, in the target's unit"),
    "mae": RegistryEntry("metrics.regression:MAE", "Regression: mean absolute error, in the target's unit"),
    "spearman": RegistryEntry("metrics.regression:Spearman", "Regression: rank correlation of the predictions with the target"),
    "recovery": RegistryEntry("metrics.ground_truth:Recovery", "True features selected, over the maximum possible at the requested size, or else over all of them"),
    "validity": RegistryEntry("metrics.ground_truth:Validity", "Fraction of the selected features that are not probes, which a reduct that stops early finds easier"),
    "relev": RegistryEntry("metrics.subset_metrics:Relev", "Index: mean dependency of the class on a kept feature", "maji2010"),
    "redun": RegistryEntry("metrics.subset_metrics:Redun", "Index: mean dependency between kept features", "maji2010"),
    "class-separability": RegistryEntry("metrics.subset_metrics:ClassSeparability", "Index: scatter within over between classes", "maji2010"),
    "entropy": RegistryEntry("metrics.subset_metrics:Entropy", "Index: entropy of the similarities between rows", "maji2010"),
    "representation-entropy": RegistryEntry("metrics.subset_metrics:RepresentationEntropy", "Index: entropy of the covariance eigenvalues", "maji2010"),
}

TESTS = {
    "corrected-t": RegistryEntry("stats.significance:CorrectedT", "Corrected resampled t-test", "nadeau2003"),
    "mcnemar": RegistryEntry("stats.significance:McNemar", "Exact McNemar test within one repeat"),
}

GENERATORS = {
    "ring": RegistryEntry("datasets.generators:Ring", "Uniform columns; the class is a ring in two of them"),
    "xor": RegistryEntry("datasets.generators:XOR", "Uniform columns, of which only two together determine the class"),
    "ring-xor": RegistryEntry("datasets.generators:RingXOR", "A ring in two columns, or XOR in two others"),
    "ring-xor-sum": RegistryEntry("datasets.generators:RingXORSum", "Those, or a noisy sum of two more"),
    "shifted": RegistryEntry("datasets.generators:Shifted", "Normal columns, some shifted by the class, beside correlated noise"),
    "friedman1": RegistryEntry("datasets.generators:Friedman1", "Regression: a nonlinear function of five uniform columns"),
    "sparse-linear": RegistryEntry("datasets.generators:SparseLinear", "Regression: a linear function of a few normal columns"),
}
# fmt: on

REGISTRY = {
    "selector": SELECTORS,
    "classifier": CLASSIFIERS,
    "regressor": REGRESSORS,
    "protocol": PROTOCOLS,
    "metric": METRICS,
    "test": TESTS,
    "generator": GENERATORS,
}

# For each kind, the function that wraps a user's function or object in a component. An adapter subclasses the
# kind's base class, so that class cannot import it.
ADAPTERS = {
    "selector": "selectors.adapters:adapt_selector",
    "classifier": "classifiers.sklearn_models:adapt_classifier",
    "regressor": "regressors.sklearn_models:adapt_regressor",
    "protocol": "model_selection.protocols:adapt_protocol",
    "metric": "metrics.function_metric:adapt_metric",
    "generator": "datasets.generators:adapt_generator",
}
