"""Saving a search as it goes, and resuming it."""

import dataclasses
import json
import math
import os
import signal
import threading
import time
import warnings
import zipfile
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np

from jaxevo import processes, snapshots, storage
from jaxevo.algorithm import Algorithm
from jaxevo.functions import NamedFunction
from jaxevo.problems.problem import Problem
from jaxevo.settings import Seconds, check

FORMAT = "jaxevo checkpoint"
VERSION = 1
DEFAULT_SECONDS = 30.0
_MOST_TIME = 0.025  # the share of a run that saves may take, whatever the interval
_PROBED = 8  # models whose scores tell one problem from another


class Checkpoint:
    """A file that holds a search, for a loop of your own. `evolve(checkpoint=path)` uses one too.

    `state` is the search as it would start. If the file exists, `checkpoint.state` is the saved
    one instead, and `checkpoint.steps` counts the calls of `keep` that led to it. In a `with`
    block, Ctrl-C waits for the next `keep`, and leaving the block saves what was last kept.

    >>> import tempfile, jaxevo
    >>> algorithm, folder = jaxevo.NNDT(), tempfile.TemporaryDirectory()
    >>> first = algorithm.init(inputs=2, outputs=1)
    >>> with Checkpoint(f"{folder.name}/run.npz", algorithm, first) as checkpoint:
    ...     state = checkpoint.state
    ...     for generation in range(checkpoint.steps, 3):
    ...         state = algorithm.tell(state, -algorithm.ask(state).sizes)
    ...         checkpoint.keep(state)
    >>> Checkpoint(f"{folder.name}/run.npz", algorithm, first).steps
    3
    """

    def __init__(
        self,
        path: str | os.PathLike,
        algorithm: Algorithm,
        state: Any,
        *,
        seconds: float = DEFAULT_SECONDS,
        problem: Problem | None = None,
    ) -> None:
        """`seconds` is the least time between saves. With a `problem`, `state` is a whole `Run`."""
        check("seconds", seconds, Seconds)
        self.path, self.state, self.steps, self.interrupted = Path(path), state, 0, False
        self._algorithm, self._seconds, self._due = algorithm, seconds, -math.inf
        self._identity = _identity(algorithm, state, problem)
        self._probe = _probe(algorithm, problem) if problem else None
        self._handler: Any = None
        if self.path.exists():
            self.steps, self.state = self._load()
        elif not os.access(self.path.parent, os.W_OK):
            raise OSError(f"{path} is not in a folder that can be written")
        self._saved_steps = self.steps
        if len(set(processes.everyones(self.steps))) > 1:
            raise ValueError(f"the processes see different files at {path}; give all the same one")
        if jax.process_index() == 0:
            storage.remove_drafts(path)

    def keep(self, state: Any) -> None:
        """Saves the first state, and then one whenever the time has come."""
        self.update(state)
        if self.interrupted:
            self.save()
            raise KeyboardInterrupt

    def update(self, state: Any) -> None:
        """The same, but leaves it to the caller to act on `interrupted`."""
        self.state, self.steps = state, self.steps + 1
        if time.monotonic() >= self._due:
            self.save()

    def save(self) -> None:
        """Saves now. Where that fails, an earlier save stays whole, and the search goes on."""
        began = time.monotonic()
        if self.steps != self._saved_steps and jax.process_index() == 0:
            try:
                self._write()
            except OSError as error:
                if not self.path.exists():
                    raise
                warnings.warn(
                    f"the last checkpoint stands, as saving failed: {error}", stacklevel=2
                )
        self._due = began + max(self._seconds, (time.monotonic() - began) / _MOST_TIME)

    def __enter__(self) -> Self:
        def wait(*_: Any) -> None:
            self.interrupted = True
            signal.signal(signal.SIGINT, self._handler)  # a second Ctrl-C does not wait

        is_main = threading.current_thread() is threading.main_thread()
        if is_main and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            self._handler = signal.signal(signal.SIGINT, wait)
        return self

    def __exit__(self, kind: type | None, *_: Any) -> None:
        try:
            # An error may have come in the middle of a `tell` that changes its state in place.
            if getattr(self.state, "is_whole", kind is None):
                self.save()
        finally:
            if self._handler is not None:
                signal.signal(signal.SIGINT, self._handler)

    def _write(self) -> None:
        writer = snapshots.Writer()
        writer.write((self.steps, self.state))
        header = {"format": FORMAT, "version": VERSION, "identity": self._identity}
        text = json.dumps(header | {"probe": self._probe, "objects": writer.objects})
        with storage.replacing(self.path) as file:
            np.savez(file, manifest=np.frombuffer(text.encode(), np.uint8), **writer.arrays)
        self._saved_steps = self.steps

    def _load(self) -> tuple[int, Any]:
        fresh = snapshots.Writer()
        fresh.write((self._algorithm, self.state))
        try:
            with self.path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
                manifest = json.loads(arrays["manifest"].tobytes())
                if (reason := self._objection(manifest)) is None:
                    return snapshots.read(manifest["objects"], arrays, fresh.named)
        except (zipfile.BadZipFile, EOFError, LookupError, TypeError, ValueError) as error:
            reason = f"is damaged, or is not a checkpoint ({type(error).__name__}: {error})"
        raise ValueError(f"{self.path} {reason}; it is left as it is, so choose another path")

    def _objection(self, manifest: dict[str, Any]) -> str | None:
        if manifest["format"] != FORMAT:
            return "is not a checkpoint"
        if manifest["version"] != VERSION:
            return f"has format version {manifest['version']!r}, and this release reads {VERSION}"
        for name, value in self._identity.items():
            # A setting that is newer than the file was at its default.
            default = getattr(type(self._algorithm), name.removeprefix("the setting "), value)
            if (saved := manifest["identity"].get(name, _text(default))) != value:
                return f"is from a run in which {name} was {saved}, not {value}"
        if not _agree(manifest["probe"], self._probe):
            return "is from another problem, which behaved differently with the same models"
        return None


def _identity(algorithm: Algorithm, state: Any, problem: Problem | None) -> dict[str, str]:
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
    return {name: _text(value) for name, value in parts.items()}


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
    if task.table is not None or task.kind == "boolean":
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
