"""Telling whether a checkpoint comes from the same search."""

import zlib
from typing import Any

import jax
import llvmlite.binding
import numpy as np

from jaxevo.core.algorithm import Algorithm
from jaxevo.core.functions import NamedFunction
from jaxevo.core.problem import Problem
from jaxevo.core.task import Task
from jaxevo.driver.checkpoints.settings import is_same, plain_defaults, plain_settings, text_of
from jaxevo.problems.noisy import Noisy

_CHECKED_VALUES = 16
_PROBED = 8  # models whose scores tell one problem from another


def identify(algorithm: Algorithm, task: Task, seed: Any, problem: Problem | None) -> dict:
    """As JSON values. Without a problem, the search is by ask and tell."""
    fingerprint = problem.fingerprint if isinstance(problem, Noisy) else None
    return {
        "parts": _parts(algorithm, task, seed, problem),
        "settings": plain_settings(algorithm),
        "defaults": plain_defaults(algorithm),
        "probe": problem and _probe(algorithm, problem),
        "code": fingerprint and fingerprint.digest,
        "processor": llvmlite.binding.get_host_cpu_name(),
    }


def are_comparable(saved: dict[str, Any], present: dict[str, Any]) -> bool:
    """Whether an unchanged problem would repeat its scores, down to their rounding."""
    if saved["probe"] is None or present["probe"] is None:
        return False
    same_processor = saved.get("processor", present["processor"]) == present["processor"]
    return same_processor and saved["probe"]["machine"] == present["probe"]["machine"]


def difference(saved: dict[str, Any], present: dict[str, Any]) -> str | None:
    """Why the file is not from this search, if it is not."""
    # What is newer than the file cannot be compared, but a setting was then at its default.
    comparisons = [
        (name, saved["parts"].get(name, now), now) for name, now in present["parts"].items()
    ]
    for name, now in present["settings"].items():
        unsaved = now if "." in name else present["defaults"].get(name, now)
        comparisons.append((f"the setting {name}", saved["settings"].get(name, unsaved), now))
    # A changed function is best told by its setting, so its checksum comes last.
    for name, then, now in sorted(comparisons, key=lambda each: "checksum" in each[0]):
        if not is_same(then, now):
            return f"is from a run in which {name} was {text_of(then)}, not {text_of(now)}"
    if not _agree(saved["probe"], present["probe"]):
        return "is from another problem, which behaved differently with the same models"
    return None


def _parts(algorithm: Algorithm, task: Task, seed: Any, problem: Problem | None) -> dict[str, str]:
    parts: dict[str, Any] = {
        "the algorithm": type(algorithm).__name__,
        "the problem": type(problem).__name__ if problem else "left to ask and tell",
        "the number of inputs": task.inputs,
        "the number of outputs": task.outputs,
        "the seed": seed,
    }
    if problem is not None:
        parts |= {f"the problem's {name}": value for name, value in problem.identity().items()}
    for function in algorithm.own_functions():
        parts[f"the checksum of the {function.noun} {function.name}'s values"] = _checksum(function)
    return {name: text_of(value) for name, value in parts.items()}


def _checksum(function: NamedFunction) -> str:
    """Its name and Python form may stay as they were while it changes."""
    rng = np.random.default_rng(0)
    shape = function.arity, _CHECKED_VALUES
    if function.boolean:
        values = function.function(*rng.integers(2**32, size=shape, dtype=np.uint32))
        return f"{zlib.crc32(np.asarray(values, np.uint32).tobytes()):08x}"
    with np.errstate(all="ignore"):
        values = np.ravel(function.apply(np, *rng.normal(0, 2, shape)))
    rounded = ",".join(f"{value + 0.0:.4g}" for value in values)  # as devices round differently
    return f"{zlib.crc32(rounded.encode()):08x}"


def _probe(algorithm: Algorithm, problem: Problem) -> dict[str, Any] | None:
    """A few fixed models' scores, since a function or a simulator cannot be compared directly.

    They count only where they repeat, and only on the same machine, as rounding can be chaotic.
    """
    task = problem.task
    if task.has_rows:
        return None
    small = algorithm.resized(min(_PROBED, algorithm.population))
    few = small.ask(small.start(task, 0))
    backend = problem.backend()
    once, again = (problem.evaluate(few, backend).fitness.tolist() for _ in range(2))
    machine = f"{backend.device.device_kind}, jax {jax.__version__}, models {few.sizes.tolist()}"
    scales = task.units.inputs.scales.tolist() if task.units else []
    return {"machine": machine, "scores": once, "scales": scales} if once == again else None


def _agree(old: dict[str, Any] | None, new: dict[str, Any] | None) -> bool:
    """Most scores are enough, as two processors of one kind may round differently."""
    if old is None or new is None or old["machine"] != new["machine"]:
        return True
    same = np.isclose(old["scores"], new["scores"], rtol=1e-4, atol=0).mean() >= 0.5
    return bool(same and np.allclose(old["scales"], new["scales"], rtol=0.2, atol=0))
