"""Scoring a resumed champion again, since the user's code may have changed after it was saved."""

import math
from typing import Any

import numpy as np

from jaxevo.models import Models
from jaxevo.problems.noisy import SCREENING, Noisy
from jaxevo.problems.problem import Standing
from jaxevo.run import Run
from jaxevo.saving.identity import are_comparable

_ROUNDING = 1e-6  # of a fitness
# Where the code may well be the same, it may have magnified the rounding of another padding.
_DOUBT = 0.01  # of the champion's lead over random models


def rescore(run: Any, saved: dict[str, Any], present: dict[str, Any]) -> str | None:
    """Gives the champion the standing that it earns now, or says why the run cannot go on.

    `saved` and `present` are the identities of the file and of this run.
    """
    if not isinstance(run, Run) or not isinstance(problem := run.problem, Noisy):
        return None  # jaxevo's own code scores it, and the identity holds all that this depends on
    if (leader := run.front.leader()) is None:
        return None
    alone, then = leader
    codes = saved.get("code"), present["code"]  # the first release saved none
    has_changed = None not in codes and codes[0] != codes[1]
    is_comparable = are_comparable(saved, present)
    if is_comparable and codes[0] == codes[1] and _is_all_traced(problem):
        return None  # the same operations on the same machine

    now = _standing(problem, alone)
    drift = min(abs(fitness - then.fitness) for fitness in _repeats(problem, alone, then, now))
    # On the host, a lane's luck may depend on the models in the others, as in the first trials.
    if is_comparable and (problem.fingerprint is not None or problem.trials > SCREENING):
        random_scores = filter(math.isfinite, saved["probe"]["scores"])
        lead = abs(then.fitness - max(random_scores, default=0))
        rounding = _ROUNDING * (abs(then.fitness) + lead)
        if drift > rounding + (0 if has_changed else _DOUBT * lead):
            return (
                f"is from another problem, on which its champion scored {then.fitness:.8g},"
                f" and not {now.fitness:.8g} as it does now"
            )
        if problem.is_noisy and drift <= rounding:
            return None  # so that the run goes on exactly; a result reports fresh episodes anyway
    run.front.revise(now)
    return None


def _is_all_traced(problem: Noisy) -> bool:
    return problem.fingerprint is not None and problem.fingerprint.is_complete


def _standing(problem: Noisy, alone: Models) -> Standing:
    backend = problem.backend()
    challenger = problem.challenger(alone, problem.evaluate(alone, backend), None, backend)
    assert challenger is not None  # there was no champion to beat
    return challenger[1]


def _repeats(problem: Noisy, alone: Models, then: Standing, now: Standing) -> list[float]:
    """The fitness now, by each way in which the saved one may have been measured."""
    if (fresh := problem.confirm(alone[0], alone)) is None:
        return [now.fitness]
    if problem.trials <= SCREENING or not np.isfinite(now.screening):
        return [now.fitness, fresh[0]]
    # It played the first trials beside its rivals, and only the others alone, as it does now.
    as_before = now.fitness + (then.screening - now.screening) * SCREENING / problem.trials
    return [now.fitness, fresh[0], as_before]
