"""Padded prefix arrays, whose lanes all advance a position at a time."""
