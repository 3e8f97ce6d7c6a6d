"""Rows that repeat: merging them, and telling whether the repeats are evidence."""

import numpy as np

_CERTAIN = 10_000  # the observations that a row of a whole truth table counts as


def merge(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """The distinct rows that have weight, in order of a hash of their values.

    Returns their indices, their summed weights, and each given row's place among them, or -1.
    """
    columns, kept = [*x.T, *y.T], np.flatnonzero(weights)
    hashes = _hashes(columns, kept)
    order = np.argsort(hashes, kind="stable")
    rows, hashes = kept[order], hashes[order]

    repeats = 1 + np.flatnonzero(hashes[1:] == hashes[:-1])
    for column in columns:
        repeats = repeats[column[rows[repeats]] == column[rows[repeats - 1]]]
    is_first = np.ones(len(rows), bool)
    is_first[repeats] = False
    places = np.full(len(x), -1, np.int32)
    places[rows] = is_first.cumsum() - 1
    return rows[is_first], np.add.reduceat(weights[rows], np.flatnonzero(is_first)), places


def _hashes(columns: list[np.ndarray], rows: np.ndarray) -> np.ndarray:
    hashes = np.zeros(len(rows), np.uint64)
    for column in columns:
        halves = column[rows] / 2
        unit = (halves - halves.min()) / (np.ptp(halves) or 1)  # the same in any units
        hashes = (hashes ^ unit.astype(np.float32).view(np.uint32)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes


def copies(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[rows] the independent observations that each of these distinct rows stands for.

    A row that was copied or weighted is still one observation. There are two exceptions.
    """
    if _is_truth_table(x, y):
        return np.full(len(x), _CERTAIN)
    is_whole = (weights == np.round(weights)).all() and weights.sum() < 2**53
    if is_whole and weights.max() > weights.min() and _is_tally(x, y):
        return weights / np.gcd.reduce(weights.astype(int))
    return np.ones(len(x))


def _is_truth_table(x: np.ndarray, y: np.ndarray) -> bool:
    """Every combination of two-valued inputs is there, with one answer: nothing is unseen."""
    if len(x) != 2 ** x.shape[1] or len(np.unique(x, axis=0)) < len(x):
        return False
    has_few_answers = len(np.unique(y, axis=0)) <= max(2, len(y) / 2)
    return has_few_answers and all(len(np.unique(column)) == 2 for column in x.T)


def _is_tally(x: np.ndarray, y: np.ndarray) -> bool:
    """Inputs and targets each take so few values that separate observations can coincide."""

    def recurs(part: np.ndarray) -> bool:
        return len(np.unique(_hashes([*part.T], np.arange(len(part))))) <= 0.9 * len(part)

    return recurs(y) and recurs(x)
