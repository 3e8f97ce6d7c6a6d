"""Evolve neural networks and programs, evaluating whole populations in JAX."""

from jaxevo import problems
from jaxevo.evolve import evolve
from jaxevo.loading import load
from jaxevo.networks.network import Network
from jaxevo.networks.nndt import NNDT
from jaxevo.result import Report, Result
from jaxevo.trees.gp import GP
from jaxevo.trees.learning_gp import LearningGP
from jaxevo.trees.primitives import Primitive
from jaxevo.trees.tree import Tree

__all__ = [
    "GP",
    "NNDT",
    "LearningGP",
    "Network",
    "Primitive",
    "Report",
    "Result",
    "Tree",
    "evolve",
    "load",
    "problems",
]
