"""What the built-in algorithms are made of, for writing your own. See docs/extending.md.

These check their arguments. The built-in algorithms call the functions beneath, which do not.
"""

from jaxevo.algorithms.gp import GPState
from jaxevo.algorithms.network_settings import NetworkSettings
from jaxevo.algorithms.selection.scheme import Selection
from jaxevo.core.algorithm import Algorithm, Builder
from jaxevo.core.archives import Archive, BestSoFar, Champion
from jaxevo.core.population import Models
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.core.variation import NO_PARENT, Plan
from jaxevo.networks.genome.gene_pools import NodePool
from jaxevo.networks.population import Networks
from jaxevo.networks.variation.weights import Noise
from jaxevo.parts import topology
from jaxevo.parts.networks import matching_genes, perturb, reproduce
from jaxevo.parts.scoring import map_models
from jaxevo.parts.selection import apportion, best_first, lexicase, merit, tournaments
from jaxevo.parts.trees import forest_of
from jaxevo.settings import Count, Share, Size
from jaxevo.trees.genome.forest import ONE_SEAL, Forest, code_of, seal_of, span_of
from jaxevo.trees.population import Trees
from jaxevo.trees.variation.subtrees import NO_DONOR, UNCHANGED, Recipe

__all__ = [
    "NO_DONOR",
    "NO_PARENT",
    "ONE_SEAL",
    "UNCHANGED",
    "Algorithm",
    "Archive",
    "BestSoFar",
    "Builder",
    "Champion",
    "Count",
    "Forest",
    "GPState",
    "Models",
    "NetworkSettings",
    "Networks",
    "NodePool",
    "Noise",
    "Plan",
    "Recipe",
    "Scores",
    "Selection",
    "Share",
    "Size",
    "Task",
    "Trees",
    "apportion",
    "best_first",
    "code_of",
    "forest_of",
    "lexicase",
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
