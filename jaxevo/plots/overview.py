"""All that there is to show of a run, on one page."""

import functools
from collections.abc import Callable
from typing import Any

from matplotlib.figure import Figure

from jaxevo.plots import models, runs
from jaxevo.plots.canvas import Picture

_MOST_PANELS = 4  # in the row below the champion
_PANEL_HEIGHT = 2.8  # inches


def overview(run: Any, X: Any = None, y: Any = None) -> Figure:
    """A run's champion, above its fitness, its size, and its species and front if it has them.

    Args:
        run: a result of `evolve`, or a fitted estimator.
        X: [rows, inputs] or a data frame. With it, the champion's predictions are drawn too.
        y: [rows] the actual numbers or labels of those rows.
    """
    outcome = runs.outcome_of(run)
    kinds = [runs.fitness, runs.size]
    if outcome.has_species:
        kinds.append(runs.species)
    if outcome.front is not None:
        kinds.append(runs.front)
    if X is not None and len(kinds) == _MOST_PANELS:
        kinds.remove(runs.size)
    panels: list[Callable[..., Figure]] = [functools.partial(kind, run) for kind in kinds]
    if X is not None:
        panels.append(functools.partial(models.predictions, outcome.best, X, y))

    heights = [3.2 if outcome.best.size < 30 else 5.5, _PANEL_HEIGHT]
    figure = Picture(figsize=(max(9, 3.4 * len(panels)), sum(heights)), layout="constrained")
    above, below = figure.subfigures(2, 1, squeeze=False, height_ratios=heights)[:, 0]
    models.model(outcome.best, outcome.problem, above.add_subplot())
    for panel, axes in zip(panels, below.subplots(1, len(panels)), strict=True):
        panel(axes=axes)
    return figure
