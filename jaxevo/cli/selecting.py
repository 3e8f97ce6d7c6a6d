"""Which columns and rows of a sheet a fit uses, and why it leaves the others out."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxevo.cli.reading import Sheet

FEWEST_ROWS = 8


class Selection(NamedTuple):
    inputs: pd.DataFrame
    target: pd.Series  # floats to regress on, or text to classify
    classify: bool
    left_out: list[str]


def select(sheet: Sheet, target_name: str, task: str | None, ignore: list[str]) -> Selection:
    target_name, ignored = sheet.find(target_name), set(map(sheet.find, ignore))
    numbers = None if task == "classification" else sheet.numbers(target_name)
    if numbers is None and task == "regression":
        raise ValueError(f"{sheet.path}: {target_name!r} holds text, so it can only be classified")
    classify = numbers is None or (task is None and numbers.nunique() == 2)
    target = sheet.text(target_name) if numbers is None or classify else numbers
    if classify and numbers is not None:  # 1 and 1.0 are one class
        target = target.groupby(numbers).transform("first")

    inputs, left_out = {}, []
    for name in sheet.cells.columns.drop(target_name):
        column = None if name in ignored else sheet.numbers(name)
        if reason := "--ignore names it" if name in ignored else _reason_to_leave_out(name, column):
            left_out.append(f"column {name!r}: {reason}")
        else:
            inputs[name] = column
    if not inputs:
        raise ValueError("; ".join([f"{sheet.path} has no numeric input column", *left_out]))

    gaps = pd.DataFrame(inputs | {target_name: target}).isna()
    incomplete = gaps.any(axis=1)
    if incomplete.any():
        columns = ", ".join(f"{name!r} ({count})" for name, count in gaps.sum().items() if count)
        left_out.append(f"{lines_of(incomplete)}: missing cells in {columns}")
        tokens = sheet.cells[target_name][target.isna()].dropna().str.strip().unique()
        if classify and any(tokens):
            left_out[-1] += f"; if {max(tokens)!r} is a class, pass --missing ''"
    if (~incomplete).sum() < FEWEST_ROWS:
        raise ValueError(
            f"{sheet.path} has {(~incomplete).sum()} complete rows, and a fit needs {FEWEST_ROWS}"
            + "".join(f"; {note}" for note in left_out[-1:] if incomplete.any())
        )
    target = target[~incomplete].rename(target_name)
    return Selection(pd.DataFrame(inputs)[~incomplete], target, classify, left_out)


def _reason_to_leave_out(name: str, column: pd.Series | None) -> str | None:
    if column is None:
        return "it holds text or dates"
    if column.isna().mean() > 0.5:
        return f"{column.isna().sum():,} of its {len(column):,} cells are missing"
    unnamed = name.startswith("(column ") or name.casefold() in ("id", "index", "row", "#")
    if unnamed and (np.diff(column) == 1).all():
        return "it only numbers the rows"
    return None


def lines_of(mask: pd.Series) -> str:
    """For example "2 rows (lines 5, 273)"."""
    lines = mask.index[mask].tolist()
    shown = ", ".join(map(str, lines[:8])) + ", ..." * (len(lines) > 8)
    return f"1 row (line {shown})" if len(lines) == 1 else f"{len(lines):,} rows (lines {shown})"
