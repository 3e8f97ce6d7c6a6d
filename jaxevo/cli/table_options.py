"""The options of `fit` and `predict`."""

import argparse
from pathlib import Path

from jaxevo.tables import losses

SEPARATORS = {",": ",", ";": ";", "|": "|", "tab": "\t", "space": " "}


def add_to_fit(fit: argparse.ArgumentParser) -> None:
    """The options that say what to fit, and how to judge it."""
    fit.add_argument("table", type=Path, help="CSV, a workbook or Parquet; - for standard input")
    fit.add_argument("--target", required=True, metavar="COLUMN", help="the column to predict")
    for name, purpose in {
        "--ignore": "not an input",
        "--keep": "an input, though it looks like an identifier",
        "--category": "categories as they are written, even if they are numbers",
    }.items():
        fit.add_argument(name, action="append", default=[], metavar="COLUMN", help=purpose)
    fit.add_argument(
        "--model",
        choices=["formula", "gp", "network"],
        help="default: formula, or that of the checkpoint",
    )
    fit.add_argument("--max-size", type=int, help="the largest model (default: 100 for a formula)")
    fit.add_argument(
        "--task",
        choices=list(losses.DEFAULTS),
        help="default: classification if the target is text or has two values",
    )
    defaults = ", and ".join(f"{loss} for a {task}" for task, loss in losses.DEFAULTS.items())
    fit.add_argument("--loss", choices=list(losses.LOSSES), help=f"default: {defaults}")
    held_out = fit.add_mutually_exclusive_group()
    held_out.add_argument(
        "--split",
        choices=["random", "stretches", "last"],
        help="which rows to hold out (default: random, unless neighbouring rows are alike)",
    )
    held_out.add_argument("--all-rows", action="store_true", help="hold nothing out")


def add_for_reading(command: argparse.ArgumentParser) -> None:
    """The options that say how a file is written."""
    command.add_argument("--sheet", metavar="NAME", help="of a workbook")
    command.add_argument("--encoding", help="default: UTF-8, UTF-16 or Windows-1252")
    command.add_argument("--separator", choices=SEPARATORS, help="default: found from the file")
    command.add_argument("--decimal", choices=[".", ","], help="default: found from the file")
    command.add_argument(
        "--missing",
        type=str.split,
        default="NA N/A n/a NaN nan NULL null #N/A ?",
        metavar="WORDS",
        help="what marks a missing value, besides an empty cell (default: %(default)r)",
    )
