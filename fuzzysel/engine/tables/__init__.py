"""Building the result tables from cached rankings and predictions."""
