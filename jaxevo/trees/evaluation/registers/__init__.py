"""A small program for each tree, run by a register machine."""
