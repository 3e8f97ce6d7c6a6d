"""The papers' tables and the speed benchmarks. Run them from the repository's root."""
