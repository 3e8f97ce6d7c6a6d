"""SumOfBlocks: formulas that are sums of small, evolved blocks. Start with algorithm.py."""
