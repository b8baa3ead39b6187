"""Variants, and segments, as draws from one population."""
