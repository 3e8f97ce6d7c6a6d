"""When a run is to stop."""

import dataclasses
import math
import time
from typing import Annotated

from jaxevo.driver.result import Reason
from jaxevo.driver.run import Run
from jaxevo.settings import Between, Count, Seconds, Settings


@dataclasses.dataclass(frozen=True)
class Limits(Settings):
    """The arguments of `evolve` that have these names."""

    generations: Count | None
    evaluations: Count | None
    seconds: Seconds | None
    target: Annotated[float, Between(-math.inf)] | None

    def reason_to_stop(self, run: Run, started: float) -> Reason | None:
        """None if it is to go on. `started` is when its clock read zero."""
        if not run.evaluations:
            return None
        if self.target is None and run.archive.solved:
            return "solved"
        if self.target is not None and run.archive.reaches(self.target):
            return "target"
        if self.generations and len(run.history) >= self.generations:
            return "generations"
        if self.evaluations:
            next_batch = len(run.algorithm.ask(run.state))
            if run.evaluations + next_batch > self.evaluations:
                return "evaluations"
        if self.seconds is not None:
            forecast = min(run.durations)  # the quicker of two steps, since one may have compiled
            if time.perf_counter() - started + forecast >= self.seconds:
                return "seconds"
        return None
