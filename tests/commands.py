"""Runs `jaxevo fit` and `jaxevo predict` in this process, on a table in a scratch folder."""

import contextlib
import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from jaxevo.cli import main as cli
from jaxevo.cli.preparing import selecting
from jaxevo.cli.reading.sheet import read

_INPUTS = np.random.default_rng(0).uniform(1, 9, (40, 2)).round(2)
ROWS = [(f"{a:.2f}", f"{b:.2f}", f"{2 * a * b + 1:.4f}") for a, b in _INPUTS]
LINES = ["mass,speed,Push", *map(",".join, ROWS)]
CLEAN = "\n".join(LINES) + "\n"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    """A module that imports this has it for every test."""
    monkeypatch.setattr(cli, "_set_up_jax", lambda: None)
    monkeypatch.chdir(tmp_path)


def write(table):
    """Text, bytes or a frame, as t.csv."""
    table = table.to_csv(index=False) if isinstance(table, pd.DataFrame) else table
    Path("t.csv").write_bytes(table if isinstance(table, bytes) else table.encode())


def command(table, *arguments):
    """The status, standard output and standard error."""
    write(table)
    with (
        contextlib.redirect_stdout(io.StringIO()) as out,
        contextlib.redirect_stderr(io.StringIO()) as err,
    ):
        try:
            status = cli.main(arguments)
        except SystemExit as stop:
            status = stop.code
    return status, out.getvalue(), err.getvalue()


def fit(table, *options, target="Push"):
    """The summary, or the error."""
    arguments = "fit", "t.csv", "--target", target, "--generations", "30", "--json", *options
    status, out, err = command(table, *arguments)
    return json.loads(out) if status == 0 else err


def selected(table, *options, target="Push"):
    """What a fit would be given."""
    write(table)
    parsed = cli._parser().parse_args(["fit", "t.csv", "--target", target, *options])
    return selecting.select(read(parsed, [target]), parsed)


def with_column(name, cells):
    return "\n".join(f"{cell},{line}" for cell, line in zip([name, *cells], LINES, strict=True))


def workbook(merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
        for cells in merged:
            sheet.merge_cells(cells)
    book.save(file := io.BytesIO())
    return file.getvalue()
