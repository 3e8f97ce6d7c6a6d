"""Saving a search as it goes, and resuming it."""

import contextlib
import json
import math
import os
import time
import warnings
import zipfile
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np

from jaxevo.core.algorithm import Algorithm, SpentStateError
from jaxevo.core.problem import Problem
from jaxevo.device import processes
from jaxevo.driver.checkpoints import identity, rescoring, snapshots
from jaxevo.driver.checkpoints.catalogue import Catalogue
from jaxevo.driver.checkpoints.claim import Claim
from jaxevo.driver.interruptions import Interruptions
from jaxevo.export import storage
from jaxevo.settings import Seconds, check

FORMAT = "jaxevo checkpoint"
VERSION = 1
DEFAULT_SECONDS = 30.0
_MOST_TIME = 0.025  # the share of a run that saves may take, whatever the interval


class Checkpoint:
    """A file that holds a search, for a loop of your own. `evolve(checkpoint=path)` uses one too.

    `state` is the search as it would start. If the file exists, `checkpoint.state` is the saved
    one instead, and `checkpoint.steps` counts the calls of `keep` that led to it. In a `with`
    block, no other run may use the file, Ctrl-C and SIGTERM wait for the next `keep`, and leaving
    the block saves what was last kept, even after an error.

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
        self.path = Path(path).absolute()  # as the program may change its folder
        self.state, self.steps = state, 0
        self._algorithm, self._seconds, self._due = algorithm, seconds, -math.inf
        self._identity = identity.identify(algorithm, state, problem)
        self._catalogue, self._claim = Catalogue(algorithm, state), Claim(self.path)
        self._interruptions, self._block = Interruptions(), contextlib.ExitStack()
        if self.path.exists():
            self.steps, self.state = self._load()
        elif not os.access(self.path.parent, os.W_OK):
            raise OSError(f"{path} is not in a folder that can be written")
        self._saved_steps = self.steps
        if len(set(processes.everyones(self.steps))) > 1:
            raise ValueError(f"the processes see different files at {path}; give all the same one")

    @property
    def interrupted(self) -> bool:
        """Whether Ctrl-C or SIGTERM is waiting for the next `keep`."""
        return bool(self._interruptions.received)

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
                if not self._saved_steps and os.access(self.path.parent, os.W_OK):
                    raise  # this place has never worked, and little is lost by stopping now
                warnings.warn(f"saving failed, so later work is at risk: {error}", stacklevel=2)
        self._due = began + max(self._seconds, (time.monotonic() - began) / _MOST_TIME)

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as block:
            self._interruptions = block.enter_context(Interruptions())
            if jax.process_index() == 0:
                block.enter_context(self._claim.held())
            self._block = block.pop_all()
        return self

    def __exit__(self, kind: type | None, *_: Any) -> None:
        # An error may have come after a `tell` began to change the kept state in place.
        excused = [SpentStateError] if kind else []
        with self._block, contextlib.suppress(*excused):
            if getattr(self.state, "is_whole", True):
                self.save()
        if self.interrupted and kind is None:
            raise KeyboardInterrupt  # it came after the last `keep`

    def _write(self) -> None:
        writer = snapshots.Writer(self._catalogue)
        writer.write((self.steps, self.state))
        header = {"format": FORMAT, "version": VERSION, "identity": self._identity}
        text = json.dumps(header | {"objects": writer.objects})
        with self._claim.held(), storage.replacing(self.path) as file:
            np.savez(file, manifest=np.frombuffer(text.encode(), np.uint8), **writer.arrays)
            file.flush()
            self._claim.note(Path(file.name))
        self._saved_steps = self.steps

    def _load(self) -> tuple[int, Any]:
        try:
            with self.path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
                self._claim.note(file)
                manifest = json.loads(arrays["manifest"].tobytes())
                if (reason := self._objection(manifest)) is None:
                    steps, state = snapshots.read(manifest["objects"], arrays, self._catalogue)
        except (zipfile.BadZipFile, EOFError, LookupError, TypeError, ValueError) as error:
            reason = f"is damaged, or is not a checkpoint ({type(error).__name__}: {error})"
        reason = reason or rescoring.rescore(state, manifest["identity"], self._identity)
        if reason is None:
            return steps, state
        raise ValueError(f"{self.path} {reason}; it is left as it is, so choose another path")

    def _objection(self, manifest: dict[str, Any]) -> str | None:
        if manifest["format"] != FORMAT:
            return "is not a checkpoint"
        if manifest["version"] != VERSION:
            return f"has format version {manifest['version']!r}, and this release reads {VERSION}"
        return identity.difference(manifest["identity"], self._identity, self._algorithm)


def saved_parts(path: str | os.PathLike | None) -> dict[str, str]:
    """What identifies a saved run, if there is one. A file's faults are for `Checkpoint` to say."""
    if path is None:
        return {}
    try:
        with Path(path).open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            manifest = json.loads(arrays["manifest"].tobytes())
        return dict(manifest["identity"]["parts"])
    except (OSError, zipfile.BadZipFile, EOFError, LookupError, TypeError, ValueError):
        return {}
