"""SumOfBlocks: formulas that are sums of small, evolved terms. A block is a candidate term.

Read algorithm.py, and then search.py. A generation breeds blocks (proposals.py), estimates on the
device what each would do for the sum (moves.py), and takes the best in on the host (greedy.py).
"""
