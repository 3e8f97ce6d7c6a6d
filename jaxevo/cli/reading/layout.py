"""Where the table lies in a grid: its header, its columns, and the lines that are not data."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxevo.cli.reading import numerals, totals
from jaxevo.cli.reading.grid import Grid, are_written, plain, without

HEADER_LINES = 100  # the header is among so many filled lines
_STARTS_AS_A_NUMBER = r"^[-−+(]?\W?[0-9]"


class Layout(NamedTuple):
    cells: pd.DataFrame  # the rows of data, with the columns' names
    above: list[int]  # the filled lines above the header
    not_data: dict[str, list[int]]  # lines below it, by what they hold instead


def likeness(grid: Grid, wanted: Sequence[str]) -> tuple[int, int]:
    """Greatest for the sheet with the table: it names the wanted columns, and it is long."""
    return max(_names_in(row, wanted) for row in _top(grid.filled)), len(grid.filled)


def find(grid: Grid, wanted: Sequence[str], missing: Sequence[str]) -> Layout:
    """The header is the line that names the most `wanted` columns, and then the most of any."""
    cells = grid.filled
    top = _top(cells)
    position = max(range(len(top)), key=lambda n: (_names_in(top[n], wanted), _words(top[n])))
    header = top[position]
    if grid.cells.index[0] > 0:  # Parquet's names are certain, and are line 0
        _check_header(header, top, wanted)
    body = cells.iloc[position + 1 :]
    if body.empty:
        raise ValueError("has no rows below its header")
    if grid.separator == " " and header[0] == "#" and body.iloc[0].count() < len(header):
        header = header[1:]  # it is a comment, as numpy.savetxt and gnuplot write it

    present = pd.DataFrame({n: without(column, missing) for n, column in body.items()})
    numeric = [n for n, column in present.items() if numerals.are_quantities(column)]
    notes = _notes(present, numeric)
    summaries = totals.find(_drop(present, notes), numeric)
    data = _drop(body, notes + summaries)
    _check_widths(data, header, grid.separator)
    not_data = {"words in place of numbers": notes, "totals or averages": summaries}
    return Layout(_named(data, header), above=cells.index[:position].tolist(), not_data=not_data)


def _drop(cells: pd.DataFrame, lines: list[int]) -> pd.DataFrame:
    return cells.drop(lines) if lines else cells  # pandas would copy them all


def _top(cells: pd.DataFrame) -> list[list[str]]:
    """The rows that may be the header, each as long as it was written."""
    rows = cells.iloc[:HEADER_LINES].to_numpy(object).tolist()
    return [[cell for cell in row if isinstance(cell, str)] for row in rows]


def _names_in(row: list[str], wanted: Sequence[str]) -> int:
    return len(set(map(plain, row)).intersection(map(plain, wanted)))


def _words(row: list[str]) -> int:
    """How many different cells could be names."""
    return len({cell for cell in row if cell and not numerals.is_like_a_number(cell)})


def _check_header(header: list[str], top: list[list[str]], wanted: Sequence[str]) -> None:
    """Some names may be numbers, as years are, if the wanted name is a word."""
    words = " ".join(header).split()
    share = np.mean([numerals.is_like_a_number(word) for word in words])
    is_named = _names_in(header, wanted)
    is_header = _words(header) and (share <= 1 / 3 or is_named)
    first = header if is_header else top[0]
    pieces = re.split(r"[\s,;|]+", " ".join(first))
    runs_together = _words(first) and _names_in(pieces, wanted)
    if runs_together and not is_named and len(first) < len(top[-1]):
        raise ValueError("separates its names in one way and its rows in another; pass --separator")
    if not is_header:
        raise ValueError(
            f"has no header that names {wanted[0]!r}; add a header, a line with the columns' names"
        )


def _notes(cells: pd.DataFrame, numeric: list[int]) -> list[int]:
    """Rows with no number at all, and words where numbers belong: units, footnotes and the like."""
    if len(numeric) < 2:  # then a slip in the one number would look the same
        return []
    rows = cells[numeric]
    for column in numeric:
        has_a_number = rows[column].str.contains(_STARTS_AS_A_NUMBER, na=False).astype(bool)
        rows = rows[~has_a_number]
        if rows.empty:
            return []
    return rows.index[rows.notna().any(axis=1)].tolist()


def _check_widths(rows: pd.DataFrame, header: list[str], separator: str | None) -> None:
    """A cell too many or too few moves the others into the wrong columns."""
    if separator is None:
        return
    widths = rows.count(axis=1)
    last_named = max(n for n, name in enumerate(header) if name)
    spills = are_written(rows.iloc[:, last_named + 1 :])
    wrong = (widths > len(header)) & spills
    advice = "put a cell that holds the separator in quotation marks"
    if separator == " ":
        wrong |= widths < len(header)
        advice = "between spaces, no cell may be empty, and one with a space needs quotation marks"
    elif separator == ",":
        advice += ", or for decimal commas pass --decimal ,"
    else:
        advice += ", or if the columns are separated in another way, pass --separator"
    if wrong.any():
        line = wrong.idxmax()
        raise ValueError(
            f"line {line} has {widths[line]} cells, and the header {len(header)}; {advice}"
        )


def _named(body: pd.DataFrame, header: list[str]) -> pd.DataFrame:
    """A spreadsheet may pad the table with columns that have neither a name nor a value."""
    columns = {}
    for n, cells in body.items():
        name = unicodedata.normalize("NFC", header[n]) if n < len(header) else ""
        name = re.sub(r"\s*\n\s*", " ", name)  # as in a cell with wrapped text
        if name in columns:
            raise ValueError(f"has two columns named {name!r}; rename one")
        if name or (cells.fillna("") != "").any():
            columns[name or f"(column {n + 1})"] = cells
    return pd.DataFrame(columns)
