"""The answers of Markov chains, beside the exact ones."""
