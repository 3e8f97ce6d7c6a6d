"""Pictures of runs and models. Each is a matplotlib figure, new or that of the given axes."""

import importlib.util

if not all(map(importlib.util.find_spec, ("matplotlib", "networkx"))):
    raise ModuleNotFoundError(
        'pictures need two more packages: pip install "matplotlib>=3.8" "networkx>=3.3"'
    )

from jaxevo.plots.models import model, predictions
from jaxevo.plots.networks import network
from jaxevo.plots.overview import overview
from jaxevo.plots.pole import double_pole
from jaxevo.plots.runs import fitness, front, size, species
from jaxevo.plots.trees import tree

__all__ = [
    "double_pole",
    "fitness",
    "front",
    "model",
    "network",
    "overview",
    "predictions",
    "size",
    "species",
    "tree",
]
