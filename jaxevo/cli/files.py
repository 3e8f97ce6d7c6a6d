"""The files that `run` and `fit` write."""

import argparse
import os
from types import ModuleType

from jaxevo.core.model import Model
from jaxevo.driver.result import History

OUTPUTS = {
    "save": "save the model as JSON",
    "history": "save each generation's figures as CSV",
    "plot": "draw the run as .png, .svg or .pdf, or the double pole as .gif",
    "checkpoint": "save the run there as it goes, or resume it from there",
}


def check(options: argparse.Namespace) -> None:
    """Before the run, so that a slip of the keyboard costs neither its result nor another file."""
    table = getattr(options, "table", None)
    taken = {table.resolve(): "the table"} if table else {}
    for name in OUTPUTS:
        if (path := getattr(options, name, None)) is None:
            continue
        if path.is_dir() or not os.access(path.parent, os.W_OK):
            raise ValueError(f"--{name} {path} is not a file in a folder that can be written")
        for other, owner in taken.items():
            if path.resolve() == other or (
                path.exists() and other.exists() and path.samefile(other)
            ):
                raise ValueError(f"--{name} {path} would overwrite {owner}")
        taken[path.resolve()] = f"the file of --{name}"
    if plot := getattr(options, "plot", None):
        is_pole = getattr(options, "problem", "").startswith("double-pole")
        if plot.suffix.lower() not in (suffixes := [".png", ".svg", ".pdf", *[".gif"] * is_pole]):
            raise ValueError(f"--plot {plot} must end in {' or '.join(suffixes)}")
        plots()


def write(options: argparse.Namespace, model: Model, history: History) -> None:
    if options.save:
        model.save(options.save)
    if options.history:
        history.to_csv(options.history)


def plots() -> ModuleType:
    """Imported only for --plot, since it is optional."""
    from jaxevo import plots

    return plots
