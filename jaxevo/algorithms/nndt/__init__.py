"""NNDT: the paper is in algorithm.py, and our restarts are in restarts.py."""
