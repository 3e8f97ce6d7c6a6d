"""What the built-in algorithms are made of, for writing your own. See docs/extending.md."""

from jaxevo.algorithm import Algorithm
from jaxevo.engine.tiling import map_models
from jaxevo.models import Models
from jaxevo.networks import topology
from jaxevo.networks.crossover import NO_PARENT, reproduce
from jaxevo.networks.gene_pools import NodePool
from jaxevo.networks.matching import matching_genes
from jaxevo.networks.network_settings import NetworkSettings
from jaxevo.networks.population import Networks
from jaxevo.networks.weights import Noise, perturb
from jaxevo.ranking import apportion, best_first, merit, tournaments
from jaxevo.settings import Count, Share, Size
from jaxevo.task import Scores, Task
from jaxevo.trees.forest import ONE_SEAL, Forest, code_of, forest_of, seal_of, span_of
from jaxevo.trees.gp import GPState
from jaxevo.trees.population import Trees
from jaxevo.trees.variation import NO_DONOR, UNCHANGED, Recipe

__all__ = [
    "NO_DONOR",
    "NO_PARENT",
    "ONE_SEAL",
    "UNCHANGED",
    "Algorithm",
    "Count",
    "Forest",
    "GPState",
    "Models",
    "NetworkSettings",
    "Networks",
    "NodePool",
    "Noise",
    "Recipe",
    "Scores",
    "Share",
    "Size",
    "Task",
    "Trees",
    "apportion",
    "best_first",
    "code_of",
    "forest_of",
    "map_models",
    "matching_genes",
    "merit",
    "perturb",
    "reproduce",
    "seal_of",
    "span_of",
    "topology",
    "tournaments",
]
