"""The one loop: ask, score, tell, and decide whether to go on."""

import dataclasses
import math
import time
from collections.abc import Callable
from typing import Annotated

import numpy as np
from tqdm.auto import tqdm

from jaxevo.algorithm import Algorithm
from jaxevo.devices import Backend
from jaxevo.models import Model, Models
from jaxevo.problems.problem import Problem
from jaxevo.result import Reason, Report, Result
from jaxevo.settings import Between, Count, Seed, Settings, check
from jaxevo.task import Scores

DEFAULT_GENERATIONS = 1000


@dataclasses.dataclass(frozen=True)
class _Limits(Settings):
    generations: Count | None
    evaluations: Count | None
    seconds: Annotated[float, Between(0)] | None
    target: Annotated[float, Between(-math.inf)] | None


@dataclasses.dataclass(frozen=True)
class _Champion:
    model: Model
    fitness: float
    solved: bool


def evolve(
    algorithm: Algorithm,
    problem: Problem,
    *,
    seed: int = 0,
    generations: int | None = None,
    evaluations: int | None = None,
    seconds: float | None = None,
    target: float | None = None,
    callback: Callable[[Report], bool | None] | None = None,
    progress: bool = False,
) -> Result:
    """Evolves models until the problem is solved or the first limit is reached.

    Ctrl-C ends the run too, and returns the best so far.

    Args:
        algorithm: the method and its settings, such as `NNDT()`.
        problem: what is scored, such as `problems.XOR()`.
        seed: with limits in generations or evaluations, one seed gives one result.
        generations: the most to run; 1,000 if no limit at all is given.
        evaluations: the most models to score. It is never exceeded.
        seconds: no generation starts after this time, which includes compilation.
        target: stop at this fitness rather than when solved; `math.inf` never stops early.
        callback: gets each generation's report, and stops the run by returning True.
        progress: show a progress bar.

    >>> from jaxevo import NNDT, problems
    >>> evolve(NNDT(population=100), problems.XOR(), seed=0).solved
    True
    """
    started = time.perf_counter()
    if generations is evaluations is seconds is None:
        generations = DEFAULT_GENERATIONS
    limits = _Limits(generations, evaluations, seconds, target)
    _check_arguments(algorithm, problem, seed, limits)
    backend = Backend.default()
    state = algorithm.start(problem.task, seed)
    history: list[Report] = []
    champion: _Champion | None = None
    reason: Reason | None = None

    with tqdm(total=generations, desc=backend.name, unit="gen", disable=not progress) as bar:
        try:
            while reason is None:
                models = algorithm.ask(state)
                scores = problem.evaluate(models, backend)
                state = algorithm.tell(state, scores)
                report = Report(
                    generation=len(history) + 1,
                    evaluations=(len(history) + 1) * len(models),
                    best_fitness=float(scores.fitness.max()),
                    mean_fitness=float(scores.fitness.mean(where=scores.fitness > -np.inf)),
                    mean_size=float(models.sizes.mean()),
                    details=algorithm.details(state),
                    seconds=time.perf_counter() - started,
                )
                champion, population = _better(champion, models, scores), models
                history.append(report)
                bar.set_postfix_str(f"best {champion.fitness:.6g}", refresh=False)
                bar.update()
                stopped = callback is not None and callback(report)
                reason = _reason_to_stop(limits, history, champion, len(models))
                if stopped and reason is None:
                    reason = "callback"
        except KeyboardInterrupt:
            if not history:
                raise
            reason = "interrupted"

    assert champion is not None
    return Result(
        best=champion.model,
        fitness=champion.fitness,
        solved=champion.solved or (target is not None and champion.fitness >= target),
        reason=reason,
        evaluations=history[-1].evaluations,
        generations=len(history),
        seconds=time.perf_counter() - started,
        device=backend.name,
        history=tuple(history),
        population=population,
    )


def _check_arguments(algorithm: Algorithm, problem: Problem, seed: int, limits: _Limits) -> None:
    if not isinstance(algorithm, Algorithm):
        raise TypeError(f"algorithm must be an instance such as NNDT(), not {algorithm!r}")
    if not isinstance(problem, Problem):
        raise TypeError(f"problem must be an instance such as problems.XOR(), not {problem!r}")
    check("seed", seed, Seed)
    if limits.evaluations is not None and limits.evaluations < algorithm.population:
        raise ValueError(
            f"evaluations must be at least the population of {algorithm.population:,},"
            f" not {limits.evaluations:,}"
        )


def _better(champion: _Champion | None, models: Models, scores: Scores) -> _Champion:
    index = scores.winner()
    solved, fitness = bool(scores.solved[index]), float(scores.fitness[index])
    if champion is None or (solved, fitness) > (champion.solved, champion.fitness):
        return _Champion(models[index], fitness, solved)
    return champion


def _reason_to_stop(
    limits: _Limits, history: list[Report], champion: _Champion, next_batch: int
) -> Reason | None:
    report = history[-1]
    if limits.target is None and champion.solved:
        return "solved"
    if limits.target is not None and champion.fitness >= limits.target:
        return "target"
    if limits.generations is not None and report.generation >= limits.generations:
        return "generations"
    if limits.evaluations is not None and report.evaluations + next_batch > limits.evaluations:
        return "evaluations"
    if limits.seconds is not None and report.seconds >= limits.seconds:
        return "seconds"
    return None
