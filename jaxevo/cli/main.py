"""The command's arguments, and what becomes of its errors."""

import argparse
import gc
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

import jax

from jaxevo import starting
from jaxevo.cli import files, running, table_options

BAD_INPUT = 2  # an exit status

Command = Callable[[argparse.Namespace], int]  # it returns the exit status


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"jaxevo: {' '.join(message.splitlines())}\n")


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command with these arguments, or else the process's. Returns its exit status."""
    parser = _parser()
    options = parser.parse_args(arguments)
    _set_up_jax()
    try:
        files.check(options)
        command = options.load()  # while imports are guarded against Ctrl-C
        starting.lift_guard()
        if arguments is None:  # the process is ours, and what it has imported will never be garbage
            gc.freeze()
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: print(f"jaxevo: {message}", file=sys.stderr)
            return command(options)
    except BrokenPipeError:  # as when piped to `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ValueError, OSError, MemoryError, ModuleNotFoundError) as error:
        parser.error(str(error))
    except KeyboardInterrupt:
        print(starting.NO_RESULT, file=sys.stderr)
        return starting.INTERRUPTED


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="jaxevo", description="Evolve neural networks and programs.")
    parser.set_defaults(table=None, problem="", **dict.fromkeys(files.OUTPUTS))  # where it has none
    commands = parser.add_subparsers(required=True)
    run = commands.add_parser("run", help="solve a built-in problem")
    run.set_defaults(load=lambda: running.run)
    run.add_argument("algorithm", choices=running.ALGORITHMS)
    run.add_argument("problem", help=", ".join(running.PROBLEMS))
    run.add_argument("--population", type=int)

    fit = commands.add_parser("fit", help="find a formula or a network for a column of a table")
    fit.set_defaults(load=_load_fit)
    table_options.add_to_fit(fit)

    predict = commands.add_parser("predict", help="print a saved model's predictions as CSV")
    predict.set_defaults(load=_load_predict)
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


def _load_fit() -> Command:
    """Imported on demand, so that `run` does not wait for pandas and scikit-learn."""
    from jaxevo.cli.fitting import fit

    return fit


def _load_predict() -> Command:
    from jaxevo.cli.predicting import predict

    return predict


def _set_up_jax() -> None:
    """For this process only: small CPU work stays on its thread, and compiled code is kept."""
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    if jax.config.values["jax_compilation_cache_dir"] is not None:  # the user has chosen one
        return
    if cache := _cache_folder():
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
