"""The types and utilities that the other packages share."""
