"""What is scored. Higher fitness is better."""

from jaxevo.problems.double_pole import DoublePole
from jaxevo.problems.problem import Problem
from jaxevo.problems.truth_tables import XOR, Multiplexer, Parity, TruthTable

__all__ = ["XOR", "DoublePole", "Multiplexer", "Parity", "Problem", "TruthTable"]
