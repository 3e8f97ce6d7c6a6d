"""Reads tables as people save them. What it cannot read for certain, it refuses with the cause."""

import csv
import dataclasses
import itertools
import re
import statistics
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

SEPARATORS = "\t;|,"  # the comma comes last, since it may also be in names and numbers
_LOOKS_NUMERIC = re.compile(
    r"[-−+(]?\s*[$€£¥]?\s*[-−]?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?\s*([%$€£)]|\s[a-zA-Z°µ/²³]{1,4})?"
)
_DATE = re.compile(r"\d{1,4}\.\d{1,2}\.\d{2,4}")


@dataclasses.dataclass(frozen=True)
class Sheet:
    path: Path
    cells: pd.DataFrame  # indexed by the line in the file, and without empty lines
    decimal: str
    missing: tuple[str, ...]  # what stands for a missing value, besides an empty cell

    def find(self, name: str) -> str:
        """The column of that name. Letter case matters only where it alone tells two apart."""
        names = list(self.cells.columns)
        matches = [name] if name in names else [n for n in names if _plain(n) == _plain(name)]
        if len(matches) != 1:
            shown = ", ".join(map(repr, (matches or names)[:30]))
            problem = "has several columns like" if matches else "has no column"
            raise ValueError(f"{self.path} {problem} {name!r}; it has {shown}")
        return matches[0]

    def text(self, name: str) -> pd.Series:
        cells = self.cells[name].astype("string").str.strip()
        return cells.mask(cells.isin(["", *self.missing]))

    def numbers(self, name: str) -> pd.Series | None:
        """The column as floats, with NaN for missing cells; None if it is a column of text."""
        column = self.cells[name]
        if not pd.api.types.is_numeric_dtype(column):
            column = self._parse(name)
            if column is None:
                return None
        column = column.astype(np.float64)
        if np.isinf(column).any():
            raise ValueError(f"{self._place(name, np.isinf(column).idxmax())} is infinite")
        return column

    def _parse(self, name: str) -> pd.Series | None:
        text = self.text(name).dropna()
        if text.str.lower().isin(["true", "false"]).all():
            return (text.str.lower() == "true").astype(float).reindex(self.cells.index)
        standard = text.str.translate(str.maketrans(",.", ".,")) if self.decimal == "," else text
        unread = text[pd.to_numeric(standard, errors="coerce").isna()]
        if unread.empty:
            return standard.astype(np.float64).reindex(self.cells.index)
        numberlike = unread.str.fullmatch(_LOOKS_NUMERIC) & ~unread.str.fullmatch(_DATE)
        if len(unread) - numberlike.sum() > len(text) / 2:
            return None
        line, cell = unread.index[0], unread.iloc[0]
        advice = "correct it, or empty the cell"
        if numberlike.iloc[0]:
            advice = "save numbers without units, grouping or typographic signs, or use --ignore"
        if self.decimal == "." and re.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?", cell):
            advice = "if that is a decimal comma, pass --decimal ,"
        raise ValueError(f"{self._place(name, line)} is {cell!r}, not a plain number; {advice}")

    def _place(self, name: str, line: int) -> str:
        return f"{self.path}, line {line}: {name!r}"


