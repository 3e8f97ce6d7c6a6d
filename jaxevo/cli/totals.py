"""Rows that sum up other rows, which a spreadsheet's author puts among the data."""

import re
from typing import Any

import numpy as np
import pandas as pd

from jaxevo.cli import numerals

_TOTAL = (
    r"(?:(?:.* )?(?:sub-?)?total[se]?(?:[ :(].*)?"
    r"|(?:sum|summe|gesamt|insgesamt|totaal|somme|suma|итого|всего|合计|合計):?)"
)
_AVERAGE = (
    r"(?:mean|average|avg|median|min|minimum|max|maximum|count|sd|std\.? ?(?:dev)?"
    r"|mittelwert|moyenne)[.:]?"
)
_FEW_ROWS = 10  # among so few, "average" may well be a category that occurs once
_LABEL_COLUMNS = 4


def find(cells: pd.DataFrame, numeric: list[int]) -> list[int]:
    """Their lines. A word alone settles it only at the foot, since a category may be "total"."""
    if cells.empty:
        return []
    labels = _labels(cells)
    foot = _foot(labels)
    rows, labels = cells.drop(foot), labels.drop(foot)
    labelled = labels.str.fullmatch(_TOTAL, na=False).astype(bool)
    needed = np.where(labelled, 1, 2)  # columns that add up; without a word, one may be chance

    adding, filled = np.zeros((2, len(rows)), int)
    for column in numeric:
        text = rows[column].dropna()
        values = numerals.values(rows[column], numerals.proven_mark(text) or ".")
        adding += _add_up(values, labelled)
        filled += values.notna().to_numpy()
    return sorted(foot + rows.index[(adding >= needed) & (adding > filled / 2)].tolist())


def _labels(cells: pd.DataFrame) -> pd.Series:
    """Each row's first filled cell, in lower case."""
    labels = cells.iloc[:, 0]
    for _, column in cells.dropna(axis=1, how="all").iloc[:, :_LABEL_COLUMNS].items():
        labels = labels.fillna(column)
    return labels.str.lower()


def _foot(labels: pd.Series) -> list[int]:
    pattern = _TOTAL if len(labels) <= _FEW_ROWS else f"{_TOTAL}|{_AVERAGE}"
    lines = []
    for line, label in labels.dropna().iloc[::-1].items():
        if not re.fullmatch(pattern, label) or (labels == label).sum() > 1:
            break
        lines.append(line)
    return lines


def _add_up(values: pd.Series, labelled: pd.Series) -> np.ndarray:
    """Labelled rows that are the sum of all others, or of those since the last; and a last row."""
    parts = values.mask(labelled | (values == 0) | np.isinf(values))
    runs = parts.groupby(labelled.shift(fill_value=False).cumsum().to_numpy())
    of_run = _is_sum(values, runs.transform("sum"), runs.transform("count"))
    of_all = _is_sum(values, parts.sum(), parts.count())
    adding = labelled.to_numpy() & (of_run | of_all)
    above = parts.iloc[:-1]
    adding[-1:] |= _is_sum(values.iloc[-1:], above.sum(), above.count())
    return adding


def _is_sum(values: pd.Series, total: Any, parts: Any) -> np.ndarray:
    return np.isclose(values, total, rtol=1e-4, atol=0) & np.asarray(parts > 1)
