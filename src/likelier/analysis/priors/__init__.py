"""Priors that users state, or learn from their past experiments."""