def read(path: Path, decimal: str, missing: Sequence[str], as_text: str | None = None) -> Sheet:
    """`as_text` names a column to keep as it is written, so that a label such as 007 survives."""
    try:
        separator, line, names = _header(path, decimal)
        lines, filled = _records(path, separator, line, len(names))
        raw = [n for n, name in enumerate(names) if as_text and _plain(name) == _plain(as_text)]
        cells = pd.read_csv(
            path,
            sep=separator,
            header=0,
            skiprows=line - 1,
            names=range(len(names)),
            encoding="utf-8-sig",
            decimal=decimal,
            dtype=dict.fromkeys(raw, "string"),
            na_values={n: [""] if n in raw else ["", *missing] for n in range(len(names))},
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as CSV in UTF-8") from None
    except (pd.errors.ParserError, csv.Error) as error:
        raise ValueError(f"{path} is not a regular table: {error}".strip()) from None
    # A spreadsheet may pad the table with empty rows and unnamed, empty columns.
    cells = cells.set_axis(lines)[np.array(filled, bool)]
    kept = [n for n, name in enumerate(names) if name or cells[n].notna().any()]
    cells = cells[kept].set_axis([names[n] or f"(column {n + 1})" for n in kept], axis=1)
    if cells.columns.has_duplicates:
        twice = cells.columns[cells.columns.duplicated()][0]
        raise ValueError(f"{path} has two columns named {twice!r}; rename one")
    if cells.empty:
        raise ValueError(f"{path} has no rows below its header")
    return Sheet(path, cells, decimal, tuple(missing))


def _records(path: Path, separator: str, header: int, width: int) -> tuple[list[int], list[bool]]:
    """For each row below the header, its first line and whether anything is written in it."""
    lines, filled, line = [], [], header + 1
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.reader(file, delimiter=separator, skipinitialspace=True)
        for row in itertools.islice(rows, header, None):
            if rows.line_num > line and any(_holds_rows(cell, separator, width) for cell in row):
                raise ValueError(
                    f"{path}, line {line}: a quotation mark there is not closed until line"
                    f" {rows.line_num}, which would swallow the rows between"
                )
            lines.append(line)
            filled.append(bool("".join(row).strip()))
            line = rows.line_num + 1
    return lines, filled


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    breaks = len(cell.splitlines()) - 1
    return breaks > 0 and cell.count(separator) >= breaks * max(1, width - 1)


def _header(path: Path, decimal: str) -> tuple[str, int, list[str]]:
    """The separator, the header's line, and its names."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        lines = list(itertools.islice(file, 50))

    def split(separator: str) -> list[tuple[int, list[str]]]:
        rows = enumerate(csv.reader(lines, delimiter=separator, skipinitialspace=True), 1)
        return [(n, [cell.strip() for cell in row]) for n, row in rows if "".join(row).strip()]

    def fits(separator: str) -> tuple[bool, bool]:
        widths = [len(row) for _, row in split(separator)]
        splits_most = statistics.median(widths) > 1
        return splits_most and widths[0] > 1, splits_most and separator != decimal

    if not split(","):
        raise ValueError(f"{path} is empty")
    separator = max(SEPARATORS, key=fits)
    (line, names), *rows = split(separator)
    filled, where = [name for name in names if name], f"{path}, line {line}"
    words = rows[0][1][0].split() if rows else []
    if len(names) < len(words) and _are_numbers(words):
        lacks = "there is no header, and " * _are_numbers(names[0].split())
        raise ValueError(
            f"{where}: {lacks}the columns are aligned with spaces;"
            " save it with a line of names, and commas, semicolons or tabs between the columns"
        )
    if _are_numbers(filled):
        raise ValueError(f"{where} has numbers where the columns' names should be; add a header")
    most = max((sum(map(bool, row)) for _, row in rows), default=0)
    lone_title = len(filled) == 1 < most and not _are_numbers(rows[0][1])
    if lone_title or len(filled) < most - 1:  # one column, an index, may go without a name
        raise ValueError(
            f"{where} names {len(filled)} of {most} columns;"
            " if it is a title, remove it, so that the header comes first"
        )
    if rows and len(rows[0][1]) > len(names):
        raise ValueError(
            f"{path}, line {rows[0][0]} has {len(rows[0][1])} cells, and the header {len(names)}"
        )
    return separator, line, names


def _are_numbers(cells: list[str]) -> bool:
    return all(_LOOKS_NUMERIC.fullmatch(cell) or cell in ("", "?", "NA") for cell in cells)


def _plain(name: str) -> str:
    return " ".join(name.casefold().split())
