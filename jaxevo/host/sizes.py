"""Rounding sizes to the few that code is compiled for, and ordering by size."""

import numpy as np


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
    return size + -size % max(least_step, round_up(size) // 8)


def longest_first(lengths: np.ndarray) -> np.ndarray:
    """Indices by falling length, for lengths below 2**16. Equals keep their order."""
    return (~lengths.astype(np.uint16)).argsort(kind="stable")  # a radix sort
