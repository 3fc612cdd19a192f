"""False positive rate of the global null test, and its power for each kind of signal.

python -m benchmarks.signal [--max-runs N] [NAME ...]

A name is that of a table in results/benchmarks, which is then rewritten, or of a case, which is only printed.
"""

from argparse import ArgumentParser

import numpy as np
from joblib import Parallel, delayed

from benchmarks.common import ResultTable
from tests.regression_signals import REGRESSION_NULL_CASES, REGRESSION_SIGNAL_CASES
from tests.signals import NULL_CASES, SIGNAL_CASES, compute_case_p_value, is_significant

N_NULL_RUNS = 400
N_SIGNAL_RUNS = 100
TABLES = {
    "signal-level": (NULL_CASES, N_NULL_RUNS),
    "signal-found": (SIGNAL_CASES, N_SIGNAL_RUNS),
    "regression-level": (REGRESSION_NULL_CASES, N_NULL_RUNS),
    "regression-found": (REGRESSION_SIGNAL_CASES, N_SIGNAL_RUNS),
}


def compute_p_values(make_case, n_runs):
    return Parallel(-1)(delayed(compute_case_p_value)(make_case, seed) for seed in range(n_runs))


def main(requested_names, max_runs):
    for table_name, (cases, n_runs) in TABLES.items():
        is_whole_table = not requested_names or table_name in requested_names
        requested_cases = [case for case in cases if is_whole_table or case.__name__ in requested_names]
        if not requested_cases:
            continue
        table = ResultTable(table_name, "Data", "Runs", "Untestable", "Rejected")
        for make_case in requested_cases:
            p_values = compute_p_values(make_case, min(n_runs, max_runs))
            rejection_rate = np.mean([is_significant(p_value) for p_value in p_values])
            table.add_row(make_case.__doc__, len(p_values), p_values.count(None), f"{rejection_rate:.1%}")
        if is_whole_table:
            table.write()


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--max-runs", type=int, default=N_NULL_RUNS)
    arguments = parser.parse_args()
    main(arguments.names, arguments.max_runs)
