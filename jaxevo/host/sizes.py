"""Rounding sizes to the few that code is compiled for, and ordering by size."""

from typing import Any

import numpy as np


def divide_up(size: Any, part: int) -> Any:
    """How many parts it takes to hold `size`, which may be traced."""
    return -(-size // part)


def round_up(size: int, least: int = 1, factor: int = 2) -> int:
    """The first of least, least * factor, least * factor**2, ... that holds `size`."""
    while least < size:
        least *= factor
    return least


def round_down(size: int) -> int:
    """The largest power of two that `size` holds, or 1."""
    return 1 << (max(int(size), 1).bit_length() - 1)


def round_to_eighth(size: int, least_step: int = 1) -> int:
    """Up to one of a few sizes between powers of two, so that similar tables share code."""
    step = max(least_step, round_up(size) // 8)
    return divide_up(size, step) * step


def longest_first(lengths: np.ndarray) -> np.ndarray:
    """Indices by falling length, for lengths below 2**16. Equals keep their order."""
    reversed_order = ~lengths.astype(np.uint16)
    return reversed_order.argsort(kind="stable")  # on 16 bits, this is a radix sort
