"""Telling whether a checkpoint comes from the same search."""

import dataclasses
import zlib
from typing import Any

import jax
import llvmlite.binding
import numpy as np

from jaxevo.core.algorithm import Algorithm
from jaxevo.core.functions import NamedFunction, own_functions
from jaxevo.core.problem import Problem

_PROBED = 8  # models whose scores tell one problem from another


def identify(algorithm: Algorithm, state: Any, problem: Problem | None) -> dict[str, Any]:
    """As JSON values."""
    fingerprint = getattr(problem, "fingerprint", None)
    return {
        "parts": _parts(algorithm, state, problem),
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


def difference(saved: dict[str, Any], present: dict[str, Any], algorithm: Algorithm) -> str | None:
    for name, value in present["parts"].items():
        # A setting that is newer than the file was at its default.
        default = getattr(type(algorithm), name.removeprefix("the setting "), value)
        if (before := saved["parts"].get(name, _text(default))) != value:
            return f"is from a run in which {name} was {before}, not {value}"
    if not _agree(saved["probe"], present["probe"]):
        return "is from another problem, which behaved differently with the same models"
    return None


def _parts(algorithm: Algorithm, state: Any, problem: Problem | None) -> dict[str, str]:
    task = problem.task if problem else algorithm.ask(state).task
    parts: dict[str, Any] = {
        "the algorithm": type(algorithm).__name__,
        "the problem": type(problem).__name__ if problem else "left to ask and tell",
        "the number of inputs": task.inputs,
        "the number of outputs": task.outputs,
        "the seed": getattr(state, "seed", None),
    }
    parts |= {f"the problem's {k}": v for k, v in (problem.identity() if problem else {}).items()}
    settings = getattr(algorithm, "__dataclass_fields__", ())
    parts |= {f"the setting {name}": getattr(algorithm, name) for name in settings}
    for function in own_functions(algorithm):
        parts[f"the checksum of the {function.noun} {function.name}'s values"] = _checksum(function)
    return {name: _text(value) for name, value in parts.items()}


def _checksum(function: NamedFunction) -> str:
    """Its name and Python form may stay as they were while it changes."""
    rng, shape = np.random.default_rng(0), (function.arity, 16)
    if getattr(function, "boolean", False):
        values = function.function(*rng.integers(2**32, size=shape, dtype=np.uint32))
        return f"{zlib.crc32(np.asarray(values, np.uint32).tobytes()):08x}"
    with np.errstate(all="ignore"):
        values = np.ravel(function.apply(np, *rng.normal(0, 2, shape)))
    rounded = ",".join(f"{value + 0.0:.4g}" for value in values)  # as devices round differently
    return f"{zlib.crc32(rounded.encode()):08x}"


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_text, value))
    if isinstance(value, NamedFunction):
        return value.name if value.built_in else f"{value.name} = {value.python}"
    return str(value).removesuffix(".0")


def _probe(algorithm: Any, problem: Problem) -> dict[str, Any] | None:
    """A few fixed models' scores, since a function or a simulator cannot be compared directly.

    They count only where they repeat, and only on the same machine, as rounding can be chaotic.
    """
    task = problem.task
    if task.has_rows:
        return None
    small = dataclasses.replace(algorithm, population=min(_PROBED, algorithm.population))
    few, backend = small.ask(small.start(task, 0)), problem.backend()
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
