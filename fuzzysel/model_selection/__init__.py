"""Splitters, folds, and inner cross-validation."""
