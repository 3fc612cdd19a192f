"""What classifiers and regressors share."""
