"""The one loop: ask, score, tell, and decide whether to go on."""

import dataclasses
import math
import time
from collections.abc import Callable
from typing import Annotated

from tqdm.auto import tqdm

from jaxevo import memory
from jaxevo.algorithm import Algorithm
from jaxevo.devices import Backend
from jaxevo.front import Front
from jaxevo.problems.problem import Problem
from jaxevo.result import Reason, Report, Result
from jaxevo.run import Run
from jaxevo.settings import Between, Count, Seconds, Seed, Settings, check

DEFAULT_GENERATIONS = 1000


@dataclasses.dataclass(frozen=True)
class _Limits(Settings):
    generations: Count | None
    evaluations: Count | None
    seconds: Seconds | None
    target: Annotated[float, Between(-math.inf)] | None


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
        seconds: no batch starts that is expected to end after this time, compilation included.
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
    run = Run(
        algorithm, problem, backend, algorithm.start(problem.task, seed), Front(problem), started
    )
    reason: Reason | None = None

    with tqdm(total=generations, desc=backend.name, unit="gen", disable=not progress) as bar:
        try:
            while reason is None:
                run.step()
                reason = _reason_to_stop(limits, run)
                if reason or run.evaluations % algorithm.population == 0:
                    report = run.close_generation()
                    bar.set_postfix_str(f"best {run.front.fitness:.6g}", refresh=False)
                    bar.update()
                    if callback is not None and callback(report):
                        reason = reason or "callback"
        except KeyboardInterrupt:
            if not run.history:
                raise
            reason = "interrupted"
        finally:
            memory.release()

    champion = run.front.champion()
    return Result(
        best=champion.model,
        fitness=champion.fitness,
        solved=champion.solved or (target is not None and champion.fitness >= target),
        reason=reason,
        evaluations=run.evaluations,
        generations=len(run.history),
        seconds=time.perf_counter() - started,
        device=backend.name,
        history=tuple(run.history),
        population=run.members(),
        _front=run.front,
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


def _reason_to_stop(limits: _Limits, run: Run) -> Reason | None:
    algorithm = run.algorithm
    if limits.target is None and run.front.solved:
        return "solved"
    if limits.target is not None and run.front.fitness >= limits.target:
        return "target"
    if limits.generations and run.evaluations >= limits.generations * algorithm.population:
        return "generations"
    if limits.evaluations and run.evaluations + len(algorithm.ask(run.state)) > limits.evaluations:
        return "evaluations"
    if limits.seconds is not None and run.seconds_after_another_step() >= limits.seconds:
        return "seconds"
    return None
