"""From decision numbers and proofs to what to do, in words."""
