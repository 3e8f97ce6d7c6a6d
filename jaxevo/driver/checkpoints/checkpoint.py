"""Saving a search as it goes, and resuming it."""

import contextlib
import math
import os
import time
import warnings
from pathlib import Path
from typing import Any, Self

import jax

from jaxevo.core.algorithm import Algorithm, SpentStateError
from jaxevo.device import processes
from jaxevo.driver.checkpoints import files, format_1, identity, snapshots
from jaxevo.driver.checkpoints.catalogue import Catalogue
from jaxevo.driver.checkpoints.claim import Claim
from jaxevo.driver.checkpoints.records import OwnRecords
from jaxevo.driver.checkpoints.settings import with_saved_defaults
from jaxevo.driver.interruptions import Interruptions
from jaxevo.export import storage
from jaxevo.settings import Seconds, check

DEFAULT_SECONDS = 30.0
_MOST_TIME = 0.025  # the share of a run that saves may take, whatever the interval


class Checkpoint:
    """A file that holds a search, for a loop of your own. `evolve(checkpoint=path)` uses one too.

    In a `with` block, no other run may use the file, Ctrl-C and SIGTERM wait for the next `keep`,
    and leaving the block saves what was last kept, even after an error.

    Args:
        path: the file. If it exists, the search goes on from it.
        algorithm: the method and its settings.
        state: the search as it would start.
        seconds: the least time between saves.

    Attributes:
        state: the saved one, or else the first.
        steps: the calls of `keep` that led to it.
        algorithm: the given one, with the old value of any default that changed since the save.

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
    ) -> None:
        check("seconds", seconds, Seconds)
        self.path = Path(path).absolute()  # as the program may change its folder
        saved = files.read_header(self.path)
        self.algorithm = with_saved_defaults(algorithm, saved.identity) if saved else algorithm
        self.state = state
        self.steps = 0
        self._seconds = seconds
        self._due = -math.inf
        self._header = self._describe()
        if saved is not None:  # the defaults of a search are those that it began under
            self._header.identity["defaults"] |= saved.identity["defaults"]
        self._catalogue = Catalogue(algorithm, state)
        self._claim = Claim(self.path)
        self._interruptions = Interruptions()
        self._block = contextlib.ExitStack()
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
        self.state = state
        self.steps += 1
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
            self.save()
        if self.interrupted and kind is None:
            raise KeyboardInterrupt  # it came after the last `keep`

    def _describe(self) -> files.Header:
        task = self.algorithm.ask(self.state).task
        seed = getattr(self.state, "seed", None)  # a user's state need not have one
        return files.Header(identity.identify(self.algorithm, task, seed, problem=None), notes={})

    def _objection(self, state: Any, saved: files.Header) -> str | None:
        """Why a state that was read cannot go on, if it cannot."""
        return None

    def _write(self) -> None:
        writer = snapshots.Writer(self._catalogue)
        writer.write((self.steps, self.state))
        with self._claim.held(), storage.replacing(self.path) as file:
            files.write(file, self._header, writer.objects, writer.arrays)
            file.flush()
            self._claim.note(Path(file.name))
        self._saved_steps = self.steps

    def _load(self) -> tuple[int, Any]:
        try:
            with self.path.open("rb") as file, files.opened(file) as contents:
                self._claim.note(file)
                reason = identity.difference(contents.header.identity, self._header.identity)
                if reason is None:
                    steps, state = self._rebuilt(contents)
        except files.UnreadableError as error:
            reason = str(error)
        except files.DAMAGE as error:
            reason = f"is damaged, or is not a checkpoint ({type(error).__name__}: {error})"
        reason = reason or self._objection(state, contents.header)
        if reason is None:
            return steps, state
        raise ValueError(f"{self.path} {reason}; it is left as it is, so choose another path")

    def _rebuilt(self, contents: files.Contents) -> tuple[int, Any]:
        own = OwnRecords(self._catalogue.kinds)
        objects = contents.objects
        if contents.version == 1:
            objects = format_1.upgraded_objects(objects, contents.header.identity, own.knows)
        return snapshots.read(objects, contents.arrays, self._catalogue, own)
