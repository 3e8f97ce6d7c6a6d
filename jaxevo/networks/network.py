"""One network, as users keep it."""

import dataclasses
from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, NamedTuple

from jaxevo.core.functions import name_reader
from jaxevo.core.model import Model
from jaxevo.core.task import Width
from jaxevo.data.labels import Labels
from jaxevo.data.units import Scaling
from jaxevo.export.lowering import Lowering
from jaxevo.export.program import Apply, Program, Recall, Remember, WeightedSum
from jaxevo.networks.activations import BUILT_IN, TANH, Activation
from jaxevo.schema import saved_as
from jaxevo.settings import Between, Finite, check


@saved_as("node", "activation", "bias", "links")
class Node(NamedTuple):
    """Gives activation(z), where z = Σ weight × source + bias."""

    activation: Activation
    bias: float
    links: tuple[tuple[int, float], ...]  # (source, weight); sources count inputs, memories, nodes


@saved_as("memory", "node", "gain", "offset")
class Memory(NamedTuple):
    """Holds tanh(gain × z + offset) for the next step, where z is a node's weighted sum."""

    node: int
    gain: float
    offset: float


@saved_as("network", "inputs", "outputs", "nodes", "memories", "labels")
@dataclasses.dataclass(frozen=True, repr=False)
class Network(Model):
    """An evolved network. Call it on rows of inputs, print it, export it or save it.

    A run gives one as `result.best`, and `jaxevo.load` reads one from a file.

    Args:
        inputs: the number of numeric inputs. A column of categories gives one for each level.
        outputs: the number of outputs.
        nodes: in the order of evaluation. Each follows its sources, and the outputs come last.
        memories: what a recurrent network keeps for its next step; None in a feed-forward one.
        labels: what the inputs and outputs mean: columns, categories, classes and actions.
    """

    kind: ClassVar[str] = "network"
    inputs: int
    outputs: int
    nodes: tuple[Node, ...]
    memories: tuple[Memory, ...] | None = None
    labels: Labels = Labels()  # noqa: RUF009

    @property
    def size(self) -> int:
        """Hidden nodes plus links."""
        return self.n_hidden + self.n_links

    @property
    def n_hidden(self) -> int:
        """The number of nodes that are neither inputs nor outputs."""
        return len(self.nodes) - self.outputs

    @property
    def n_links(self) -> int:
        """The number of weighted links. Biases are not counted."""
        return sum(len(node.links) for node in self.nodes)

    @property
    def memory(self) -> int | None:
        return None if self.memories is None else len(self.memories)

    def used_inputs(self) -> set[int]:
        return {source for node in self.nodes for source, _ in node.links if source < self.inputs}

    def factors(self) -> list[float]:
        return [weight for node in self.nodes for _, weight in node.links]

    def compute(self, columns: list[Any]) -> list[Any]:
        xp = columns[0].__array_namespace__()
        values = list(columns)  # of each source
        sums = []  # of each node
        for activation, bias, links in self.nodes:
            total = xp.zeros_like(columns[0])
            for source, weight in links:
                total += weight * values[source]  # in place, for NumPy
            sums.append(total + bias)
            values.append(activation.apply(xp, sums[-1]))
        kept = [xp.tanh(gain * sums[node] + offset) for node, gain, offset in self.memories or ()]
        return values[-self.outputs :] + kept

    def to_program(self) -> Program:
        memories = self.memories or ()
        program = Lowering(self.inputs, self.labels)
        values = program.read(self.used_inputs())  # the step of each source
        for slot in range(len(memories)):
            values[self.inputs + slot] = program.add(Recall(slot))

        first_node = self.inputs + len(memories)
        hidden = self.n_hidden
        sums = []  # the step of each node's sum
        for index, (activation, bias, links) in enumerate(self.nodes):
            sources = [values[source] for source, _ in links]
            weights = [weight for _, weight in links]
            sums.append(program.add(WeightedSum(sources, weights, bias)))
            name = f"h{index}" if index < hidden else f"y{index - hidden}"
            values[first_node + index] = program.add(Apply(activation, [sums[-1]]), name)

        for slot, (node, gain, offset) in enumerate(memories):
            scaled = program.add(WeightedSum([sums[node]], [gain], bias=offset or None))
            squashed = program.add(Apply(TANH, [scaled]))
            program.add(Remember(slot, squashed))
        outputs = [values[first_node + index] for index in range(hidden, len(self.nodes))]
        return program.finish(outputs, self.memory)

    def without_links_from(self, inputs: frozenset[int]) -> "Network":
        """A network with the same outputs wherever the `inputs` at these positions are 0."""
        if not inputs:
            return self
        nodes = []
        for activation, bias, links in self.nodes:
            kept = tuple((source, weight) for source, weight in links if source not in inputs)
            nodes.append(Node(activation, bias, kept))
        return dataclasses.replace(self, nodes=tuple(nodes))

    def rescaled(self, inputs: Scaling, outputs: Scaling) -> "Network":
        """The same network in other units, which are folded into its weights and biases.

        Args:
            inputs: is applied to what the new network is given.
            outputs: is undone on what this network gives. Its output nodes must be linear.
        """
        input_shifts = inputs.shifts.tolist()
        input_scales = inputs.scales.tolist()
        node_shifts = [0.0] * self.n_hidden + outputs.shifts.tolist()
        node_scales = [1.0] * self.n_hidden + outputs.scales.tolist()

        nodes = []
        for node, shift, scale in zip(self.nodes, node_shifts, node_scales, strict=True):
            links = []
            offsets = []  # what the inputs' shifts take from the node's sum
            for source, weight in node.links:
                if source < self.inputs:
                    offsets.append(weight * input_shifts[source] / input_scales[source])
                    weight /= input_scales[source]
                links.append((source, scale * weight))
            bias = (node.bias - sum(offsets)) * scale + shift
            nodes.append(Node(node.activation, bias, tuple(links)))

        def holding_the_same(node: int, gain: float, offset: float) -> Memory:
            scale = node_scales[node]
            return Memory(node, gain / scale, offset - gain * node_shifts[node] / scale)

        memories = self.memories and tuple(holding_the_same(*memory) for memory in self.memories)
        return dataclasses.replace(self, nodes=tuple(nodes), memories=memories)

    def __repr__(self) -> str:
        memory = "" if self.memory is None else f", memory={self.memory}"
        return (
            f"Network(inputs={self.inputs}, outputs={self.outputs},"
            f" hidden={self.n_hidden}, links={self.n_links}{memory})"
        )

    def to_record(self) -> dict[str, Any]:
        nodes = [
            {"activation": node.activation.name, "bias": node.bias, "links": node.links}
            for node in self.nodes
        ]
        return {"nodes": nodes, "memories": self.memories}

    @classmethod
    def from_record(cls, record: dict[str, Any], own: Iterable[Activation]) -> "Network":
        """The reverse of `to_record`, as `jaxevo.load` uses it. The labels are not read.

        Args:
            record: a saved file's contents, every part of which is checked.
            own: the user's own activations, which it may name.
        """
        inputs = record["inputs"]
        outputs = record["outputs"]
        check("inputs", inputs, Width)
        check("outputs", outputs, Annotated[int, Between(1, len(record["nodes"]))])
        activation_named = name_reader(own, Activation, BUILT_IN)

        def read_memory(node: Any, gain: Any, offset: Any) -> Memory:
            node = _index("a memory's node", node, len(record["nodes"]))
            return Memory(node, _number("a gain", gain), _number("an offset", offset))

        saved = record.get("memories")
        memories = None if saved is None else tuple(read_memory(*each) for each in saved)
        nodes: list[Node] = []
        for node in record["nodes"]:
            earlier = inputs + len(memories or ()) + len(nodes)
            links = tuple(
                (_index("a link's source", source, earlier), _number("a link's weight", weight))
                for source, weight in node["links"]
            )
            activation = activation_named(node["activation"])
            nodes.append(Node(activation, _number("a bias", node["bias"]), links))
        return cls(inputs, outputs, tuple(nodes), memories)


def _number(name: str, value: Any) -> float:
    check(name, value, Finite)
    return float(value)


def _index(name: str, value: Any, count: int) -> int:
    check(name, value, Annotated[int, Between(0, count - 1)])
    return value
