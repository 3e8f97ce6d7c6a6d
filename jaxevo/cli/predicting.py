"""`jaxevo predict`."""

import argparse
import csv
import sys
from typing import Any

import numpy as np
import pandas as pd

from jaxevo.cli.reading.grid import lines_of, plain
from jaxevo.cli.reading.sheet import Sheet, read
from jaxevo.core.model import Model
from jaxevo.data.labels import Level
from jaxevo.loading import load


def predict(options: argparse.Namespace) -> int:
    """Writes one line for each row of the table, which is empty where there is no prediction."""
    model = load(options.model)
    sheet = read(options, wanted=model.columns)
    for note in sheet.left_out:
        print(f"jaxevo: left out {note}", file=sys.stderr)
    x, unknown = _inputs(model, sheet)
    outputs = model(x)

    defined = np.isfinite(outputs).all(1)
    incomplete = x[model.used_columns].isna().any(axis=1).to_numpy()
    causes = unknown | {"missing cells": incomplete, "the model is undefined": ~defined}
    _explain_gaps(x.index, ~defined, causes)

    header = [model.labels.target or "prediction"]
    cells = outputs.astype(object)
    if model.labels.classes:
        classes = np.array([_inert(label) for label in model.labels.classes], object)
        cells = classes[model.likeliest(outputs)][:, None]
    elif model.outputs > 1:
        header = [f"y{n}" for n in range(model.outputs)]
    rows = pd.DataFrame(cells[defined], x.index[defined], dtype=object)
    rows = rows.reindex(x.index.union(sheet.other_lines), fill_value="")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(_inert, header))
    writer.writerows(rows.to_numpy().tolist())
    return 0


def _explain_gaps(lines: pd.Index, failed: np.ndarray, causes: dict[str, np.ndarray]) -> None:
    """Each row that has no prediction is reported once, under the first cause that it has."""
    for cause, rows in causes.items():
        if own := list(lines[failed & rows]):
            print(f"jaxevo: no prediction for {lines_of(own)}: {cause}", file=sys.stderr)
        failed = failed & ~rows


def _inputs(model: Model, sheet: Sheet) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """All the model's columns, with NaN in those it does not use; and the unknown categories."""
    columns: dict[str, Any] = {}
    unknown = {}
    used = set(model.used_columns)
    for name, levels in zip(model.columns, model.labels.levels(model.inputs), strict=True):
        if name not in used:
            columns[name] = np.nan
        elif not levels:
            columns[name] = sheet.numbers(sheet.find(name), required=True)
        else:
            columns[name], strangers = _categories(sheet, sheet.find(name), levels)
            if strangers.any():
                first = sheet.text(sheet.find(name))[strangers].iloc[0]
                reason = f"{name!r} has a category that the model was not fitted on, as {first!r}"
                unknown[reason] = strangers
    return pd.DataFrame(columns, sheet.cells.index), unknown


def _categories(sheet: Sheet, name: str, levels: tuple[Level, ...]) -> tuple[pd.Series, np.ndarray]:
    """Each cell's level, in any spelling that tells which it is; and the cells that have none."""
    spellings = [plain(str(level)) for level in levels]

    def level_of(cell: str) -> Level | None:
        if cell in levels:
            return cell
        if spellings.count(plain(cell)) == 1:
            return levels[spellings.index(plain(cell))]
        number = pd.to_numeric(cell, errors="coerce")  # 2.0 for the level 2
        return levels[levels.index(number)] if number in levels else None

    cells = sheet.cells[name].fillna("")  # a level may be a word, such as NA, that means missing
    codes, written = pd.factorize(cells)
    meant = np.array([level_of(cell) for cell in written], object)
    found = pd.Series(meant[codes], cells.index, dtype=object)
    return found, (found.isna() & sheet.text(name).notna()).to_numpy()


def _inert(label: object) -> object:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe precedes it."""
    risky = isinstance(label, str) and label.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{label}" if risky and pd.isna(pd.to_numeric(label, errors="coerce")) else label
