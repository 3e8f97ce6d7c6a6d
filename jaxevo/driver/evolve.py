"""The one loop: ask, score, tell, and decide whether to go on."""

import contextlib
import math
import os
import time
import typing
import warnings
from collections.abc import Callable
from signal import SIGINT, SIGTERM
from typing import Any

import jax
import numpy as np

from jaxevo.core.algorithm import Algorithm, Initial
from jaxevo.core.archives import Archive, Champion
from jaxevo.core.problem import Problem
from jaxevo.device import processes
from jaxevo.device.backend import Backend
from jaxevo.driver import rescue
from jaxevo.driver.checkpoints.files import read_header
from jaxevo.driver.checkpoints.runs import RunCheckpoint
from jaxevo.driver.checkpoints.settings import with_saved_defaults
from jaxevo.driver.interruptions import Interruptions
from jaxevo.driver.limits import Limits
from jaxevo.driver.progress import Progress
from jaxevo.driver.result import Reason, Report, Result
from jaxevo.driver.run import Run
from jaxevo.driver.timekeeping import Timekeeper
from jaxevo.host import memory, threads
from jaxevo.host.indices import check_kind

DEFAULT_GENERATIONS = 1000
_REASONS = *typing.get_args(Reason), None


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

    Ctrl-C and SIGTERM end the run too, and return the best so far. After an error, as in an
    environment, that is the error's `best_so_far()`.

    Args:
        algorithm: the method and its settings, such as `NNDT()`.
        problem: what is scored, such as `problems.XOR()`.
        seed: with limits in generations or evaluations, one seed gives one result.
        generations: the most to run; 1,000 if no limit at all is given.
        evaluations: the most models to score. It is never exceeded.
        seconds: no batch starts that is expected to end after this time, compilation included.
            A run that overshoots it, or spends most of it on starting, warns.
        target: stop at this fitness rather than when solved; `math.inf` never stops early.
        initial: a model, or several, to put in the first population.
        checkpoint: a file to save the run in as it goes, and to resume from if it exists. The
            limits then count the whole run, and may be raised.
        callback: gets each generation's report, and stops the run by returning True itself.
        progress: show a bar or, where standard error is piped, a line every ten seconds.

    >>> from jaxevo import NNDT, problems
    >>> evolve(NNDT(population=100), problems.XOR(), seed=0).solved
    True
    """
    clock = Timekeeper()
    if generations is evaluations is seconds is None:
        generations = DEFAULT_GENERATIONS
    result = search(
        algorithm,
        problem,
        Limits(generations, evaluations, seconds, target),
        clock,
        seed=seed,
        initial=initial,
        checkpoint=checkpoint,
        callback=callback,
        progress=progress,
    )
    clock.warn_if_misspent(seconds, result.reason)
    return result


def search(
    algorithm: Algorithm,
    problem: Problem,
    limits: Limits,
    clock: Timekeeper,
    *,
    seed: int,
    initial: Initial = (),
    checkpoint: str | os.PathLike | None = None,
    callback: Callable[[Report], bool | None] | None = None,
    progress: bool = False,
    notes: dict[str, Any] | None = None,
) -> Result:
    """`evolve`, on the clock of a caller that has work of its own before and after.

    That caller's `notes`, which are JSON values, are kept in the checkpoint's header.
    """
    _check_arguments(algorithm, problem, limits)
    header = read_header(checkpoint)
    if header is not None:
        algorithm = with_saved_defaults(algorithm, header.identity)
        notes = notes or header.notes  # a resumed file keeps its own, unless new ones are given
    problem.prepare()
    backend = problem.backend()
    state = algorithm.begin(problem.task, seed, initial)
    archive = algorithm.new_archive(problem)
    check_kind("the result of new_archive", archive, Archive)
    run = Run(algorithm, problem, seed, state, archive)
    del state  # or the first population would stay in memory
    saver = None if checkpoint is None else RunCheckpoint(checkpoint, run, notes)
    run = saver.state if saver else run
    clock.spent_before = run.seconds
    started = clock.began - clock.spent_before
    total = limits.generations
    if total is None and limits.evaluations is not None:
        total = math.ceil(limits.evaluations / algorithm.population)
    bar = Progress(progress, backend.name, done=len(run.history), total=total)
    target = limits.target

    def announce(report: Report) -> bool:
        bar.show(report, run.archive.fitness)
        return callback is not None and _is_true(callback(report))

    def after_error() -> Result:
        return run.result(_last_champion(run), "error", target, backend.name, run.seconds)

    signals = Interruptions(_urgent_signals(is_saved=saver is not None))
    with signals, rescue.offering(after_error, lambda: run.evaluations > 0):
        with saver or contextlib.nullcontext(), bar, memory.recycling():
            reason = _go_on(run, backend, started, limits, saver, announce, signals, clock)
            for report in run.unfinished():
                announce(report)
        champion = run.archive.champion()
        reason = "interrupted" if signals.received else reason
        result = run.result(champion, reason, target, backend.name, time.perf_counter() - started)
        if SIGTERM in signals.received:
            warnings.warn("SIGTERM ended the run, so its result is the best so far", stacklevel=3)
    return result


def _go_on(
    run: Run,
    backend: Backend,
    started: float,
    limits: Limits,
    saver: RunCheckpoint | None,
    announce: Callable[[Report], bool],
    signals: Interruptions,
    clock: Timekeeper,
) -> Reason:
    """Takes steps until there is a reason to stop."""
    clock.search_begins()
    try:
        reason = limits.reason_to_stop(run, started)
        while (reason := _agreed("interrupted" if signals.received else reason)) is None:
            report = run.step(backend, started, signals.droppable)
            clock.batch_ends()
            if saver:
                saver.update(run)
            with signals.droppable:
                reason = limits.reason_to_stop(run, started)
                if report and announce(report):
                    reason = reason or "callback"
    except KeyboardInterrupt:
        if not run.evaluations:
            raise
        return "interrupted"
    return reason


def _urgent_signals(is_saved: bool) -> tuple[int, ...]:
    """Those that do not wait for the batch to be scored."""
    if jax.process_count() > 1:
        return ()  # the other processes wait for this one's share
    # SIGKILL follows SIGTERM before long, whereas Ctrl-C can be pressed again.
    return (SIGTERM,) if is_saved else (SIGINT, SIGTERM)


def _is_true(answer: Any) -> bool:
    """NumPy's and JAX's True count too, but not a count, such as `file.write` returns."""
    is_numpy_or_jax = isinstance(answer, np.bool_ | np.ndarray | jax.Array)
    return (answer.tolist() if is_numpy_or_jax else answer) is True


def _last_champion(run: Run) -> Champion:
    """If the problem is too broken to check it, it has no fitness to report."""
    try:
        return run.archive.champion()
    except Exception:
        leader = run.archive.leader()
        if leader is None:
            raise
        return Champion(leader.alone()[0], fitness=math.nan, solved=False)


def _check_arguments(algorithm: Algorithm, problem: Problem, limits: Limits) -> None:
    threads.thread_count()  # so that a bad value is refused now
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
