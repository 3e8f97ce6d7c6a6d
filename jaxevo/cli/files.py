"""The files that `run` and `fit` write."""

import argparse
import os
from pathlib import Path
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
    taken = {options.table.resolve(): "the table"} if options.table else {}
    for name in OUTPUTS:
        path = getattr(options, name)
        if path is None:
            continue
        if path.is_dir() or not os.access(path.parent, os.W_OK):
            raise ValueError(f"--{name} {path} is not a file in a folder that can be written")
        for other, owner in taken.items():
            if _are_one_file(path, other):
                raise ValueError(f"--{name} {path} would overwrite {owner}")
        taken[path.resolve()] = f"the file of --{name}"
    if options.plot:
        suffixes = [".png", ".svg", ".pdf"]
        if options.problem.startswith("double-pole"):
            suffixes.append(".gif")
        if options.plot.suffix.lower() not in suffixes:
            raise ValueError(f"--plot {options.plot} must end in {' or '.join(suffixes)}")
        plots()  # which fails now if matplotlib is missing


def _are_one_file(path: Path, other: Path) -> bool:
    """They may have different names, as hard links do, and need not exist yet."""
    if path.resolve() == other.resolve():
        return True
    return path.exists() and other.exists() and path.samefile(other)


def write(options: argparse.Namespace, model: Model, history: History) -> None:
    """The files of --save and --history, if they were asked for."""
    if options.save:
        model.save(options.save)
    if options.history:
        history.to_csv(options.history)


def plots() -> ModuleType:
    """Imported only for --plot, since it is optional."""
    from jaxevo import plots

    return plots
