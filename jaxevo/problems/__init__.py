"""What is scored. Higher fitness is better."""

from jaxevo.core.problem import Problem
from jaxevo.problems.control import Control
from jaxevo.problems.custom import Custom
from jaxevo.problems.double_pole import DoublePole
from jaxevo.problems.supervised import Classification, Regression
from jaxevo.problems.truth_tables import XOR, Multiplexer, Parity, TruthTable

__all__ = [
    "XOR",
    "Classification",
    "Control",
    "Custom",
    "DoublePole",
    "Multiplexer",
    "Parity",
    "Problem",
    "Regression",
    "TruthTable",
]
