"""Formulas that are sums of small, evolved blocks."""
