"""Networks and trees, drawn as graphs."""

from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jaxevo.algorithms.learning_gp.building_block import building_block
from jaxevo.core.model import Model
from jaxevo.networks.network import Network
from jaxevo.plots.canvas import AS_TEXT, BLUE, GOLD, GREY, PALE, RED, axes_for, figure_of, shortened
from jaxevo.trees.expression.primitives import Primitive
from jaxevo.trees.expression.symbols import Input, fold
from jaxevo.trees.tree import Tree

_MOST_LABELLED = 70  # leaves of a tree, or nodes in a layer; more are drawn as dots
_SIGNS = {"add": "+", "sub": "−", "mul": "×", "div": "/", "square": "²", "sqrt": "√"}


def model(model: Model, problem: Any = None, axes: Axes | None = None) -> Figure:
    """A network or a tree, whichever it is."""
    return network(model, axes) if isinstance(model, Network) else tree(model, problem, axes)


def network(network: Network, axes: Axes | None = None) -> Figure:
    """Blue links are positive and red negative; wide ones are strong, and dashed ones delayed."""
    inputs, memories = network.inputs, network.memories or ()
    first, count = inputs + len(memories), len(network.nodes)
    links = [  # as (source, target, weight, delayed), with a memory in the place of its node
        (first + memories[s - inputs].node if inputs <= s < first else s, t, w, inputs <= s < first)
        for t, node in enumerate(network.nodes, first)
        for s, w in node.links
    ]
    shown = sorted({s for s, *_ in links if s < inputs}) if inputs > 20 else list(range(inputs))
    outputs = list(range(first + network.n_hidden, first + count))
    graph = nx.DiGraph([(s, t) for s, t, _, delayed in links if not delayed])
    graph.add_nodes_from([*shown, *range(first, first + count)])
    hidden = nx.topological_generations(graph.subgraph(range(first, outputs[0])))
    layers = [layer for layer in (shown, *map(sorted, hidden), outputs) if layer]
    places = nx.multipartite_layout(graph, dict(enumerate(layers)))
    for x, layer in enumerate(layers):  # each layer fills the height, in the order of the layout
        for rank, node in enumerate(sorted(layer, key=lambda node: (places[node][1], node))):
            places[node] = np.array([x, 1 - (rank + 0.5) / len(layer)])

    tallest = max(map(len, layers))
    axes = axes_for(axes, min(3 + 1.3 * len(layers), 14), min(2.4 + 0.28 * tallest, 12))
    typical = np.quantile([abs(weight) for _, _, weight, _ in links] or [1], 0.9) or 1
    thickest = 3.0 if len(links) < 60 else 1.5
    curves = LineCollection(
        [_curve(places[s], places[t], delayed) for s, t, _, delayed in links],
        colors=[BLUE if weight > 0 else RED for _, _, weight, _ in links],
        linewidths=[0.3 + thickest * min(abs(weight) / typical, 1.3) for _, _, weight, _ in links],
        linestyles=[(0, (3, 1.5)) if delayed else "solid" for *_, delayed in links] or "solid",
        alpha=0.8 if len(links) < 300 else 0.35,
    )
    axes.add_collection(curves)

    area, font = (260, 9) if tallest <= 12 else (70, 7) if tallest <= _MOST_LABELLED else (8, 0)
    colours = [GOLD if node in outputs else PALE if node < inputs else "white" for node in places]
    xs, ys = np.transpose(list(places.values()))
    axes.scatter(xs, ys, area, colours, edgecolors=GREY, zorder=3)
    input_names = _input_names(network, 18)
    labels = [(node, input_names[node], -1, 0) for node in shown]
    output_names = map(shortened, _output_names(network))
    labels += [(node, name, 1, 0) for node, name in zip(outputs, output_names, strict=True)]
    activations = [node.activation.name for node in network.nodes[: network.n_hidden]]
    if len(set(activations)) > 1:
        labels += [(node, shortened(name), 0, 1) for node, name in enumerate(activations, first)]
    for node, text, side, up in labels if font else ():
        gap, align = 4 + area**0.5 / 2, ("center", "left", "right")[side]
        place: dict[str, Any] = {
            "xytext": (side * gap, up * (gap + 2)),
            "textcoords": "offset points",
        }
        axes.annotate(text, places[node], ha=align, va="center", size=font, **place, **AS_TEXT)

    keys = [("positive", BLUE, "-"), ("negative", RED, "-")] + [("delayed", GREY, "--")] * bool(
        memories
    )
    handles = [Line2D([], [], color=colour, ls=style, label=name) for name, colour, style in keys]
    axes.legend(
        handles=handles, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False
    )
    axes.margins(0.08)
    axes.update_datalim([(0, 0), (0, 1)])
    axes.set_axis_off()
    return figure_of(axes)


