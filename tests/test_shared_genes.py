import numpy as np
import pytest

from jaxevo.networks.genome.gene_pools import DISABLED, source_of
from jaxevo.networks.genome.genomes import Anatomy, gene_places
from jaxevo.networks.genome.initial import first_genomes
from jaxevo.networks.variation.crossover import NO_PARENT
from jaxevo.networks.variation.matching import matching_genes
from jaxevo.networks.variation.weights import add_differences
from tests.reference.networks import as_dict

COUNT = 30


def partly_disabled(rng):
    """Genomes of several sizes, in which a third of the links are disabled."""
    genomes = first_genomes(rng, rng.integers(4, size=COUNT), Anatomy(2, 2), weight=1, bias=1)
    chosen = (source_of(genomes.ids) > 0) & (rng.random(len(genomes.ids)) < 1 / 3)
    genomes.ids[chosen] |= DISABLED
    return genomes


@pytest.mark.parametrize("seed", range(3))
def test_genes_match_whether_or_not_they_are_disabled(seed):
    rng = np.random.default_rng(seed)
    genomes = partly_disabled(rng)
    others = partly_disabled(rng)
    whose = rng.integers(NO_PARENT, COUNT, COUNT)
    expected = [
        [mine, theirs]
        for index in np.flatnonzero(whose != NO_PARENT)
        for mine in gene_places(genomes, [index])
        for theirs in gene_places(others, [whose[index]])
        if genomes.ids[mine] // 2 == others.ids[theirs] // 2
    ]
    assert matching_genes(genomes, others, whose).T.tolist() == expected


@pytest.mark.parametrize("seed", range(3))
def test_differences_move_shared_genes_whether_or_not_they_are_disabled(seed):
    rng = np.random.default_rng(seed)
    genomes = partly_disabled(rng)
    guides = partly_disabled(rng)
    members = np.arange(0, COUNT, 2)
    better, worse = rng.integers(COUNT, size=(2, len(members)))
    expected = [as_dict(genomes, index) for index in range(COUNT)]
    for member, high, low in zip(members, better, worse, strict=True):
        high = as_dict(guides, high)
        low = as_dict(guides, low)
        for gene in expected[member].keys() & high.keys() & low.keys():
            expected[member][gene] += 0.6 * (high[gene] - low[gene])

    add_differences(genomes, members, guides, better, worse, scale=0.6)
    for index in range(COUNT):
        assert as_dict(genomes, index) == pytest.approx(expected[index], abs=1e-6)
