"""One network, as users keep it."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Annotated, Any, ClassVar, NamedTuple

from jaxevo.core.functions import name_reader
from jaxevo.core.model import Model
from jaxevo.core.task import Width
from jaxevo.data.labels import Labels
from jaxevo.data.units import Scaling
from jaxevo.export import python as export
from jaxevo.networks.activations import BUILT_IN, Activation
from jaxevo.schema import saved_as
from jaxevo.settings import Between, Finite, check

_TERMS_IN_A_LINE = 100  # Python's compiler recurses once for each term of a sum


@saved_as("node", "activation", "bias", "links")
class Node(NamedTuple):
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
    """Each node follows its sources, and the outputs come last."""

    kind: ClassVar[str] = "network"
    inputs: int
    outputs: int
    nodes: tuple[Node, ...]
    memories: tuple[Memory, ...] | None = None  # None in a feed-forward network
    labels: Labels = Labels()  # noqa: RUF009

    @property
    def size(self) -> int:
        return self.n_hidden + self.n_links

    @property
    def n_hidden(self) -> int:
        return len(self.nodes) - self.outputs

    @property
    def n_links(self) -> int:
        """Biases are not counted."""
        return sum(len(node.links) for node in self.nodes)

    @property
    def memory(self) -> int | None:
        return None if self.memories is None else len(self.memories)

    def used_inputs(self) -> set[int]:
        return {source for node in self.nodes for source, _ in node.links if source < self.inputs}

    def factors(self) -> list[float]:
        return [weight for node in self.nodes for _, weight in node.links]

    def compute(self, columns: list[Any]) -> list[Any]:
        xp, values, sums = columns[0].__array_namespace__(), list(columns), []
        for activation, bias, links in self.nodes:
            total = xp.zeros_like(columns[0])
            for source, weight in links:
                total += weight * values[source]  # in place, for NumPy
            sums.append(total + bias)
            values.append(activation.apply(xp, sums[-1]))
        kept = [xp.tanh(gain * sums[node] + offset) for node, gain, offset in self.memories or ()]
        return values[-self.outputs :] + kept

    def without_links_from(self, inputs: frozenset[int]) -> "Network":
        """The same outputs, wherever these inputs are 0."""
        nodes = (
            node._replace(links=tuple(link for link in node.links if link[0] not in inputs))
            for node in self.nodes
        )
        return dataclasses.replace(self, nodes=tuple(nodes)) if inputs else self

    def rescaled(self, inputs: Scaling, outputs: Scaling) -> "Network":
        """The network that scales its inputs, and undoes the scaling of its linear outputs."""
        (shifts, scales), nodes = (part.tolist() for part in inputs), []
        after = dict(
            enumerate(zip(*(part.tolist() for part in outputs), strict=True), self.n_hidden)
        )
        for n, (activation, bias, links) in enumerate(self.nodes):
            shift, scale = after.get(n, (0.0, 1.0))
            bias -= sum(w * shifts[s] / scales[s] for s, w in links if s < self.inputs)
            links = tuple((s, scale * (w / scales[s] if s < self.inputs else w)) for s, w in links)
            nodes.append(Node(activation, bias * scale + shift, links))

        def unchanged(node: int, gain: float, offset: float) -> Memory:
            shift, scale = after.get(node, (0.0, 1.0))
            return Memory(node, gain / scale, offset - gain * shift / scale)

        memories = self.memories and tuple(unchanged(*memory) for memory in self.memories)
        return dataclasses.replace(self, nodes=tuple(nodes), memories=memories)

    def to_python(self) -> str:
        results = self._names()[-self.outputs :]
        return export.python_module(
            self.inputs,
            self.labels,
            self.used_inputs(),
            self._statements(repr),
            results,
            self.memory,
        )

    def __str__(self) -> str:
        legend = []
        if self.labels.inputs or self.labels.categories:
            sources = self.labels.sources(self.inputs)
            for name, meaning, source in zip(
                self._names(), self.input_names, sources, strict=False
            ):
                legend.append(f"{name} is {repr(meaning) if source.level is None else meaning}")
        statements = [line.replace("math.", "") for line in self._statements("{:.4g}".format)]
        return "\n  ".join([repr(self), *legend, *statements])

    def __repr__(self) -> str:
        memory = "" if self.memory is None else f", memory={self.memory}"
        return (
            f"Network(inputs={self.inputs}, outputs={self.outputs},"
            f" hidden={self.n_hidden}, links={self.n_links}{memory})"
        )

    def _names(self) -> list[str]:
        counts = {"m": self.memory or 0, "h": self.n_hidden, "y": self.outputs}
        inner = [f"{letter}{n}" for letter, count in counts.items() for n in range(count)]
        return export.variables(self.inputs, self.labels) + inner

    def _statements(self, number: Callable[[float], str]) -> list[str]:
        names, statements = self._names(), []
        remembered = {memory.node for memory in self.memories or ()}
        for n, (activation, bias, links) in enumerate(self.nodes):
            name, partial = names[n - len(self.nodes)], f"z{n}"
            terms = [f"{number(weight)} * {names[source]}" for source, weight in links]
            terms.append(number(bias))
            named = n in remembered or not activation.built_in
            while len(terms) > _TERMS_IN_A_LINE or (named and terms != [partial]):
                statements.append(f"{partial} = {' + '.join(terms[:_TERMS_IN_A_LINE])}")
                terms[:_TERMS_IN_A_LINE] = [partial]
            statements.append(f"{name} = {activation.python.format(' + '.join(terms))}")
        for n, (node, gain, offset) in enumerate(self.memories or ()):
            shifted = f" + {number(offset)}" if offset else ""
            statements.append(f"m{n} = math.tanh({number(gain)} * z{node}{shifted})")
        return [statement.replace("+ -", "- ") for statement in statements]

    def to_record(self) -> dict[str, Any]:
        nodes = [
            {"activation": node.activation.name, "bias": node.bias, "links": node.links}
            for node in self.nodes
        ]
        return {"nodes": nodes, "memories": self.memories}

    @classmethod
    def from_record(cls, record: dict[str, Any], own: Iterable[Activation]) -> "Network":
        inputs, outputs, nodes = record["inputs"], record["outputs"], list[Node]()
        check("inputs", inputs, Width)
        check("outputs", outputs, Annotated[int, Between(1, len(record["nodes"]))])
        named = name_reader(own, Activation, BUILT_IN)

        def number(name: str, value: Any) -> float:
            check(name, value, Finite)
            return float(value)

        def index(name: str, value: Any, count: int) -> int:
            check(name, value, Annotated[int, Between(0, count - 1)])
            return value

        def memory(node: Any, gain: Any, offset: Any) -> Memory:
            node = index("a memory's node", node, len(record["nodes"]))
            return Memory(node, number("a gain", gain), number("an offset", offset))

        saved = record.get("memories")
        memories = None if saved is None else tuple(memory(*each) for each in saved)
        for node in record["nodes"]:
            earlier = inputs + len(memories or ()) + len(nodes)
            links = tuple(
                (index("a link's source", source, earlier), number("a link's weight", weight))
                for source, weight in node["links"]
            )
            nodes.append(Node(named(node["activation"]), number("a bias", node["bias"]), links))
        return cls(inputs, outputs, tuple(nodes), memories)
