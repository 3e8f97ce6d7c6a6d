"""Slow, plain versions of what the library does fast."""
