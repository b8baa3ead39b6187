"""Policies that shift traffic as they learn, a bandit that runs one, and their simulation."""
