"""What is worked out from an experiment's facts, in processes apart from the requests."""
