"""Neural networks whose topology and weights evolve together."""
