"""Random numbers inside kernels (SplitMix64).

A stream belongs to a key and an individual, never to a thread, so the way that work is divided
cannot change a result.
"""

import numpy as np

from jaxevo.engine.host import helper

Stream = np.ndarray  # uint64; element 0 is the generator's state

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def draw_key(rng: np.random.Generator) -> int:
    """A key for one operator's pass over one population."""
    return rng.bit_generator.random_raw() >> 1


def new_stream() -> Stream:
    return np.zeros(16, np.uint64)  # padded, so that two threads never share a cache line


@helper
def scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@helper
def seek(stream: Stream, key: int, individual: int) -> None:
    """Moves to the start of an individual's own stream."""
    stream[0] = scramble(np.uint64(key) + np.uint64(individual) * _GOLDEN)


@helper
def uniform(stream: Stream) -> float:
    """Uniform on [0, 1)."""
    stream[0] += _GOLDEN
    return float(np.int64(scramble(stream[0]) >> np.uint64(11))) * 2.0**-53


@helper
def signed(stream: Stream) -> float:
    """Uniform on [-1, 1)."""
    return 2.0 * uniform(stream) - 1.0


@helper
def below(stream: Stream, limit: int) -> int:
    """Uniform on 0, 1, ..., limit - 1."""
    return int(uniform(stream) * limit)
