"""Evolve neural networks and programs, evaluating whole populations in JAX."""

import importlib
from typing import TYPE_CHECKING, Any

from jaxevo.starting import guard_imports

guard_imports()

from jaxevo import notebook as notebook
from jaxevo import problems
from jaxevo.algorithms.gp import GP
from jaxevo.algorithms.learning_gp.algorithm import LearningGP
from jaxevo.algorithms.neat import NEAT
from jaxevo.algorithms.nndt.algorithm import NNDT
from jaxevo.algorithms.sums.algorithm import SumOfBlocks
from jaxevo.driver.checkpoints.checkpoint import Checkpoint
from jaxevo.driver.evolve import evolve
from jaxevo.driver.result import Report, Result
from jaxevo.loading import load
from jaxevo.networks.activations import Activation
from jaxevo.networks.network import Network
from jaxevo.trees.expression.primitives import Primitive
from jaxevo.trees.tree import Tree

if TYPE_CHECKING:
    from jaxevo.estimators.supervised import (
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
    return getattr(importlib.import_module("jaxevo.estimators.supervised"), name)
