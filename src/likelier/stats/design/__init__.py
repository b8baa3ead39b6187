"""Tests of how units were assigned, and what that does to a variance."""
