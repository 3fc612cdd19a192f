"""Readers, which parse a file or a DataFrame into a `RawTable` without interpreting its columns."""
