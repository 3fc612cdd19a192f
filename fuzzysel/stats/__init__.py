"""Intervals, paired tests, multiple testing and stability."""
