"""The functions and classes that users call, and results that print themselves."""
