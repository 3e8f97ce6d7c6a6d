"""A network, drawn in layers from left to right."""

from typing import NamedTuple

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from jaxevo.networks.network import Network
from jaxevo.plots import names
from jaxevo.plots.canvas import BLUE, GOLD, GREY, PALE, RED, axes_for, figure_of, write_beside

_MOST_UNUSED = 20  # inputs; of a network with more, only those that it reads are drawn
_MOST_LARGE = 12  # nodes in a layer; more are drawn smaller
_MOST_LABELLED = 70  # the same; more are drawn as dots
_DASHED = (0, (3, 1.5))

Places = dict[int, np.ndarray]  # each node's x and y


class _Link(NamedTuple):
    source: int
    target: int
    weight: float
    is_delayed: bool


class _Nodes(NamedTuple):
    """Those that are drawn, by the numbers that links know them by."""

    inputs: list[int]
    hidden: list[int]
    outputs: list[int]


def network(network: Network, axes: Axes | None = None) -> Figure:
    """Blue links are positive and red negative; wide ones are strong, and dashed ones delayed.

    Args:
        network: a champion, such as `result.best`.
        axes: to draw on; by default those of a new figure.
    """
    nodes, links = _graph(network)
    layers, places = _layout(nodes, links)
    tallest = max(map(len, layers))
    axes = axes_for(
        axes, width=min(3 + 1.3 * len(layers), 14), height=min(2.4 + 0.28 * tallest, 12)
    )
    _draw_links(axes, links, places)
    if tallest <= _MOST_LABELLED:
        area, font = (260, 9) if tallest <= _MOST_LARGE else (70, 7)
        _draw_nodes(axes, nodes, places, area)
        _label_nodes(axes, network, nodes, places, gap=4 + area**0.5 / 2, font=font)
    else:
        _draw_nodes(axes, nodes, places, area=8)

    keys = [
        Line2D([], [], color=BLUE, label="positive"),
        Line2D([], [], color=RED, label="negative"),
    ]
    if network.memories:
        keys.append(Line2D([], [], color=GREY, linestyle="--", label="delayed"))
    axes.legend(handles=keys, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False)
    axes.margins(0.08)
    axes.update_datalim([(0, 0), (0, 1)])
    axes.set_axis_off()
    return figure_of(axes)


def _graph(network: Network) -> tuple[_Nodes, list[_Link]]:
    """A link from a memory becomes a delayed link from the node that it remembers."""
    memories = network.memories or ()
    first_node = network.inputs + len(memories)
    links = []
    for target, node in enumerate(network.nodes, first_node):
        for source, weight in node.links:
            is_delayed = network.inputs <= source < first_node
            if is_delayed:
                source = first_node + memories[source - network.inputs].node
            links.append(_Link(source, target, weight, is_delayed))

    inputs = range(network.inputs) if network.inputs <= _MOST_UNUSED else network.used_inputs()
    first_output = first_node + network.n_hidden
    nodes = _Nodes(
        inputs=sorted(inputs),
        hidden=list(range(first_node, first_output)),
        outputs=list(range(first_output, first_output + network.outputs)),
    )
    return nodes, links


def _layout(nodes: _Nodes, links: list[_Link]) -> tuple[list[list[int]], Places]:
    """The layers, which stand one unit apart and each fill the height from 0 to 1."""
    graph = nx.DiGraph([(link.source, link.target) for link in links if not link.is_delayed])
    graph.add_nodes_from([*nodes.inputs, *nodes.hidden, *nodes.outputs])
    hidden = map(sorted, nx.topological_generations(graph.subgraph(nodes.hidden)))
    layers = [layer for layer in (nodes.inputs, *hidden, nodes.outputs) if layer]
    places = nx.multipartite_layout(graph, dict(enumerate(layers)))
    for x, layer in enumerate(layers):
        in_order = sorted(layer, key=lambda node: (places[node][1], node))
        for rank, node in enumerate(in_order):
            places[node] = np.array([x, 1 - (rank + 0.5) / len(layer)])
    return layers, places


def _draw_links(axes: Axes, links: list[_Link], places: Places) -> None:
    strengths = [abs(link.weight) for link in links]
    typical = np.quantile(strengths or [1], 0.9) or 1
    thickest = 3.0 if len(links) < 60 else 1.5
    curves = LineCollection(
        [_curve(places[link.source], places[link.target], link.is_delayed) for link in links],
        colors=[BLUE if link.weight > 0 else RED for link in links],
        linewidths=[0.3 + thickest * min(strength / typical, 1.3) for strength in strengths],
        linestyles=[_DASHED if link.is_delayed else "solid" for link in links] or "solid",
        alpha=0.8 if len(links) < 300 else 0.35,
    )
    axes.add_collection(curves)


def _curve(start: np.ndarray, end: np.ndarray, is_delayed: bool) -> np.ndarray:
    """[points, 2]. A link that skips a layer or is delayed bends, so as to pass other nodes by."""
    t = np.linspace(0, 1, 24)[:, None]
    if (start == end).all():  # a loop above the node
        rise = np.sin(np.pi * t)
        return start + np.hstack([0.1 * rise * np.sin(2 * np.pi * t), 0.22 * rise])
    along = end - start
    across, up = along
    if is_delayed:
        bend = 0.2 * np.array([-up, across / max(1, abs(across))])
    elif across > 1:
        is_high = start[1] + end[1] > 1
        bend = np.array([0, 0.12 if is_high else -0.12])
    else:
        bend = np.zeros(2)
    return start + t * along + 4 * t * (1 - t) * bend


def _draw_nodes(axes: Axes, nodes: _Nodes, places: Places, area: float) -> None:
    fills = dict.fromkeys(nodes.inputs, PALE) | dict.fromkeys(nodes.outputs, GOLD)
    colours = [fills.get(node, "white") for node in places]
    xs, ys = np.transpose(list(places.values()))
    axes.scatter(xs, ys, s=area, c=colours, edgecolors=GREY, zorder=3)


def _label_nodes(
    axes: Axes, network: Network, nodes: _Nodes, places: Places, gap: float, font: int
) -> None:
    """Inputs on their left and outputs on their right; activations above, if they differ."""

    def label(node: int, text: str, offset: tuple[float, float], align: str) -> None:
        write_beside(axes, text, places[node], offset, ha=align, va="center", size=font)

    input_names = names.of_inputs(network, most=18)
    for node in nodes.inputs:
        label(node, input_names[node], offset=(-gap, 0), align="right")
    for node, name in zip(nodes.outputs, names.of_outputs(network), strict=True):
        label(node, name, offset=(gap, 0), align="left")
    activations = [node.activation.name for node in network.nodes[: network.n_hidden]]
    if len(set(activations)) > 1:
        for node, name in zip(nodes.hidden, activations, strict=True):
            label(node, names.shortened(name), offset=(0, gap + 2), align="center")
