"""Learning GP. Start with algorithm.py."""
