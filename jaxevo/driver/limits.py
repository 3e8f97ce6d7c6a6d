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
        algorithm, evaluations = run.algorithm, run.evaluations
        if not evaluations:
            return None
        if run.front.solved if self.target is None else run.front.reaches(self.target):
            return "solved" if self.target is None else "target"
        if self.generations and len(run.history) >= self.generations:
            return "generations"
        if self.evaluations and evaluations + len(algorithm.ask(run.state)) > self.evaluations:
            return "evaluations"
        # The forecast is the quicker of the last two steps, since one may have had to compile.
        if (
            self.seconds is not None
            and time.perf_counter() - started + min(run.durations) >= self.seconds
        ):
            return "seconds"
        return None
