"""Metrics of predictions and of subsets, and the scorer that applies them."""
