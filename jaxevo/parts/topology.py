"""The topology mutations of networks, and their names."""

import numpy as np

from jaxevo.host.indices import check_generator, check_kind, whole_numbers
from jaxevo.networks.genome.checks import check_genomes, checked_pool
from jaxevo.networks.genome.gene_pools import NodePool
from jaxevo.networks.genome.genomes import Genomes
from jaxevo.networks.variation import topology
from jaxevo.networks.variation.topology import (
    ADD_LINK,
    ADD_NODE,
    BY_SATURATION,
    BYPASS,
    COPY,
    DELETE_LINK,
    DELETE_NODE,
    DISABLE,
    NO_CHANGE,
    REWIRE,
    TopologyRules,
)
from jaxevo.settings import Share, Size, check

__all__ = [
    "ADD_LINK",
    "ADD_NODE",
    "BYPASS",
    "BY_SATURATION",
    "COPY",
    "DELETE_LINK",
    "DELETE_NODE",
    "DISABLE",
    "NO_CHANGE",
    "REWIRE",
    "TopologyRules",
    "mutate_topology",
]


def mutate_topology(
    rng: np.random.Generator,
    genomes: Genomes,
    mutations: np.ndarray,
    pool: NodePool,
    rules: TopologyRules,
) -> NodePool:
    """Gives each genome its mutation, in place, where it can. Returns the pool to use next.

    Args:
        rng: the source of every random choice.
        genomes: children from `reproduce`, which leaves room for one mutation.
        mutations: for each, NO_CHANGE, ADD_NODE, ADD_LINK, DELETE_LINK or DELETE_NODE.
        pool: the latest, from `first_networks` or from this function.
        rules: the size of new weights, and how a new node splits a link.
    """
    check_generator(rng)
    check_genomes("genomes", genomes)
    mutations = whole_numbers("mutations", mutations, NO_CHANGE, BY_SATURATION, len(genomes.counts))
    check_kind("rules", rules, TopologyRules)
    check("new_weight", rules.new_weight, Size)
    if rules.split not in (COPY, REWIRE, DISABLE, BYPASS):
        raise ValueError(f"split must be COPY, REWIRE, DISABLE or BYPASS, not {rules.split!r}")
    for name in ("link_saturation", "node_saturation", "minimal_saturation"):
        check(name, getattr(rules, name), Share)
    return topology.mutate_topology(rng, genomes, mutations, checked_pool(pool, genomes), rules)
