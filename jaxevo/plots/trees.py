"""A tree, drawn with its root at the top."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jaxevo.algorithms.learning_gp.building_block import building_block
from jaxevo.core.problem import Problem, TableProblem
from jaxevo.plots import names
from jaxevo.plots.canvas import AS_TEXT, BLUE, GOLD, GREY, PALE, axes_for, figure_of, write_beside
from jaxevo.trees.expression.primitives import Primitive
from jaxevo.trees.expression.symbols import Input, Symbol
from jaxevo.trees.tree import Tree

# A tree with more leaves or more levels than these is drawn as dots.
_MOST_LEAVES = 70
_MOST_LEVELS = 30
_SIGNS = {"add": "+", "sub": "−", "mul": "×", "div": "/", "square": "²", "sqrt": "√"}
_ROOT = -1  # in place of a parent


class _Layout(NamedTuple):
    """Leaves stand at x = -leaves, ..., -1, and levels at y = 0, -1, ..., -depth."""

    points: np.ndarray  # [symbols, 2]
    parents: np.ndarray  # [symbols] the position of each one's parent
    leaves: int
    depth: int


def tree(tree: Tree, problem: Problem | None = None, axes: Axes | None = None) -> Figure:
    """Each output's expression, with its root at the top.

    Args:
        tree: a champion, such as `result.best`.
        problem: the table problem that it was evolved for. With it, the building block is marked:
            the subtree that does best alone.
        axes: to draw on; by default those of a new figure.
    """
    if not isinstance(tree, Tree):
        raise TypeError(f"this draws a Tree, not {tree!r}")
    points, parents, leaves, depth = _layout(tree)
    marked = _marked(tree, problem)
    is_labelled = leaves <= _MOST_LEAVES and depth <= _MOST_LEVELS
    tallest = 10 if is_labelled else 6
    axes = axes_for(axes, width=min(2.5 + 0.5 * leaves, 15), height=min(2 + 0.45 * depth, tallest))

    children = np.flatnonzero(parents != _ROOT)
    lines = list(np.stack([points[children], points[parents[children]]], axis=1))
    axes.add_collection(LineCollection(lines, colors=GREY, linewidths=1 if is_labelled else 0.4))
    colours = np.where(marked, GOLD, PALE if is_labelled else BLUE)
    xs, ys = points.T
    axes.scatter(xs, ys, s=12 if tree.size < 1000 else 3, c=colours, linewidths=0, zorder=3)
    if is_labelled:
        _label_symbols(axes, tree, points, colours, leaves)
    for root, name in zip(points[parents == _ROOT], names.of_outputs(tree), strict=True):
        write_beside(axes, name, root, offset=(0, 12), ha="center", style="italic")
    if marked.any():
        key = Line2D([], [], color=GOLD, marker="s", ls="", ms=10, label="building block")
        axes.legend(handles=[key], loc="upper right", frameon=False)
    axes.set(xlim=(-leaves - 0.7, -0.3), ylim=(-depth - 0.6, 0.6))
    axes.set_axis_off()
    return figure_of(axes)


def _layout(tree: Tree) -> _Layout:
    """Leaves stand side by side, and a primitive above the middle of its arguments."""
    parents = np.full(tree.size, _ROOT)
    xs = np.zeros(tree.size)
    leaves = 0
    waiting: list[int] = []  # the subtrees whose parents are still to come
    for position, symbol in reversed(list(enumerate(tree.symbols))):
        if isinstance(symbol, Primitive):
            arguments = [waiting.pop() for _ in range(symbol.arity)]
            parents[arguments] = position
            xs[position] = xs[arguments].mean()
        else:
            leaves += 1
            xs[position] = -leaves
        waiting.append(position)

    levels = np.zeros(tree.size, int)
    for position in np.flatnonzero(parents != _ROOT).tolist():
        levels[position] = levels[parents[position]] + 1
    return _Layout(np.column_stack([xs, -levels]), parents, leaves, depth=int(levels.max()))


def _marked(tree: Tree, problem: Problem | None) -> np.ndarray:
    """[symbols] whether each is in the building block. To mark the whole would say nothing."""
    marked = np.zeros(tree.size, bool)
    if tree.outputs == 1 and isinstance(problem, TableProblem):
        marked[building_block(tree, problem.table)] = True
    return np.zeros(tree.size, bool) if marked.all() else marked


def _label_symbols(
    axes: Axes, tree: Tree, points: np.ndarray, colours: np.ndarray, leaves: int
) -> None:
    """A leaf's text is turned on its side if it would reach its neighbour's."""
    input_names = names.of_inputs(tree, most=12)
    inches_a_leaf = axes.bbox.width / axes.figure.dpi / leaves
    font = 10 if inches_a_leaf > 0.4 else 7
    for symbol, (x, y), colour in zip(tree.symbols, points, colours, strict=True):
        text = _text(symbol, input_names)
        inches = len(text) * font / 100
        is_turned = not isinstance(symbol, Primitive) and inches > inches_a_leaf
        turn: dict[str, Any] = {"rotation": 90, "va": "top"} if is_turned else {"va": "center"}
        box = {"boxstyle": "round,pad=0.25", "fc": colour, "ec": GREY, "lw": 0.5}
        axes.text(x, y, text, ha="center", size=font, bbox=box, zorder=4, **turn, **AS_TEXT)


def _text(symbol: Symbol, input_names: list[str]) -> str:
    if isinstance(symbol, Primitive):
        return _SIGNS.get(symbol.name, symbol.name)
    return input_names[symbol.column] if isinstance(symbol, Input) else f"{symbol:.3g}"
