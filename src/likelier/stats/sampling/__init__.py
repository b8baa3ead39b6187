"""Markov chains, by which the exact answers are audited."""
