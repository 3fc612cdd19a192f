"""Numerical routines on arrays: information measures, fuzzy relations, dependencies and nearest neighbours.

Unless a docstring says otherwise, data has shape (n_features, n_rows), `y` holds class codes from 0, and `levels`
holds each feature's number of categories. Index variables follow the formulas: `f` is a feature, `i` and `j` are
rows, and `c` is a class. Kernels cast indices to `np.uint64`, which removes numba's check for a negative index.
"""
