"""A file's cells as text, before anything is known of what they mean."""

import dataclasses
import functools
import itertools
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

TEXT = pd.StringDtype("pyarrow")
_ROW = pa.large_list(pa.large_string())
_ROWS_AT_ONCE = 200  # as Python's lists; any more keep its garbage collector busy
_MOST_LINES_SHOWN = 8


@dataclasses.dataclass(frozen=True)
class Grid:
    """One sheet of a workbook, or all of any other file."""

    # Indexed by the line in the file. An empty cell is "", and one beyond its line's end is NA.
    cells: pd.DataFrame
    separator: str | None = None  # None in a file that keeps numbers as numbers
    sheet: str | None = None  # of a workbook
    hint: str | None = None  # about a guess that reading took

    @functools.cached_property
    def filled(self) -> pd.DataFrame:
        """The rows in which anything is written."""
        written = are_written(self.cells)
        return self.cells if written.all() else self.cells[written]


def are_written(cells: pd.DataFrame) -> np.ndarray:
    """For each row, whether any of its cells holds anything."""
    written = np.zeros(len(cells), bool)
    for _, column in cells.items():
        written |= (column != "").to_numpy(bool, na_value=False)
        if written.all():
            break
    return written


def without(cells: pd.Series, missing: Sequence[str]) -> pd.Series:
    """A column with NA for its empty cells, and for those that hold one of the `missing` words."""
    absent = pc.is_in(pa.array(cells), pa.array(["", *missing]))
    return cells.mask(np.asarray(absent)) if pc.any(absent).as_py() else cells


def columns_of(rows: Iterable[list[str]]) -> pd.DataFrame:
    """Rows of any lengths, without the spaces around each cell."""
    rows = iter(rows)
    batches = iter(lambda: list(itertools.islice(rows, _ROWS_AT_ONCE)), [])
    table = pa.chunked_array([pa.array(batch, _ROW) for batch in batches], _ROW).combine_chunks()
    starts = table.offsets.to_numpy()[:-1]
    widths = table.value_lengths().to_numpy()

    def column(n: int) -> pd.Series:
        cells = table.values.take(pa.array(starts + n, mask=widths <= n))
        return pd.Series(pd.arrays.ArrowStringArray(pc.utf8_trim_whitespace(cells)))

    return pd.DataFrame({n: column(n) for n in range(widths.max(initial=0))}, range(len(table)))


def plain(name: str) -> str:
    """Without the differences that people do not mean: of case, spacing and Unicode's forms."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def lines_of(lines: Sequence[int]) -> str:
    """For example "2 rows (lines 5, 273)"."""
    shown = ", ".join(map(str, lines[:_MOST_LINES_SHOWN]))
    if len(lines) > _MOST_LINES_SHOWN:
        shown += ", ..."
    return f"1 row (line {shown})" if len(lines) == 1 else f"{len(lines):,} rows (lines {shown})"
