"""The one loop: ask, score, tell, and decide whether to go on."""

import contextlib
import dataclasses
import math
import os
import time
import typing
from collections.abc import Callable
from typing import Annotated

from jaxevo.algorithm import Algorithm, Initial
from jaxevo.engine import host, memory, processes
from jaxevo.engine.devices import Backend
from jaxevo.front import Front
from jaxevo.problems.problem import Problem
from jaxevo.progress import Progress
from jaxevo.result import History, Reason, Report, Result
from jaxevo.run import Run
from jaxevo.saving.checkpoint import Checkpoint
from jaxevo.settings import Between, Count, Seconds, Settings

DEFAULT_GENERATIONS = 1000
_REASONS = *typing.get_args(Reason), None


@dataclasses.dataclass(frozen=True)
class _Limits(Settings):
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
        if self.generations and evaluations >= self.generations * algorithm.population:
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


def evolve(
    algorithm: Algorithm,
    problem: Problem,
    *,
    seed: int = 0,
    generations: int | None = None,
    evaluations: int | None = None,
    seconds: float | None = None,
    target: float | None = None,
    initial: Initial = (),
    checkpoint: str | os.PathLike | None = None,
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
        initial: a model, or several, to put in the first population.
        checkpoint: a file to save the run in as it goes, and to resume from if it exists. The
            limits then count the whole run, and may be raised.
        callback: gets each generation's report, and stops the run by returning True.
        progress: show a bar or, where standard error is piped, a line every ten seconds.

    >>> from jaxevo import NNDT, problems
    >>> evolve(NNDT(population=100), problems.XOR(), seed=0).solved
    True
    """
    started = time.perf_counter()
    if generations is evaluations is seconds is None:
        generations = DEFAULT_GENERATIONS
    limits = _Limits(generations, evaluations, seconds, target)
    _check_arguments(algorithm, problem, limits)
    problem.prepare()
    backend = problem.backend()
    state = algorithm.begin(problem.task, seed, initial)
    run = Run(algorithm, problem, seed, state, Front(problem))
    del state  # or the first population would stay in memory
    keeper = None if checkpoint is None else Checkpoint(checkpoint, algorithm, run, problem=problem)
    run = keeper.state if keeper else run
    started -= run.seconds
    total = generations or (evaluations and -(-evaluations // algorithm.population))
    bar = Progress(progress, backend.name, len(run.history), total)

    def announce(report: Report) -> bool:
        bar.show(report, run.front.fitness)
        return callback is not None and bool(callback(report))

    with keeper or contextlib.nullcontext(), bar:
        reason = _go_on(run, backend, started, limits, keeper, announce)
        unfinished = [run.report()] if run.fitness and run.is_whole else []
        for report in unfinished:
            announce(report)

    champion = run.front.champion()
    return Result(
        best=champion.model,
        fitness=champion.fitness,
        solved=champion.solved or (target is not None and champion.fitness >= target),
        reason=reason,
        evaluations=run.evaluations,
        generations=len(run.history) + len(unfinished),
        seconds=time.perf_counter() - started,
        device=backend.name,
        history=History([*run.history, *unfinished]),
        population=run.members(),
        problem=problem,
        _front=run.front,
    )


def _go_on(
    run: Run,
    backend: Backend,
    started: float,
    limits: _Limits,
    keeper: Checkpoint | None,
    announce: Callable[[Report], bool],
) -> Reason:
    """Takes steps until there is a reason to stop."""
    try:
        reason = limits.reason_to_stop(run, started)
        while (reason := _agreed(reason)) is None:
            report = run.step(backend, started)
            reason = limits.reason_to_stop(run, started)
            if keeper:
                keeper.update(run)
            if report and announce(report):
                reason = reason or "callback"
            if keeper and keeper.interrupted:
                reason = reason or "interrupted"
    except KeyboardInterrupt:
        if not run.history:
            raise
        return "interrupted"
    finally:
        memory.release()
    return reason


def _check_arguments(algorithm: Algorithm, problem: Problem, limits: _Limits) -> None:
    host.thread_count()  # so that a bad value is refused now
    if not isinstance(algorithm, Algorithm):
        raise TypeError(f"algorithm must be an instance such as NNDT(), not {algorithm!r}")
    if not isinstance(problem, Problem):
        raise TypeError(f"problem must be an instance such as problems.XOR(), not {problem!r}")
    if limits.evaluations is not None and limits.evaluations < algorithm.population:
        raise ValueError(
            f"evaluations must be at least the population of {algorithm.population:,},"
            f" not {limits.evaluations:,}"
        )


def _agreed(reason: Reason | None) -> Reason | None:
    """Clocks and callbacks differ between processes, so all stop when one would."""
    return _REASONS[min(processes.everyones(_REASONS.index(reason)))]
