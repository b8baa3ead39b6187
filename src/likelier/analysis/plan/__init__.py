"""How long a test that has not begun will take, and what it will risk."""