def _curve(start: np.ndarray, end: np.ndarray, delayed: bool) -> np.ndarray:
    """[points, 2]. A link that skips a layer or is delayed bends, so as to pass other nodes by."""
    t = np.linspace(0, 1, 24)[:, None]
    if (start == end).all():
        return start + np.hstack(
            [0.1 * np.sin(np.pi * t) * np.sin(2 * np.pi * t), 0.22 * np.sin(np.pi * t)]
        )
    along = end - start
    if delayed:
        bend = 0.2 * np.array([-along[1], along[0] / max(1, abs(along[0]))])
    else:
        bend = np.array([0, 0.12 * (along[0] > 1) * (1 if start[1] + end[1] > 1 else -1)])
    return start + t * along + 4 * t * (1 - t) * bend


def tree(tree: Any, problem: Any = None, axes: Axes | None = None) -> Figure:
    """With its table problem, the building block is marked: the subtree that does best alone."""
    if not isinstance(tree, Tree):
        raise TypeError(f"this draws a Tree, not {tree!r}")
    # Leaves stand side by side, and a primitive above the middle of its arguments.
    parents, xs, leaves = np.full(tree.size, -1), np.zeros(tree.size), 0
    positions = iter(range(tree.size - 1, -1, -1))

    def place(_: Any, arguments: Any = ()) -> int:
        nonlocal leaves
        position, leaves = next(positions), leaves + (not arguments)
        parents[list(arguments)] = position
        xs[position] = xs[arguments].mean() if arguments else -leaves
        return position

    fold(tree.symbols, place, place, place)
    ys = np.zeros(tree.size)
    for position in np.flatnonzero(parents >= 0):
        ys[position] = ys[parents[position]] - 1
    points, block = np.column_stack([xs, ys]), np.zeros(tree.size, bool)
    if tree.outputs == 1 and hasattr(problem, "table"):
        block[building_block(tree, problem.table)] = True
        block &= not block.all()  # marking the whole tree would say nothing

    labelled = leaves <= _MOST_LABELLED and -ys.min() <= 30
    axes = axes_for(
        axes, min(2.5 + 0.5 * leaves, 15), min(2 - 0.45 * ys.min(), 10 if labelled else 6)
    )
    children = np.flatnonzero(parents >= 0)
    lines = np.stack([points[children], points[parents[children]]], 1)
    axes.add_collection(LineCollection(list(lines), colors=GREY, linewidths=1 if labelled else 0.4))
    colours = np.where(block, GOLD, PALE if labelled else BLUE)
    axes.scatter(xs, ys, 12 if tree.size < 1000 else 3, colours, linewidths=0, zorder=3)
    input_names = _input_names(tree, 12)
    inches_a_leaf = axes.bbox.width / axes.figure.dpi / leaves
    for symbol, point, colour in (
        zip(tree.symbols, points, colours, strict=True) if labelled else ()
    ):
        text, box = (
            _text(symbol, input_names),
            {"boxstyle": "round,pad=0.25", "fc": colour, "ec": GREY, "lw": 0.5},
        )
        font = 10 if inches_a_leaf > 0.4 else 7
        upright = not isinstance(symbol, Primitive) and len(text) * font / 100 > inches_a_leaf
        turn: dict[str, Any] = {"rotation": 90, "va": "top"} if upright else {"va": "center"}
        axes.text(
            point[0], point[1], text, ha="center", size=font, bbox=box, zorder=4, **turn, **AS_TEXT
        )
    for root, name in zip(points[parents < 0], _output_names(tree), strict=True):
        above: dict[str, Any] = {"xytext": (0, 12), "textcoords": "offset points"}
        axes.annotate(shortened(name), root, ha="center", style="italic", **above, **AS_TEXT)
    if block.any():
        key = Line2D([], [], color=GOLD, marker="s", ls="", ms=10, label="building block")
        axes.legend(handles=[key], loc="upper right", frameon=False)
    axes.set(xlim=(-leaves - 0.7, -0.3), ylim=(ys.min() - 0.6, 0.6))
    axes.set_axis_off()
    return figure_of(axes)


def _output_names(model: Model) -> list[Any]:
    if model.labels.classes:
        return list(model.labels.classes[-model.outputs :])
    return [model.labels.target or f"y{n}" for n in range(model.outputs)]


def _input_names(model: Model, most: int) -> list[str]:
    """A category is shortened apart from its column, so that a long name does not hide it."""
    columns = [shortened(name, most) for name in model.columns]
    return [
        columns[column] if level is None else f"{columns[column]} = {shortened(level, most)}"
        for column, level in model.labels.sources(model.inputs)
    ]


def _text(symbol: Any, input_names: list[str]) -> str:
    if isinstance(symbol, Primitive):
        return _SIGNS.get(symbol.name, symbol.name)
    return input_names[symbol.column] if isinstance(symbol, Input) else f"{symbol:.3g}"
