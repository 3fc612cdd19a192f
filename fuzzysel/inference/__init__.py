"""Permutation tests and q-values for the relation between features and the target."""
