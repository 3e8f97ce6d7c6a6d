"""The command's arguments, and `jaxevo run`."""

import argparse
import functools
import importlib
import json
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import NoReturn

import jax

from jaxevo import problems, starting
from jaxevo.algorithms.gp import GP
from jaxevo.algorithms.learning_gp.algorithm import LearningGP
from jaxevo.algorithms.neat import NEAT
from jaxevo.algorithms.nndt.algorithm import NNDT
from jaxevo.cli import BAD_INPUT, files, table_options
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


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"jaxevo: {' '.join(message.splitlines())}\n")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    _set_up_jax()
    try:
        files.check(options)
        if hasattr(options, "target"):
            importlib.import_module("jaxevo.estimators.supervised")  # while imports are guarded
        starting.lift_guard()
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"jaxevo: {message}", file=sys.stderr)
            return options.command(options)
    except BrokenPipeError:  # as when piped to `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ValueError, OSError, MemoryError, ModuleNotFoundError) as error:
        parser.error(str(error))
    except KeyboardInterrupt:
        print(starting.NO_RESULT, file=sys.stderr)
        return INTERRUPTED


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="jaxevo", description="Evolve neural networks and programs.")
    commands = parser.add_subparsers(required=True)
    run = commands.add_parser("run", help="solve a built-in problem")
    run.set_defaults(command=_run)
    run.add_argument("algorithm", choices=ALGORITHMS)
    run.add_argument("problem", help=", ".join(PROBLEMS))
    run.add_argument("--population", type=int)

    fit = commands.add_parser("fit", help="find a formula or a network for a column of a table")
    fit.set_defaults(command=lambda options: _module("fitting").fit(options))
    table_options.add_to_fit(fit)

    predict = commands.add_parser("predict", help="print a saved model's predictions as CSV")
    predict.set_defaults(command=lambda options: _module("predicting").predict(options))
    predict.add_argument("model", type=Path)
    predict.add_argument("table", type=Path, help="its columns are matched by name")

    for command in (run, fit):
        command.add_argument("--seed", type=int, default=0)
        command.add_argument("--generations", type=int, help="the most to run")
        command.add_argument("--seconds", type=float, help="the most to take")
        for name, purpose in files.OUTPUTS.items():
            command.add_argument(f"--{name}", type=Path, metavar="FILE", help=purpose)
        command.add_argument("--json", action="store_true", help="print one JSON object")
    for command in (fit, predict):
        table_options.add_for_reading(command)
    return parser


def _module(name: str) -> ModuleType:
    """Imported on demand, so that `run` does not wait for pandas."""
    return importlib.import_module(f"jaxevo.cli.{name}")


def _set_up_jax() -> None:
    """For this process only: small CPU work stays on its thread, and compiled code is kept."""
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    if jax.config.values["jax_compilation_cache_dir"] is None and (cache := _cache_folder()):
        jax.config.update("jax_compilation_cache_dir", str(cache))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def _cache_folder() -> Path | None:
    """None where the user has no home, or none that can be written."""
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jaxevo"
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return None
    return folder if os.access(folder, os.W_OK) else None


def _problem(name: str) -> problems.Problem:
    family, _, size = name.rpartition("-")
    if size.isdecimal() and f"{family}-N" in PROBLEMS:
        return PROBLEMS[f"{family}-N"](int(size))
    if name in PROBLEMS and size != "N":
        return PROBLEMS[name]()
    raise ValueError(f"unknown problem {name!r}; use {', '.join(PROBLEMS)}, where N is a number")


def _run(options: argparse.Namespace) -> int:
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


def _as_json(result: Result) -> str:
    fields = "solved", "reason", "evaluations", "generations", "fitness", "seconds", "device"
    summary = {field: getattr(result, field) for field in fields}
    return json.dumps(summary | {"python": result.best.to_python()})
