"""Print abess's CPU seconds for one subset of size k, and for a subset of each size up to k.

Arguments: table path, row count, column count, k. It runs in its own environment, since abess needs an older Python.
"""

import sys
from time import process_time
from timeit import repeat

import numpy as np
from abess import LinearRegression
from threadpoolctl import threadpool_limits

N_TIMED_CALLS = 3


def time_abess(X, y, sizes):
    model = LinearRegression(support_size=sizes, thread=1)
    return min(repeat(lambda: model.fit(X, y), timer=process_time, repeat=N_TIMED_CALLS, number=1))


def main(path, n_rows, n_columns, n_selected):
    table = np.fromfile(path, ">f8").reshape(n_columns, n_rows).T
    X = np.array(table[:, :-1], float, order="C")
    y = np.array(table[:, -1], float)
    print(time_abess(X, y, [n_selected]), time_abess(X, y, list(range(1, n_selected + 1))))


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1], *map(int, sys.argv[2:]))
