"""Executors, the jobs that they run, and the result cache."""
