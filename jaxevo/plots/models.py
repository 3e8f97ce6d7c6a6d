"""A model of either kind, and how well it fits a table."""

from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from jaxevo.core.model import Model
from jaxevo.core.problem import Problem
from jaxevo.networks.network import Network
from jaxevo.plots.canvas import AS_TEXT, BLUE, GREY, axes_for, figure_of
from jaxevo.plots.names import shortened
from jaxevo.plots.networks import network
from jaxevo.plots.trees import tree
from jaxevo.trees.tree import Tree

_MOST_POINTS = 5000
_MOST_NAMED_CLASSES = 12


def model(model: Model, problem: Problem | None = None, axes: Axes | None = None) -> Figure:
    """A network or a tree, whichever it is.

    Args:
        model: a champion, such as `result.best`.
        problem: for a tree, the table problem by which to mark its building block.
        axes: to draw on; by default those of a new figure.
    """
    if isinstance(model, Network):
        return network(model, axes)
    return tree(cast(Tree, model), problem, axes)


def predictions(model: Model, X: ArrayLike, y: ArrayLike, axes: Axes | None = None) -> Figure:
    """Predicted against actual; for a classifier, the count of each pair.

    Args:
        model: a champion of a table, such as `result.best` or an estimator's `best_`.
        X: [rows, inputs] or a data frame, as the model takes it.
        y: [rows] the actual numbers or labels.
        axes: to draw on; by default those of a new figure.
    """
    axes = axes_for(axes, width=4.6, height=4.2)
    actual = np.ravel(y)
    outputs = np.asarray(model(X))
    if len(actual) != len(outputs):
        raise ValueError(f"X has {len(outputs):,} rows, and y has {len(actual):,}")
    defined = ~np.isnan(outputs).any(1)
    if classes := model.labels.classes:
        _confusion_matrix(axes, classes, actual[defined], model.likeliest(outputs[defined]))
    else:
        shown = np.random.default_rng(0).permutation(len(actual))[:_MOST_POINTS]
        axes.scatter(actual[shown], outputs[shown, 0], s=12, c=BLUE, alpha=0.5, linewidths=0)
        axes.axline((actual[0], actual[0]), slope=1, color=GREY, linewidth=1)
    target = shortened(model.labels.target or "", most=30)
    axes.set_xlabel(f"actual {target}", **AS_TEXT)
    axes.set_ylabel(f"predicted {target}", **AS_TEXT)
    if not defined.all():
        axes.set_title(f"undefined in {np.count_nonzero(~defined):,} rows", fontsize="medium")
    return figure_of(axes)


def _confusion_matrix(axes: Axes, classes: tuple, actual: np.ndarray, found: np.ndarray) -> None:
    """`actual` holds labels, and `found` positions among the classes."""
    columns = [np.bincount(found[actual == label], minlength=len(classes)) for label in classes]
    counts = np.column_stack(columns)
    axes.imshow(counts, cmap="Blues", origin="lower", aspect="auto")
    if len(classes) > _MOST_NAMED_CLASSES:
        return
    names = [shortened(label, most=12) for label in classes]
    axes.set_xticks(range(len(names)), names, rotation=30, ha="right", **AS_TEXT)
    axes.set_yticks(range(len(names)), names, **AS_TEXT)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if count > counts.max() / 2 else "black"
        axes.text(column, row, str(count or ""), ha="center", va="center", color=colour)
