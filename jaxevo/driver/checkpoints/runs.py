"""The checkpoint of `evolve`, which holds a whole run."""

import os
from typing import Any

from jaxevo.driver.checkpoints import files, identity, rescoring
from jaxevo.driver.checkpoints.checkpoint import Checkpoint
from jaxevo.driver.run import Run


class RunCheckpoint(Checkpoint):
    """It knows the problem too, and so can tell whether that has changed."""

    state: Run

    def __init__(self, path: str | os.PathLike, run: Run, notes: dict[str, Any] | None) -> None:
        self._notes = notes or {}
        super().__init__(path, run.algorithm, run)

    def save(self) -> None:
        if self.state.is_whole:
            super().save()

    def _describe(self) -> files.Header:
        run = self.state
        own = identity.identify(run.algorithm, run.problem.task, run.seed, run.problem)
        return files.Header(own, self._notes)

    def _objection(self, state: Run, saved: files.Header) -> str | None:
        return rescoring.rescore(state, saved.identity, self._header.identity)
