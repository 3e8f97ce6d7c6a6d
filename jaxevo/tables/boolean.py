"""Truth tables."""

import functools
from typing import Any, NamedTuple

import numpy as np

from jaxevo.host.sizes import round_up
from jaxevo.tables.table import Table, cut_into_blocks, row_blocks

WORDS_IN_A_BLOCK = 512


class Words(NamedTuple):
    """A truth table with 32 rows to each of W uint32."""

    y: Any  # [W]
    valid: Any  # [W], with a bit set for each real row
    salts: Any  # [2, W] random, with which outputs are fingerprinted


class BooleanTable(Table):
    """x is [rows, inputs] bool and y [rows] bool. An error is a summed squared error."""

    def fitness(self, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return len(self) - errors.astype(np.float64), errors == 0

    def for_networks(self, block: int) -> tuple[np.ndarray, ...]:
        return row_blocks(self.x, self.y[:, None], np.ones(len(self)), block)

    @functools.cached_property
    def for_trees(self) -> tuple[np.ndarray, Words]:
        """Inputs as [blocks, inputs, words in a block], and what outputs are measured against."""

        def packed(bits: np.ndarray) -> np.ndarray:
            padded = np.pad(bits, [(0, round_up(len(bits), 32) - len(bits)), (0, 0)])
            return np.packbits(np.ascontiguousarray(padded.T), axis=1).view(np.uint32)

        y, valid = (packed(bits[:, None])[0] for bits in (self.y, np.ones(len(self), bool)))
        salts = np.random.default_rng(0).integers(2**32, size=(2, len(y)), dtype=np.uint32)
        x = cut_into_blocks(packed(self.x).T, min(len(y), WORDS_IN_A_BLOCK)).swapaxes(1, 2)
        return np.ascontiguousarray(x), Words(y, valid, salts)
