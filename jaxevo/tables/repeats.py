"""Rows that repeat: merging them, and telling whether the repeats are evidence."""

import numpy as np

_CERTAIN = 10_000  # the observations that a row of a whole truth table counts as
_FEW_HEAVY = 4  # observations, whose weight counts for no more than that of the next
_GLANCE = 100  # rows, which show at once that most columns have too many values
_MOSTLY_DISTINCT = 0.9  # a share of the rows; with more distinct ones, repeats are only copies
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, which spreads bits well


def merge(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, ...]:
    """The distinct rows that have weight, in order of a hash of their values.

    Returns their indices, their summed weights, and each given row's place among them, or -1.
    """
    columns = [*x.T, *y.T]
    kept = np.flatnonzero(weights)
    hashes = _hashes(columns, kept)
    order = np.argsort(hashes, kind="stable")
    rows = kept[order]
    hashes = hashes[order]

    # A row with the hash of the one before it is a repeat, if all its cells agree too.
    repeats = 1 + np.flatnonzero(hashes[1:] == hashes[:-1])
    for column in columns:
        repeats = repeats[column[rows[repeats]] == column[rows[repeats - 1]]]
    is_first = np.ones(len(rows), bool)
    is_first[repeats] = False
    places = np.full(len(x), -1, np.int32)
    places[rows] = is_first.cumsum() - 1
    summed = np.add.reduceat(weights[rows], np.flatnonzero(is_first))
    return rows[is_first], summed, places


def _hashes(columns: list[np.ndarray], rows: np.ndarray) -> np.ndarray:
    hashes = np.zeros(len(rows), np.uint64)
    for column in columns:
        halves = column[rows] / 2  # so that their range cannot overflow
        unit = (halves - halves.min()) / (np.ptp(halves) or 1)  # the same in any units
        bits = unit.astype(np.float32).view(np.uint32)
        hashes = (hashes ^ bits) * _MIXER
        hashes ^= hashes >> np.uint64(29)  # the high bits reach the low ones
    return hashes


def copies(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[rows] the independent observations that each of these distinct rows stands for.

    A row that was copied or weighted is still one observation, except in a whole truth table,
    which leaves nothing unseen, and in a tally, whose weights are counts.
    """
    is_whole = (weights == np.round(weights)).all() and weights.sum() < 2**53
    if _is_truth_table(x, y, is_repeated=is_whole and weights.min() > 1):
        return np.full(len(x), _CERTAIN)
    if is_whole and weights.max() > weights.min() and _is_tally(x, y):
        return weights / np.gcd.reduce(weights.astype(int))
    return np.ones(len(x))


def votes(weights: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """[rows] the weights, except that the few heaviest observations count as the next does."""
    each = weights / copies
    few = min(_FEW_HEAVY, len(weights) // 4)
    most = -np.partition(-each, few)[few]  # the heaviest after those few
    if most == each.max():
        return weights
    capped = np.minimum(each, most) * copies
    return capped / capped.sum()


def _is_truth_table(x: np.ndarray, y: np.ndarray, is_repeated: bool) -> bool:
    """Every combination of categories is there, with one sure answer: nothing is unseen."""
    if _combinations(x, most_levels=2) != len(x) or _distinct(x) < len(x):
        return False
    return is_repeated or _distinct(y) <= max(2, len(y) / 2)


def _is_tally(x: np.ndarray, y: np.ndarray) -> bool:
    """Inputs and targets each take so few values that separate observations can coincide."""
    if _distinct(y) > _MOSTLY_DISTINCT * len(y):
        return False
    if _distinct(x) <= _MOSTLY_DISTINCT * len(x):
        return True
    return _combinations(x, most_levels=len(x) // 2) <= 2 * len(x)


def _distinct(rows: np.ndarray) -> int:
    return len(np.unique(_hashes([*rows.T], np.arange(len(rows)))))


def _combinations(x: np.ndarray, most_levels: int) -> float:
    """Of the columns' values, or infinity if there are far more than rows.

    Neighbouring flags that are never set together count as one column of categories.
    """
    count = 1
    flags = 0  # in the present group
    taken = np.zeros(len(x), bool)  # the rows in which one of them is set
    for column in x.T:
        if len(np.unique(column[:_GLANCE])) > most_levels or count > 2 * len(x):
            return np.inf
        levels = len(np.unique(column))
        if levels > most_levels:
            return np.inf
        if levels != 2:
            count *= levels
            continue
        is_set = column == column.max()
        if (is_set & taken).any():  # it starts a new group
            count *= _categories(flags, taken)
            flags = 0
            taken[:] = False
        flags += 1
        taken |= is_set
    return count * _categories(flags, taken)


def _categories(flags: int, taken: np.ndarray) -> int:
    """Of a group of flags. The rows in which none is set are one more."""
    return flags if taken.all() else flags + 1
