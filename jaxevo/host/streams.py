"""Random numbers: a generator for each step of a run, and streams inside kernels (SplitMix64).

A stream belongs to a key and an individual, never to a thread, so the way that work is divided
cannot change a result.
"""

import hashlib
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISeedSequence

from jaxevo.host.kernels import helper

Stream = np.ndarray  # uint64; element 0 is the generator's state

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def generator(seed: int, step: int) -> np.random.Generator:
    """For one step of a run, so that a resumed run repeats an unbroken one."""
    digest: Any = _Digest(f"{seed} {step}")  # NumPy's types name only its own sequence
    return np.random.Generator(np.random.PCG64(digest))


class _Digest(ISeedSequence):
    """NumPy's own seeding would take a twentieth of a small population's generation."""

    def __init__(self, text: str) -> None:
        self._bytes = hashlib.sha256(text.encode()).digest()

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> np.ndarray:
        return np.frombuffer(self._bytes, dtype, n_words)


def draw_key(rng: np.random.Generator) -> int:
    """A key for one operator's pass over one population."""
    return rng.bit_generator.random_raw() >> 1  # 63 bits, which kernels take as an int64


def new_stream() -> Stream:
    return np.zeros(16, np.uint64)  # padded, so that two threads never share a cache line


@helper
def scramble(bits: np.uint64) -> np.uint64:
    """One-to-one, and each bit of the result depends on all the given ones."""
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
    top_bits = scramble(stream[0]) >> np.uint64(11)  # the 53 that a float holds
    return float(np.int64(top_bits)) * 2.0**-53


@helper
def signed(stream: Stream) -> float:
    """Uniform on [-1, 1)."""
    return 2.0 * uniform(stream) - 1.0


@helper
def below(stream: Stream, limit: int) -> int:
    """Uniform on 0, 1, ..., limit - 1."""
    return int(uniform(stream) * limit)
