"""Reads tables as people save them. What it cannot read for certain, it refuses with the cause."""

import argparse
import dataclasses
import functools
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from jaxevo.cli.reading import formats, layout, numerals
from jaxevo.cli.reading.grid import Grid, lines_of, plain, without

_MOST_NAMES_SHOWN = 30


@dataclasses.dataclass(frozen=True)
class Sheet:
    """A table's rows of data under their names. A column is read as numbers only on request."""

    name: str  # of the file, for messages
    cells: pd.DataFrame  # the text of the data, indexed by the line in the file
    separator: str | None
    decimal: str | None  # as the user gave it
    missing: tuple[str, ...]  # what stands for a missing value, besides an empty cell
    other_lines: list[int]  # below the header, and neither empty nor data
    left_out: list[str]  # a note on each part of the file that is not used
    hints: list[str]  # about the guesses that reading took

    def find(self, name: str) -> str:
        """The column of that name. Letter case matters only where it alone tells two apart."""
        names = list(self.cells.columns)
        matches = [name] if name in names else [n for n in names if plain(n) == plain(name)]
        if len(matches) != 1:
            shown = ", ".join(map(repr, (matches or names)[:_MOST_NAMES_SHOWN]))
            problem = "has several columns like" if matches else "has no column"
            hints = "".join(f"; {hint}" for hint in self.hints)
            raise ValueError(f"{self.name} {problem} {name!r}; it has {shown}{hints}")
        return matches[0]

    def text(self, name: str) -> pd.Series:
        """The column as it is written, with NA for missing cells."""
        return without(self.cells[name], self.missing)

    def numbers(self, name: str, required: bool = False) -> pd.Series | None:
        """The column as floats, with NaN for missing cells; None for text, unless `required`."""
        text = self.text(name).dropna()
        if all(cell.lower() in ("true", "false") for cell in text):
            return (text.str.lower() == "true").astype(float).reindex(self.cells.index)
        if not (required or numerals.are_quantities(text)):
            return None
        mark = self.decimal or numerals.proven_mark(text) or self._likely_mark(name, text)
        values = numerals.values(text, mark)
        if not np.isfinite(values).all():
            line = np.isfinite(values).idxmin()
            fault = "infinite" if np.isinf(values[line]) else _fault(text[line], mark)
            raise ValueError(f"{self.name}, line {line}: {name!r} is {fault}")
        return values.reindex(self.cells.index)

    def _likely_mark(self, name: str, text: pd.Series) -> str:
        """For a column in which each point or comma has three digits after it."""
        marked = numerals.marked(text)
        if marked.empty:
            return "."
        cell = marked.iloc[0]
        sign = "." if "." in cell else ","
        other = numerals.OTHER_MARK[sign]
        if sign == "." and self.separator is None:  # a real number, unless some are kept as text
            is_certain = other not in self._proven_marks
        elif self._proven_marks == {other}:
            return other
        else:
            is_usual = sign in self._proven_marks or (sign == "." and self.separator != ";")
            is_certain = is_usual and not numerals.has_hundreds(text)
        if is_certain:
            return sign
        raise ValueError(
            f"{self.name}, line {marked.index[0]}: {name!r} is {cell!r}, which is ambiguous;"
            f" pass --decimal {other} if it means {cell.replace(sign, '')},"
            f" or --decimal {sign} if that {'point' if sign == '.' else 'comma'} starts a fraction"
        )

    @functools.cached_property
    def _proven_marks(self) -> set[str]:
        columns = map(self.text, self.cells)
        marks = {numerals.proven_mark(text) for text in columns if numerals.are_quantities(text)}
        return {mark for mark in marks if mark}


def read(options: argparse.Namespace, wanted: Sequence[str]) -> Sheet:
    """The table that the command names. `wanted` columns tell which sheet and line it starts on."""
    name = "standard input" if str(options.table) == "-" else str(options.table)
    try:
        grids = formats.grids(options.table, options.encoding, options.separator, options.decimal)
        grid, left_out = _choose(grids, options.sheet, wanted)
        cells, above, not_data = layout.find(grid, wanted, options.missing)
    except ValueError as error:
        joint = ", " if str(error).startswith("line") else " "
        raise ValueError(f"{name}{joint}{error}") from None
    other_lines = [line for lines in not_data.values() for line in lines]
    reasons = {"above the header": above} | not_data
    left_out += [f"{lines_of(lines)}: {reason}" for reason, lines in reasons.items() if lines]
    return Sheet(
        name=name,
        cells=cells,
        separator=grid.separator,
        decimal=options.decimal,
        missing=tuple(options.missing),
        other_lines=other_lines,
        left_out=left_out,
        hints=[grid.hint] if grid.hint else [],
    )


def _choose(grids: list[Grid], sheet: str | None, wanted: Sequence[str]) -> tuple[Grid, list[str]]:
    """The sheet to read, and a note on each of the others."""
    filled = [grid for grid in grids if not grid.filled.empty]
    if not filled:
        raise ValueError("is empty")
    if sheet is not None:
        named = [grid for grid in filled if grid.sheet and plain(grid.sheet) == plain(sheet)]
        if not named:
            sheets = ", ".join(repr(grid.sheet) for grid in filled if grid.sheet) or "none"
            raise ValueError(f"has no sheet {sheet!r}; it has {sheets}")
        return named[0], []
    if len(filled) == 1:
        return filled[0], []
    chosen = max(filled, key=lambda grid: layout.likeness(grid, wanted))
    note = f"only {chosen.sheet!r} is read; --sheet chooses another"
    return chosen, [f"sheet {grid.sheet!r}: {note}" for grid in filled if grid is not chosen]


def _fault(cell: str, mark: str) -> str:
    """What a cell that is not a number holds, and the likeliest remedy."""
    if not re.search(r"[\d\s]", cell):
        advice = "correct it, or if it marks a missing value, name it in --missing"
    elif numerals.OTHER_MARK[mark] in cell and numerals.is_like_a_number(cell):
        advice = f"the decimal mark is taken to be {mark!r}, so correct it, or pass --decimal"
    elif "  " in cell:
        advice = "if spaces align the columns, pass --separator space"
    elif numerals.has_trimmings(cell):
        advice = "save numbers without units or other signs, or use --ignore or --category"
    else:
        advice = "correct it, or empty the cell; for a column of categories, use --category"
    return f"{cell!r}, not a plain number; {advice}"
