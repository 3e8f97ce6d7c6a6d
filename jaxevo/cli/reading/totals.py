"""Rows that sum up other rows, which a spreadsheet's author puts among the data."""

import re

import numpy as np
import pandas as pd

from jaxevo.cli.reading import numerals

_TOTAL = (
    r"(?:(?:.* )?(?:sub-?)?total[se]?(?:[ :(].*)?"
    r"|(?:sum|summe|gesamt|insgesamt|totaal|somme|suma|итого|всего|合计|合計):?)"
)
_AVERAGE = (
    r"(?:mean|average|avg|median|min|minimum|max|maximum|count|sd|std\.? ?(?:dev)?"
    r"|mittelwert|moyenne)[.:]?"
)
_FEW_ROWS = 10  # among so few, "average" may well be a category that occurs once
_FEWEST_PARTS = 5  # of a sum without a label; of fewer, as in 1, 2, 3, it may be chance


def find(cells: pd.DataFrame, numeric: list[int]) -> list[int]:
    """Their lines. A word alone settles it only at the foot, since a category may be "total"."""
    if cells.empty:
        return []
    labels = _labels(cells)
    foot = _foot(labels)
    above = len(cells) - len(foot)
    labelled = labels.iloc[:above].str.fullmatch(_TOTAL, na=False).to_numpy(bool)

    adding = np.zeros(above, int)  # the columns in which each row is a sum
    filled = np.zeros(above, int)
    for column in numeric:
        text = cells[column].iloc[:above]
        values = numerals.values(text, numerals.proven_mark(text) or ".").to_numpy()
        adding[_sums(values, labelled)] += 1
        filled += ~np.isnan(values)
    needed = np.where(labelled, 1, 2)  # without a word, one column may add up by chance
    are_totals = (adding >= needed) & (adding > filled / 2)
    return cells.index[:above][are_totals].tolist() + foot


def _labels(cells: pd.DataFrame) -> pd.Series:
    """Each row's first filled cell, in lower case."""
    labels = cells.iloc[:, 0]
    for _, column in cells.items():
        if not labels.hasnans:
            break
        labels = labels.fillna(column)
    return labels.fillna("").str.lower()


def _foot(labels: pd.Series) -> list[int]:
    """The last lines, for as long as each has a label such as "total" that no other has."""
    pattern = _TOTAL if len(labels) <= _FEW_ROWS else f"{_TOTAL}|{_AVERAGE}"
    lines: list[int] = []
    for n in reversed(range(len(labels))):
        label = labels.iloc[n]
        if not re.fullmatch(pattern, label) or (labels == label).sum() > 1:
            break
        lines.insert(0, labels.index[n])
    return lines


def _sums(values: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """The positions of the rows that are sums in one column.

    A labelled row may sum all the others, or those since the last label. Without a label, only
    the last row may.
    """
    parts = np.where(labelled | ~np.isfinite(values), 0, values)
    places = np.flatnonzero(labelled)
    with np.errstate(over="ignore", invalid="ignore"):
        since_last = np.diff(np.cumsum(parts)[places], prepend=0)
        counts = np.diff(np.cumsum(parts != 0)[places], prepend=0)
        of_run = _are_close(values[places], since_last) & (counts > 1)
        of_all = _are_close(values[places], parts.sum()) & (np.count_nonzero(parts) > 1)
        sums = places[of_run | of_all]
        return np.append(sums, len(parts) - 1) if _ends_in_its_sum(parts) else sums


def _ends_in_its_sum(parts: np.ndarray) -> bool:
    if np.count_nonzero(parts) <= _FEWEST_PARTS or not parts[-1]:
        return False
    doubles = _are_close(parts[-1], 2 * parts[-2])  # as 1, 2, 4 and so on do, which add up too
    return bool(_are_close(parts[-1], parts[:-1].sum()) and not doubles)


def _are_close(values: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Within the rounding of the cells."""
    return np.abs(values - sums) < 1e-4 * np.abs(values)
