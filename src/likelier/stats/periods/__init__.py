"""Variants compared within periods."""
