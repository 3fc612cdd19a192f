"""Benchmarks that are too slow for the test suite, or need extra dependencies. The Makefile runs them."""
