"""One network, as users keep it."""

import dataclasses
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from jaxevo import export
from jaxevo.labels import Labels
from jaxevo.models import Model
from jaxevo.networks.activations import ACTIVATIONS, Activation
from jaxevo.settings import Between, Finite, check
from jaxevo.task import Width

_TERMS_IN_A_LINE = 100  # Python's compiler recurses once for each term of a sum


class Node(NamedTuple):
    activation: Activation
    bias: float
    links: tuple[tuple[int, float], ...]  # (source, weight); sources count inputs, then nodes


@dataclasses.dataclass(frozen=True, repr=False)
class Network(Model):
    """A feed-forward network. Each node follows its sources, and the outputs come last."""

    kind: ClassVar[str] = "network"
    inputs: int
    outputs: int
    nodes: tuple[Node, ...]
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

    def compute(self, columns: list[Any]) -> list[Any]:
        values = list(columns)
        zero = columns[0].__array_namespace__().zeros_like(columns[0])
        for node in self.nodes:
            total = sum((weight * values[source] for source, weight in node.links), zero)
            values.append(node.activation.function(total + node.bias))
        return values[-self.outputs :]

    def to_python(self) -> str:
        names = self._names()
        return export.python_module(
            self.inputs, self.labels, self._statements(repr), names[-self.outputs :]
        )

    def __str__(self) -> str:
        legend = [f"x{n} is {name!r}" for n, name in enumerate(self.labels.inputs or ())]
        statements = [line.replace("math.", "") for line in self._statements("{:.4g}".format)]
        return "\n  ".join([repr(self), *legend, *statements])

    def __repr__(self) -> str:
        return (
            f"Network(inputs={self.inputs}, outputs={self.outputs},"
            f" hidden={self.n_hidden}, links={self.n_links})"
        )

    def _names(self) -> list[str]:
        hidden = [f"h{n}" for n in range(self.n_hidden)]
        return export.input_names(self.inputs) + hidden + [f"y{n}" for n in range(self.outputs)]

    def _statements(self, number: Callable[[float], str]) -> list[str]:
        names, statements = self._names(), []
        for name, node in zip(names[self.inputs :], self.nodes, strict=True):
            terms = [f"{number(weight)} * {names[source]}" for source, weight in node.links]
            terms.append(number(node.bias))
            while len(terms) > _TERMS_IN_A_LINE:
                statements.append(f"{name} = {' + '.join(terms[:_TERMS_IN_A_LINE])}")
                terms[:_TERMS_IN_A_LINE] = [name]
            statements.append(f"{name} = {node.activation.python.format(' + '.join(terms))}")
        return [statement.replace("+ -", "- ") for statement in statements]

    def to_record(self) -> dict[str, Any]:
        nodes = [
            {"activation": node.activation.name, "bias": node.bias, "links": node.links}
            for node in self.nodes
        ]
        return {"nodes": nodes}

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Network":
        inputs, outputs, nodes = record["inputs"], record["outputs"], list[Node]()
        check("inputs", inputs, Width)
        check("outputs", outputs, Annotated[int, Between(1, len(record["nodes"]))])
        for node in record["nodes"]:
            check("activation", node["activation"], Literal[tuple(ACTIVATIONS)])
            check("a bias", node["bias"], Finite)
            earlier = Annotated[int, Between(0, inputs + len(nodes) - 1)]
            for source, weight in node["links"]:
                check("a link's source", source, earlier)
                check("a link's weight", weight, Finite)
            links = tuple((source, float(weight)) for source, weight in node["links"])
            nodes.append(Node(ACTIVATIONS[node["activation"]], float(node["bias"]), links))
        return cls(inputs, outputs, tuple(nodes))
