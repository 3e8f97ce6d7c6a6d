"""Weight mutations, in place."""

from typing import NamedTuple

import numpy as np

from jaxevo.host import threads
from jaxevo.host.kernels import kernel
from jaxevo.host.streams import Stream, draw_key, new_stream, seek, signed, uniform
from jaxevo.networks.genome.genomes import Genomes, genes_of
from jaxevo.networks.genome.graph import is_bias
from jaxevo.schema import saved_as


@saved_as("weight noise", "link_rate", "bias_rate", "bias_step", "fresh_weight")
class Noise(NamedTuple):
    link_rate: float  # the chance that a link's weight moves
    bias_rate: float
    bias_step: float = 1.0  # a bias moves this much as far as a link
    fresh_weight: float = 0.0  # if set, a weight that does not move is drawn anew within ± this


def perturb(rng: np.random.Generator, genomes: Genomes, steps: np.ndarray, noise: Noise) -> None:
    """Adds `steps[i]` times U(-1, 1) to the weights of genome i. A step of 0 spares it."""
    key, noise = draw_key(rng), Noise(*map(float, noise))
    steps = steps.astype(np.float32, copy=False)

    def block(start: int, stop: int) -> None:
        _perturb(genomes, steps, noise, key, start, stop, new_stream())

    threads.in_blocks(len(steps), block)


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
            # A draw below the rate, divided by the rate, is uniform again: one draw does for two.
            draw = uniform(stream) / (noise.bias_rate if bias else noise.link_rate)
            change = steps[index] * (noise.bias_step if bias else 1.0) * (2 * draw - 1)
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
    """Moves each member by `scale` times (better - worse), on the genes that all three share."""

    def block(start: int, stop: int) -> None:
        part = slice(start, stop)
        _add_differences(genomes, members[part], guides, better[part], worse[part], float(scale))

    threads.in_blocks(len(members), block, threads.BLOCK // 4)


@kernel
def _add_differences(
    genomes: Genomes,
    members: np.ndarray,
    guides: Genomes,
    better: np.ndarray,
    worse: np.ndarray,
    scale: float,
) -> None:
    for n in range(len(members)):
        ids, weights = genes_of(genomes, members[n])
        better_ids, better_weights = genes_of(guides, better[n])
        worse_ids, worse_weights = genes_of(guides, worse[n])
        high = low = 0  # all three are sorted, so one walk along them finds what they share
        for position in range(len(ids)):
            while high < len(better_ids) - 1 and better_ids[high] < ids[position]:
                high += 1
            while low < len(worse_ids) - 1 and worse_ids[low] < ids[position]:
                low += 1
            shared = (better_ids[high] == ids[position]) & (worse_ids[low] == ids[position])
            weights[position] += shared * scale * (better_weights[high] - worse_weights[low])
