"""Summaries, posteriors and the integrals over them: arrays in, arrays out."""
