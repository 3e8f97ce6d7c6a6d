"""Evolve neural networks and programs, evaluating whole populations in JAX."""

import importlib
from typing import TYPE_CHECKING, Any

from jaxevo.cli.starting import guard_imports

guard_imports()

from jaxevo import problems
from jaxevo.evolve import evolve
from jaxevo.networks.activations import Activation
from jaxevo.networks.neat import NEAT
from jaxevo.networks.network import Network
from jaxevo.networks.nndt import NNDT
from jaxevo.result import Report, Result
from jaxevo.saving.checkpoint import Checkpoint
from jaxevo.saving.loading import load
from jaxevo.trees.gp import GP
from jaxevo.trees.learning_gp import LearningGP
from jaxevo.trees.primitives import Primitive
from jaxevo.trees.sums.sum_of_blocks import SumOfBlocks
from jaxevo.trees.tree import Tree

if TYPE_CHECKING:
    from jaxevo.estimators import (
        NetworkClassifier,
        NetworkRegressor,
        SymbolicClassifier,
        SymbolicRegressor,
    )

__all__ = [
    "GP",
    "NEAT",
    "NNDT",
    "Activation",
    "Checkpoint",
    "LearningGP",
    "Network",
    "NetworkClassifier",
    "NetworkRegressor",
    "Primitive",
    "Report",
    "Result",
    "SumOfBlocks",
    "SymbolicClassifier",
    "SymbolicRegressor",
    "Tree",
    "evolve",
    "load",
    "problems",
]


def __getattr__(name: str) -> Any:
    """These load on first use, since importing scikit-learn or matplotlib takes a second."""
    if name == "plots":
        return importlib.import_module("jaxevo.plots")
    if name not in __all__:
        raise AttributeError(f"module 'jaxevo' has no attribute {name!r}")
    return getattr(importlib.import_module("jaxevo.estimators"), name)
