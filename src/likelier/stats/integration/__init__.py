"""Integrals and quantiles of any family."""
