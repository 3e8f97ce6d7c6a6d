"""All that there is to show of a run, on one page."""

import functools
from typing import Any

from matplotlib.figure import Figure

from jaxevo.plots import graphs, runs
from jaxevo.plots.canvas import Picture


def overview(run: Any, X: Any = None, y: Any = None) -> Figure:
    """A result's or an estimator's champion, above its progress; with X and y, its predictions."""
    best, problem = runs.part_of(run, "best"), getattr(run, "problem", None)
    has_species = "species_sizes" in runs.part_of(run, "history")[0].details
    kinds = [
        runs.fitness,
        runs.size,
        *[runs.species] * has_species,
        *[runs.front] * runs.has_front(run),
    ]
    panels = [functools.partial(kind, run) for kind in kinds]
    if X is not None:
        panels[1:2] = [] if len(panels) > 3 else panels[1:2]  # four fit in a row
        panels.append(functools.partial(runs.predictions, best, X, y))

    tall = 3.2 if best.size < 30 else 5.5
    figure = Picture(figsize=(max(9, 3.4 * len(panels)), tall + 2.8), layout="constrained")
    above, below = figure.subfigures(2, 1, squeeze=False, height_ratios=[tall, 2.8])[:, 0]
    graphs.model(best, problem, above.add_subplot())
    for panel, axes in zip(panels, below.subplots(1, len(panels)), strict=True):
        panel(axes=axes)
    return figure
