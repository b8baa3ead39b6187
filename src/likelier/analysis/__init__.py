"""Summaries, turned into a result: metrics, checks and the verdict."""
