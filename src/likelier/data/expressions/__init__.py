"""Filters and derived values, which users write in SQL. They are parsed, and never run as text."""
