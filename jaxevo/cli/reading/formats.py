"""Opens a file or a pipe, and hands it to the library for its family."""

import io
import sys
import zipfile
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import python_calamine as calamine
from xopen import xopen

from jaxevo.cli.reading import delimited
from jaxevo.cli.reading.grid import TEXT, Grid, columns_of

MAX_BYTES = 2 * 10**9  # once decompressed
_BYTES_AT_ONCE = 2**20
# How such files begin:
_PARQUET = b"PAR1"
_ZIP = b"PK\x03\x04"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_IN_A_WORKBOOK = {"[Content_Types].xml", "content.xml"}


def grids(
    path: Path, encoding: str | None, separator: str | None, decimal: str | None
) -> list[Grid]:
    """One for each sheet. The content tells the family, since a pipe has no suffix."""
    with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
        data = _unpacked(file)
    try:
        if data.startswith(_PARQUET):
            return [_parquet(data, decimal or ".")]
        if data.startswith((_ZIP, _OLD_EXCEL)):
            return _workbook(data, decimal or ".")
    except (pa.ArrowException, calamine.CalamineError) as error:
        raise ValueError(f"is damaged or locked, or is not a table ({error})") from None
    return [delimited.read(data, encoding, separator, decimal)]


def _unpacked(file: IO[bytes]) -> bytes:
    stored = io.BytesIO(_limited(file))  # a pipe cannot go back after its first bytes are seen
    try:
        with xopen(stored, "rb", threads=0) as unpacked:
            data = _limited(unpacked)
        return _unzipped(data) if data.startswith(_ZIP) else data
    except (ValueError, MemoryError):
        raise
    except Exception as error:  # each decompressor has errors of its own
        raise ValueError(f"is compressed, and is damaged or locked ({error})") from None


def _unzipped(data: bytes) -> bytes:
    """The one file in an archive. A workbook is an archive too, and stays as it is."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
        names = [name for name in names if not name.endswith("/")]
        if _IN_A_WORKBOOK.intersection(names):
            return data
        if len(names) != 1:
            raise ValueError(f"is an archive of {len(names)} files; unpack the one with the table")
        with archive.open(names[0]) as file:
            return _limited(file)


def _limited(file: IO[bytes]) -> bytes:
    data = io.BytesIO()
    while block := file.read(_BYTES_AT_ONCE):
        data.write(block)
        if data.tell() > MAX_BYTES:
            raise ValueError(f"holds more than {MAX_BYTES / 1e9:g} GB, which is the limit")
    return data.getvalue()


def _workbook(data: bytes, decimal: str) -> list[Grid]:
    def text(cell: Any) -> str:
        if isinstance(cell, float):
            return repr(cell).removesuffix(".0").replace(".", decimal)
        return str(cell)

    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    found = []
    for sheet in book.sheets_metadata:
        is_visible = sheet.visible == calamine.SheetVisibleEnum.Visible
        if is_visible and sheet.typ == calamine.SheetTypeEnum.WorkSheet:
            cells = columns_of(list(map(text, row)) for row in _rows(book, sheet.name))
            found.append(Grid(cells.set_axis(cells.index + 1), sheet=sheet.name))
    return found


def _rows(book: calamine.CalamineWorkbook, name: str) -> list[list[Any]]:
    """A cell that is merged down several rows belongs to each of them."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except calamine.MergedCellsNotSupported:  # in an .ods file
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        return sheet.to_python(skip_empty_area=False)
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _parquet(data: bytes, decimal: str) -> Grid:
    """The names are line 0, so that a row's line is its number."""

    def text(name: str, column: Any) -> pd.Series:
        kind = column.type
        if pa.types.is_nested(kind) or pa.types.is_duration(kind) or "binary" in str(kind):
            cells = pd.Series(column.to_pandas().map(str, na_action="ignore"), dtype=TEXT)
        else:
            cells = pd.Series(column.cast(pa.large_string()), dtype=TEXT)
        if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            cells = cells.mask(cells == "nan").str.replace(".", decimal)
        whole = pd.concat([pd.Series([name], dtype=TEXT), cells], ignore_index=True)
        return whole.fillna("").str.strip()

    table = pyarrow.parquet.ParquetFile(pa.BufferReader(data)).read()
    columns = map(text, table.column_names, table.columns)
    return Grid(pd.DataFrame(dict(enumerate(columns))))
