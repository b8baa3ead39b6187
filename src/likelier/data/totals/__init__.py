"""Rows of totals."""
