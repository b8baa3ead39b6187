"""What a bandit can learn from strata, quickly enough to do it for many runs at once."""
