"""Breeding networks, with every argument checked."""

import numpy as np

from jaxevo.host.indices import check_generator, check_kind, real_numbers, whole_numbers
from jaxevo.networks.genome.checks import check_genomes
from jaxevo.networks.genome.genomes import Genomes
from jaxevo.networks.variation import crossover, matching, weights
from jaxevo.networks.variation.crossover import NO_PARENT
from jaxevo.networks.variation.weights import Noise
from jaxevo.settings import Share, Size, check


def reproduce(
    rng: np.random.Generator,
    parents: Genomes,
    mothers: np.ndarray,
    fathers: np.ndarray | None = None,
    twins: np.ndarray | None = None,
) -> Genomes:
    """Children, each with room for one topology mutation.

    Args:
        rng: the source of every random choice.
        parents: the genomes that `mothers` and `fathers` index.
        mothers: one for each child.
        fathers: one for each child. With NO_PARENT, or none at all, a child is its mother's copy.
        twins: true where a child gets the genes that the child before it did not.
    """
    check_generator(rng)
    check_genomes("parents", parents)
    last = len(parents.counts) - 1
    mothers = whole_numbers("mothers", mothers, 0, last)
    if fathers is not None:
        fathers = whole_numbers("fathers", fathers, NO_PARENT, last, len(mothers))
    if twins is not None:
        twins = whole_numbers("twins", twins, 0, 1, len(mothers)).astype(bool)
    return crossover.reproduce(rng, parents, mothers, fathers, twins)


def matching_genes(genomes: Genomes, others: Genomes, whose: np.ndarray) -> np.ndarray:
    """[2, matches] the positions, in `genomes` and then in `others`, of the genes that they share.

    Genome i is compared with `whose[i]` of the others. With NO_PARENT it shares none.
    """
    check_genomes("genomes", genomes)
    check_genomes("others", others)
    whose = whole_numbers("whose", whose, NO_PARENT, len(others.counts) - 1, len(genomes.counts))
    return matching.matching_genes(genomes, others, whose)


def perturb(rng: np.random.Generator, genomes: Genomes, steps: np.ndarray, noise: Noise) -> None:
    """Adds uniform noise to weights, in place.

    Args:
        rng: the source of every random choice.
        genomes: the networks to change.
        steps: for each genome, the most by which a weight moves. A step of 0 spares it.
        noise: the chances that a link and a bias move.
    """
    check_generator(rng)
    check_genomes("genomes", genomes)
    steps = real_numbers("steps", steps, len(genomes.counts))
    if not (np.abs(steps) <= np.finfo(np.float32).max).all():
        raise ValueError("steps must be finite")
    check_kind("noise", noise, Noise)
    for name, allowed in zip(Noise._fields, (Share, Share, Size, Size), strict=True):
        check(name, getattr(noise, name), allowed)
    weights.perturb(rng, genomes, steps.astype(np.float32), noise)
