"""A file's cells as text, before anything is known of what they mean."""

import dataclasses
import functools
import itertools
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

TEXT = pd.StringDtype("pyarrow")


@dataclasses.dataclass(frozen=True)
class Grid:
    # Indexed by the line in the file. An empty cell is "", and one beyond its line's end is NA.
    cells: pd.DataFrame
    separator: str | None = None  # None in a file that keeps numbers as numbers
    sheet: str | None = None  # of a workbook
    hint: str | None = None  # about a guess that reading took

    @functools.cached_property
    def filled(self) -> pd.DataFrame:
        """The rows in which anything is written."""
        return self.cells[are_written(self.cells).any(axis=1)]


def are_written(cells: pd.DataFrame) -> np.ndarray:
    return (cells != "").to_numpy(bool, na_value=False)


def cells_of(rows: Sequence[Sequence[str]], lines: Sequence[int]) -> pd.DataFrame:
    columns = (pd.Series(column, dtype=TEXT).str.strip() for column in itertools.zip_longest(*rows))
    return pd.DataFrame(dict(enumerate(columns)), pd.RangeIndex(len(rows))).set_axis(list(lines))


def plain(name: str) -> str:
    """Without the differences that people do not mean: of case, spacing and Unicode's forms."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def lines_of(lines: Sequence[int]) -> str:
    """For example "2 rows (lines 5, 273)"."""
    shown = ", ".join(map(str, lines[:8])) + ", ..." * (len(lines) > 8)
    return f"1 row (line {shown})" if len(lines) == 1 else f"{len(lines):,} rows (lines {shown})"
