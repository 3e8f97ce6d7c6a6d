"""Weight mutations, in place."""

from typing import NamedTuple

import numpy as np

from jaxevo.host import threads
from jaxevo.host.kernels import kernel
from jaxevo.host.streams import Stream, draw_key, new_stream, seek, signed, uniform
from jaxevo.networks.genome.gene_pools import walk_to
from jaxevo.networks.genome.genomes import Genomes, genes_of
from jaxevo.networks.genome.graph import is_bias
from jaxevo.schema import saved_as

_MEMBERS_FOR_A_THREAD = threads.BLOCK // 4  # fewer than usual, as each reads three genomes


@saved_as("weight noise", "link_rate", "bias_rate", "bias_step", "fresh_weight")
class Noise(NamedTuple):
    """Which weights `perturb` moves.

    Args:
        link_rate: the chance that a link's weight moves.
        bias_rate: the chance that a bias moves.
        bias_step: a bias moves this many times as far as a link's weight.
        fresh_weight: unless it is 0, a weight that does not move is drawn anew within ± this.
    """

    link_rate: float
    bias_rate: float
    bias_step: float = 1.0
    fresh_weight: float = 0.0


def perturb(rng: np.random.Generator, genomes: Genomes, steps: np.ndarray, noise: Noise) -> None:
    """Changes the genomes in place: adds `steps[i]` times U(-1, 1) to weights of genome i.

    A step of 0 spares a genome.
    """
    threads.run_kernel(
        _perturb,
        genomes,
        steps.astype(np.float32, copy=False),
        Noise(*map(float, noise)),  # one set of types, so that the kernel compiles once
        draw_key(rng),
        count=len(steps),
        scratch=lambda: (new_stream(),),
    )


@kernel
def _perturb(
    genomes: Genomes,
    steps: np.ndarray,
    noise: Noise,
    key: int,
    start: int,
    stop: int,
    stream: Stream,
) -> None:
    for index in range(start, stop):
        if steps[index] == 0:
            continue
        seek(stream, key, index)
        ids, weights = genes_of(genomes, index)
        for position in range(len(ids)):
            bias = is_bias(ids[position])
            rate = noise.bias_rate if bias else noise.link_rate
            step = steps[index] * (noise.bias_step if bias else 1.0)
            # A draw below the rate, divided by the rate, is uniform again: one draw does for two.
            draw = uniform(stream) / rate
            change = step * (2 * draw - 1)
            weights[position] += change if draw < 1 else 0.0
            if noise.fresh_weight and draw >= 1:
                weights[position] = noise.fresh_weight * signed(stream)


def add_differences(
    genomes: Genomes,
    members: np.ndarray,
    guides: Genomes,
    better: np.ndarray,
    worse: np.ndarray,
    scale: float,
) -> None:
    """Changes the genomes in place: moves each member by `scale` times (better - worse).

    `better` and `worse` index the guides. Only the genes that all three share move.
    """
    threads.run_kernel(
        _add_differences,
        genomes,
        members,
        guides,
        better,
        worse,
        float(scale),
        count=len(members),
        least=_MEMBERS_FOR_A_THREAD,
    )


@kernel
def _add_differences(
    genomes: Genomes,
    members: np.ndarray,
    guides: Genomes,
    better: np.ndarray,
    worse: np.ndarray,
    scale: float,
    start: int,
    stop: int,
) -> None:
    for n in range(start, stop):
        ids, weights = genes_of(genomes, members[n])
        better_ids, better_weights = genes_of(guides, better[n])
        worse_ids, worse_weights = genes_of(guides, worse[n])
        high = low = 0
        for position in range(len(ids)):
            high, in_better = walk_to(better_ids, high, ids[position])
            low, in_worse = walk_to(worse_ids, low, ids[position])
            factor = (in_better & in_worse) * scale  # 0 for an unshared gene, to save a branch
            weights[position] += factor * (better_weights[high] - worse_weights[low])
