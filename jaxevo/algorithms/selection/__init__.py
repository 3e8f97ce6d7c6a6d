"""Ways to choose parents."""
