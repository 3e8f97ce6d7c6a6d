"""Truth tables."""

from typing import Any, NamedTuple

import numpy as np

from jaxevo.host.sizes import round_up
from jaxevo.tables.table import Table, cut_into_blocks, pad_rows, row_blocks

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

    def network_rows(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.x[rows].astype(np.float32), self.y[rows, None].astype(np.float32)

    def for_trees(self) -> tuple[np.ndarray, Words]:
        """Inputs as [blocks, inputs, words in a block], and what outputs are measured against."""
        y = _as_words(self.y[:, None])[0]
        valid = _as_words(np.ones((len(self), 1), bool))[0]
        salts = np.random.default_rng(0).integers(2**32, size=(2, len(y)), dtype=np.uint32)
        blocks = cut_into_blocks(_as_words(self.x).T, min(len(y), WORDS_IN_A_BLOCK))
        return np.ascontiguousarray(blocks.swapaxes(1, 2)), Words(y, valid, salts)


def bits_at(words: Any, rows: Any) -> Any:
    """These rows' values, as 0 or 1, from [words] uint32."""
    shifts = (rows % 32) ^ 7  # `packbits` fills each byte from its highest bit
    return (words[rows // 32] >> shifts) & 1


def _as_words(bits: np.ndarray) -> np.ndarray:
    """From [rows, columns] bool to [columns, words] uint32, with a power of two of words."""
    padded = pad_rows(bits, round_up(len(bits), least=32))
    return np.packbits(np.ascontiguousarray(padded.T), axis=1).view(np.uint32)
