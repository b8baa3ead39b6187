"""The charts of `likelier.charts`, by subject."""
