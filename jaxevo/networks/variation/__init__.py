"""Crossover and mutation of networks."""
