"""Cells as people write them, read as numbers, times and names."""
