"""How a run went. A run is a result or a fitted estimator."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from jaxevo.core.archives import Champion
from jaxevo.core.model import Model
from jaxevo.core.problem import Problem
from jaxevo.driver.result import History, Result
from jaxevo.plots.canvas import BLUE, GREY, PALE, RED, axes_for, figure_of

_FEW_GENERATIONS = 20  # fewer get a dot each
_MANY_GENERATIONS = 300  # more get a thin line
_MOST_SPECIES = 200  # the smallest of any more are drawn as one


class Outcome(NamedTuple):
    """What a result and a fitted estimator both tell, under one set of names."""

    best: Model
    fitness: float
    history: History
    problem: Problem | None
    front: Callable[[], list[Champion]] | None  # a result checks its front only when asked

    @property
    def has_species(self) -> bool:
        return "species_sizes" in self.history[0].details


def outcome_of(run: Any) -> Outcome:
    if isinstance(run, Result):
        keeps_front = run.problem is not None and run.problem.keeps_front
        front = (lambda: run.front) if keeps_front else None
        return Outcome(run.best, run.fitness, run.history, run.problem, front)
    fitness = next((each.fitness for each in run.front_ if each.model is run.best_), np.nan)
    return Outcome(run.best_, fitness, run.history_, problem=None, front=lambda: run.front_)


def fitness(run: Any, axes: Axes | None = None) -> Figure:
    """Each generation's best and mean fitness, and the champion's, in which luck has no part.

    Args:
        run: a result of `evolve`, or a fitted estimator.
        axes: to draw on; by default those of a new figure.
    """
    outcome = outcome_of(run)
    axes, x = _over_generations(outcome.history, axes, label="fitness")
    best = np.array([report.best_fitness for report in outcome.history])
    mean = np.array([report.mean_fitness for report in outcome.history])
    width = 1 if len(x) < _MANY_GENERATIONS else 0.3
    axes.plot(x, best, color=BLUE, label="best", marker=_marker(x), linewidth=width, zorder=3)
    axes.axhline(outcome.fitness, color=RED, linestyle=":", label="champion", zorder=4)
    low, high = axes.get_ylim()
    if not np.allclose(mean, best):
        axes.plot(x, mean, color=GREY, label="mean", marker=_marker(x), linewidth=1)
    # A few wild models can drag the mean so far down that the best would be a flat line.
    floor = low - 4 * (high - low)
    if np.ptp(best) and floor > mean.min():
        axes.set_ylim(floor if np.median(mean) > floor else low, high)
    axes.legend(frameon=False)
    return figure_of(axes)


def size(run: Any, axes: Axes | None = None) -> Figure:
    """The population's mean size in each generation.

    Args:
        run: a result of `evolve`, or a fitted estimator.
        axes: to draw on; by default those of a new figure.
    """
    history = outcome_of(run).history
    axes, x = _over_generations(history, axes, label="mean size")
    axes.plot(x, [report.mean_size for report in history], color=BLUE, marker=_marker(x))
    axes.set_ylim(bottom=0)
    return figure_of(axes)


def species(run: Any, axes: Axes | None = None) -> Figure:
    """The size of each species of NNDT or NEAT, with the oldest at the bottom.

    Args:
        run: a result of `evolve`, or a fitted estimator.
        axes: to draw on; by default those of a new figure.
    """
    outcome = outcome_of(run)
    if not outcome.has_species:
        raise ValueError("this run has no species; NNDT and NEAT have them")
    axes, x = _over_generations(outcome.history, axes, label="networks in each species")
    sizes = _species_sizes(outcome.history)
    palette = colormaps["tab20"](np.arange(len(sizes) - 1) * 7 % 20)  # so that neighbours differ
    # Each generation is a step, and the last one needs a right-hand edge.
    edges = np.append(x, x[-1] + 1) - 0.5
    sizes = np.hstack([sizes, sizes[:, -1:]])
    axes.stackplot(edges, sizes, colors=[*palette, PALE], step="post", linewidth=0)
    axes.margins(0)
    return figure_of(axes)


def _species_sizes(history: History) -> np.ndarray:
    """[species + 1, generations]. The last row is for all that have none of their own."""
    cells = [
        (time, name, count)
        for time, report in enumerate(history)
        for name, count in report.details["species_sizes"].items()
    ]
    times, names, counts = np.array(cells).T
    totals = np.bincount(names, weights=counts)
    kept = np.sort(np.argsort(-totals)[:_MOST_SPECIES])
    rows = np.where(np.isin(names, kept), np.searchsorted(kept, names), len(kept))
    sizes = np.zeros((len(kept) + 1, len(history)))
    np.add.at(sizes, (rows, times), counts)
    return sizes


def front(run: Any, axes: Axes | None = None) -> Figure:
    """Error against size, for the best model of each size on a table.

    Args:
        run: a result of `evolve`, or a fitted estimator.
        axes: to draw on; by default those of a new figure.
    """
    outcome = outcome_of(run)
    if outcome.front is None:
        raise ValueError("only a Regression or a Classification has a front")
    axes = axes_for(axes)
    champions = outcome.front()
    sizes = [champion.size for champion in champions]
    errors = np.maximum([1 - champion.fitness for champion in champions], 1e-16)
    axes.step(sizes, errors, "o-", where="post", color=BLUE, markersize=4)
    chosen = outcome.best.size
    if chosen in sizes:
        axes.plot(chosen, errors[sizes.index(chosen)], "o", color=RED, label="chosen")
        axes.legend(frameon=False)
    scale = "log" if errors.max() > 10 * errors.min() else "linear"
    axes.set(xlabel="size", ylabel="share of the loss left", yscale=scale)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure_of(axes)


def _over_generations(history: History, axes: Axes | None, label: str) -> tuple[Axes, list[int]]:
    """Labelled axes, and each generation's x."""
    axes = axes_for(axes)
    axes.set(xlabel="generation", ylabel=label)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    return axes, [report.generation for report in history]


def _marker(generations: list[int]) -> str | None:
    return "o" if len(generations) < _FEW_GENERATIONS else None
