"""Speed benchmarks of whole generations."""
