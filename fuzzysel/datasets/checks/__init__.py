"""The column rules, which turn a `RawTable` into a `Dataset` or reject it.

`dataset.build_dataset` is the entry point, and `decide.apply_column_rules` runs the checks in order. docs/data.md
lists the rules, and `python -m benchmarks.refusals` measures their error rates. Rerun it after changing a threshold.
"""
