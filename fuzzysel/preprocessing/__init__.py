"""Transforms that are fitted on training rows: encoding, imputation, scaling, binning and one-hot encoding."""
