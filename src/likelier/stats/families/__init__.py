"""The distributions that a variant's posterior can have."""
