"""Scoring a resumed champion again, since the user's code may have changed after it was saved."""

import math
from typing import Any

from jaxevo.core.population import Models
from jaxevo.core.problem import Standing
from jaxevo.driver.checkpoints.identity import are_comparable
from jaxevo.driver.run import Run
from jaxevo.problems.noisy import SCREENING, Noisy

_ROUNDING = 1e-6  # of a fitness
# Where the code may well be the same, it may have magnified the rounding of another padding.
_DOUBT = 0.01  # of the champion's lead over random models


def rescore(run: Run, saved: dict[str, Any], present: dict[str, Any]) -> str | None:
    """Gives the champion the standing that it earns now, or says why the run cannot go on.

    `saved` and `present` are the identities of the file and of this run.
    """
    problem = run.problem
    if not isinstance(problem, Noisy):
        return None  # jaxevo's own code scores it, and the identity holds all that this depends on
    leader = run.archive.leader()
    if leader is None:
        return None
    alone = leader.alone()
    then = leader.standing
    if not are_comparable(saved, present):  # a new score then says nothing about the problem
        run.archive.revise(**_standing(problem, alone)._asdict())
        return None
    is_same = _is_the_same_code(problem, saved.get("code"))  # the first release saved none
    if problem.is_noisy and is_same:
        return None  # the run goes on exactly, and its result is measured on fresh episodes

    now = _standing(problem, alone)
    drift = min(abs(fitness - then.fitness) for fitness in _repeats(problem, alone, then, now))
    lead = abs(then.fitness - max(filter(math.isfinite, saved["probe"]["scores"]), default=0))
    rounding = _ROUNDING * (abs(then.fitness) + lead)
    has_changed = saved.get("code") not in (None, present["code"])
    allowed = rounding if has_changed else rounding + _DOUBT * lead
    if drift > allowed and not is_same and _plays_alone(problem):
        return (
            f"is from another problem, on which its champion scored {then.fitness:.8g},"
            f" and not {now.fitness:.8g} as it does now"
        )
    # Rounding must not change the course of a run, unless the standing is what a result reports.
    if drift > rounding or not (problem.is_noisy or is_same):
        run.archive.revise(**now._asdict())
    return None


def _is_the_same_code(problem: Noisy, digest: str | None) -> bool:
    """Beyond doubt, which a callback or a simulator on the host never is."""
    fingerprint = problem.fingerprint
    return fingerprint is not None and fingerprint.is_complete and fingerprint.digest == digest


def _plays_alone(problem: Noisy) -> bool:
    """On the host, luck in the first trials may depend on the rivals in the other lanes."""
    return problem.fingerprint is not None or problem.trials > SCREENING


def _standing(problem: Noisy, alone: Models) -> Standing:
    backend = problem.backend()
    challenger = problem.challenger(alone, problem.evaluate(alone, backend), None, backend)
    assert challenger is not None  # there was no champion to beat
    return challenger[1]


def _repeats(problem: Noisy, alone: Models, then: Standing, now: Standing) -> list[float]:
    """The fitness now, by each way in which the saved one may have been measured."""
    fresh = problem.confirm(alone[0], alone)
    if fresh is None:
        return [now.fitness]
    if problem.trials <= SCREENING or not math.isfinite(now.screening):
        return [now.fitness, fresh[0]]
    # It played the first trials beside its rivals, and only the others alone, as it does now.
    as_before = now.fitness + (then.screening - now.screening) * SCREENING / problem.trials
    return [now.fitness, fresh[0], as_before]
