"""A population of networks, as problems and users see it."""

import dataclasses
import graphlib

import numpy as np

from jaxevo import memory
from jaxevo.devices import Backend
from jaxevo.models import Models
from jaxevo.networks import packing
from jaxevo.networks.activations import IDENTITY, STEEP_SIGMOID, STEEP_TANH, Activation
from jaxevo.networks.forward import PaddedNetworks, table_errors
from jaxevo.networks.gene_pools import BIAS, source_of, target_of
from jaxevo.networks.genomes import Genomes, copy_genomes, first_hidden, genes_of
from jaxevo.networks.network import Network, Node
from jaxevo.tables.table import Table
from jaxevo.task import Scores, Task
from jaxevo.tiling import map_models


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Networks(Models):
    """A network's size is its links plus its hidden nodes."""

    genomes: Genomes
    task: Task

    @property
    def sizes(self) -> np.ndarray:
        return self.genomes.counts - self.task.outputs

    @property
    def output_activation(self) -> Activation:
        return IDENTITY if self.task.kind == "real" else STEEP_SIGMOID

    def model(self, index: int) -> Network:
        incoming: dict[int, dict[int, float]] = {}
        ids, weights = genes_of(self.genomes, index)
        for gene, weight in zip(ids.tolist(), weights.tolist(), strict=True):
            incoming.setdefault(target_of(gene), {})[source_of(gene)] = weight

        inputs, hidden_from = self.task.inputs, first_hidden(self.genomes)
        order = graphlib.TopologicalSorter(incoming).static_order()
        hidden = [node for node in order if node >= hidden_from]
        outputs = range(1 + inputs, hidden_from)
        places = {node: place for place, node in enumerate([*range(1, 1 + inputs), *hidden])}

        def build(node: int, activation: Activation) -> Node:
            bias = incoming[node].pop(BIAS)
            links = sorted((places[source], weight) for source, weight in incoming[node].items())
            return Node(activation, bias, tuple(links))

        nodes = [build(node, STEEP_TANH) for node in hidden]
        nodes += [build(node, self.output_activation) for node in outputs]
        return Network(inputs, self.task.outputs, tuple(nodes))

    def take(self, members: np.ndarray) -> "Networks":
        return Networks(copy_genomes(self.genomes, members), self.task)

    def slots(self) -> np.ndarray:
        return self.genomes.hidden

    def padded_bytes(self, slots: int) -> int:
        return 4 * (slots + self.task.outputs) * (1 + self.task.inputs + slots)

    def pad(self, members: np.ndarray, slots: int, tiles: int, width: int) -> PaddedNetworks:
        shape = tiles, slots + self.task.outputs, 1 + self.task.inputs + slots, width
        weights = memory.empty(shape, np.float32)
        packing.pack(self.genomes, members, weights)
        return PaddedNetworks(weights, self.task.outputs, self.output_activation)  # type: ignore[arg-type]

    def score_table(self, table: Table, backend: Backend) -> Scores:
        errors, wrong = map_models(
            table_errors, self, backend, shared=table.on(backend, "for_networks")
        )
        return Scores(table.fitness(errors)[0], solved=wrong == 0)
