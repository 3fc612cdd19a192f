"""`select` and `predict`: the global null test, the selected features, the final model and its validation."""
