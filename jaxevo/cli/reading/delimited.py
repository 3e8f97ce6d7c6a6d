"""Delimited text. Beautiful Soup's decoder finds its encoding, and CleverCSV its separator."""

import collections
import csv
import io
import itertools
import logging
import re
from collections.abc import Iterable, Iterator

import clevercsv
import numpy as np
from bs4.dammit import UnicodeDammit

from jaxevo.cli.reading import numerals
from jaxevo.cli.reading.grid import Grid, columns_of
from jaxevo.cli.table_options import SEPARATORS

# Tried in turn, after a byte-order mark. A table has too few words for a statistical guess.
_ENCODINGS = ["utf-8", "windows-1252"]
_NOT_TABLES = {
    "is not text, a workbook or Parquet": re.compile(r"[\x01-\x08]|\0{8}[^\0]"),
    "is JSON, HTML or XML; save the table as CSV": re.compile(
        r'\A\s*(\[?\s*\{\s*"|<(\?xml|!doctype|html|table))', re.IGNORECASE
    ),
}
_WIDE_GAP = re.compile(r"\s\s+|\t")
_LINES_TO_SNIFF = 100
_LETTERS_TO_SNIFF = 2000  # of each line
_LETTERS_TO_RECOGNISE = 1000  # at the start, which show that a file is no table

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # the hint below says it better


def read(data: bytes, encoding: str | None, separator: str | None, decimal: str | None) -> Grid:
    """The cells of a file's bytes. An option that the user has not given is None, and is found."""
    if not data:
        raise ValueError("is empty")
    lines, hint = _lines(data, encoding)
    first = list(itertools.islice(lines, _LINES_TO_SNIFF))
    separator = SEPARATORS[separator] if separator else _separator(first, decimal)
    lines = itertools.chain(first, lines)
    delimiter = separator
    if separator == " ":
        # Where the columns are two or more spaces apart, a cell may be New York.
        delimiter = max(" \t", key=lambda mark: _regularity(_closed_up(first, mark), mark))
        lines = _closed_up(lines, delimiter)
    starts: list[int] = []
    cells = columns_of(_rows(lines, delimiter, starts))
    return Grid(cells.set_axis(np.array(starts, int)), separator, hint=hint)


def _lines(data: bytes, encoding: str | None) -> tuple[Iterator[str], str | None]:
    """The decoded lines, and a hint if their encoding is a guess."""
    hint = None
    if encoding is None:
        decoded = UnicodeDammit(data, user_encodings=_ENCODINGS)
        text = decoded.unicode_markup or ""
        if not (decoded.original_encoding or "utf").startswith("utf"):
            hint = (
                f"the file was read as {decoded.original_encoding};"
                " if its words look wrong, pass --encoding"
            )
    else:
        try:
            text = data.decode(encoding).removeprefix("\ufeff")
        except (UnicodeError, LookupError) as error:
            raise ValueError(f"cannot be read with --encoding {encoding}: {error}") from None
    for fault, signs in _NOT_TABLES.items():
        if signs.search(text[:_LETTERS_TO_RECOGNISE]):
            raise ValueError(fault)
    compact = text.replace("\0", "").encode()  # a StringIO would take four bytes a letter
    return io.TextIOWrapper(io.BytesIO(compact), "utf-8"), hint


def _separator(lines: list[str], decimal: str | None) -> str:
    """Of the marks that occur in the later lines, the one that CleverCSV finds likeliest."""
    lines = [line.strip(" \n")[:_LETTERS_TO_SNIFF] for line in lines if line.strip()]
    rows = "".join(lines[len(lines) // 2 :])
    choices = [mark for mark in SEPARATORS.values() if mark in rows]  # not only in a name
    if decimal == "," and '"' not in rows:  # it cannot be both, unless numbers are quoted
        choices = [mark for mark in choices if mark != ","]
    if not choices:  # a single column
        return "\t"
    dialect = clevercsv.Detector().detect("\n".join(lines), delimiters=choices)
    if dialect is None:
        raise ValueError("does not show what separates its columns; pass --separator")
    return dialect.delimiter or "\t"


def _closed_up(lines: Iterable[str], delimiter: str) -> Iterator[str]:
    """With one delimiter in place of each wide gap."""
    return (_WIDE_GAP.sub(delimiter, line.strip()) + "\n" for line in lines)


def _regularity(lines: Iterable[str], delimiter: str) -> int:
    """How many of the lines have one and the same number of cells, which is more than one."""
    rows = (next(csv.reader([line[:_LETTERS_TO_SNIFF]], delimiter=delimiter)) for line in lines)
    widths = collections.Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.values(), default=0)


def _rows(lines: Iterable[str], separator: str, starts: list[int]) -> Iterator[list[str]]:
    """Each row's cells. The line that it starts on is appended to `starts`."""
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    unclosed = "line {}: a quotation mark there is not closed, and would swallow the rows below"
    try:
        for row in rows:
            if rows.line_num > line and _holds_rows(row, separator):
                raise ValueError(unclosed.format(line))
            starts.append(line)
            yield row
            line = rows.line_num + 1
    except csv.Error:  # a cell has grown beyond the module's limit
        raise ValueError(unclosed.format(line)) from None


def _holds_rows(row: list[str], separator: str) -> bool:
    """Whether two lines of one row have numbers in the same places, as whole rows do."""
    lines = [line.split(separator) for line in separator.join(row).splitlines()]
    shapes = [tuple(map(numerals.is_like_a_number, cells)) for cells in lines]
    width = len(shapes[0])  # of the line that opens the quotation, which is a whole row if stray
    if width < len(row):
        return False
    like_rows = [shape for shape in shapes if any(shape) and len(shape) == width]
    return len(set(like_rows)) < len(like_rows)
