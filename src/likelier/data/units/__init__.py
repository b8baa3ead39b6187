"""Rows of units, reduced to sums by one query."""
