"""`jaxevo run`."""

import argparse
import functools
import json
import sys
from collections.abc import Callable

from jaxevo import problems
from jaxevo.algorithms.gp import GP
from jaxevo.algorithms.learning_gp.algorithm import LearningGP
from jaxevo.algorithms.neat import NEAT
from jaxevo.algorithms.nndt.algorithm import NNDT
from jaxevo.cli import files
from jaxevo.core.algorithm import Algorithm
from jaxevo.driver.evolve import evolve
from jaxevo.driver.result import Result
from jaxevo.starting import INTERRUPTED

ALGORITHMS: dict[str, Callable[..., Algorithm]] = {
    "nndt": NNDT,
    "nndt-recurrent": functools.partial(NNDT, recurrent=True),
    "nndt-paper": NNDT.paper,
    "neat": NEAT,
    "gp": GP,
    "learning-gp": LearningGP,
    "learning-gp-paper": LearningGP.paper,
}
PROBLEMS: dict[str, Callable[..., problems.Problem]] = {
    "xor": problems.XOR,
    "parity-N": problems.Parity,
    "multiplexer-N": problems.Multiplexer,
    "double-pole": problems.DoublePole,
    "double-pole-no-velocities": functools.partial(problems.DoublePole, velocities=False),
}


def run(options: argparse.Namespace) -> int:
    """Evolves, reports and saves. Returns the command's status."""
    settings = {} if options.population is None else {"population": options.population}
    try:
        result = evolve(
            ALGORITHMS[options.algorithm](**settings),
            _problem(options.problem),
            seed=options.seed,
            generations=options.generations,
            seconds=options.seconds,
            checkpoint=options.checkpoint,
            progress=sys.stderr.isatty(),
        )
    except Exception as error:
        if best_so_far := getattr(error, "best_so_far", None):
            rescued = best_so_far()
            files.write(options, rescued.best, rescued.history)
        raise
    try:
        print(_as_json(result) if options.json else result)
    finally:  # a closed pipe must not cost the files
        files.write(options, result.best, result.history)
        if options.plot and options.plot.suffix.lower() == ".gif":
            files.plots().double_pole(result.best).save(options.plot, "pillow")
        elif options.plot:
            files.plots().overview(result).savefig(options.plot)
    return INTERRUPTED if result.reason == "interrupted" else 0


def _problem(name: str) -> problems.Problem:
    family, _, size = name.rpartition("-")
    if size.isdecimal() and f"{family}-N" in PROBLEMS:
        return PROBLEMS[f"{family}-N"](int(size))
    if name in PROBLEMS and size != "N":
        return PROBLEMS[name]()
    raise ValueError(f"unknown problem {name!r}; use {', '.join(PROBLEMS)}, where N is a number")


def _as_json(result: Result) -> str:
    fields = "solved", "reason", "evaluations", "generations", "fitness", "seconds", "device"
    summary = {field: getattr(result, field) for field in fields}
    return json.dumps(summary | {"python": result.best.to_python()})
