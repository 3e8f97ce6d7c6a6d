"""A population of networks, as problems and users see it."""

import dataclasses
import graphlib
from collections.abc import Callable

import numpy as np

from jaxevo import host, memory
from jaxevo.compiling import compiled
from jaxevo.devices import Backend, round_down, round_up
from jaxevo.learning import Lesson, learn
from jaxevo.models import Models
from jaxevo.networks import layered, packing
from jaxevo.networks.activations import IDENTITY, STEEP_SIGMOID, STEEP_TANH, Activation
from jaxevo.networks.forward import PaddedNetworks, table_errors
from jaxevo.networks.gene_pools import BIAS, source_of, target_of
from jaxevo.networks.genomes import Genomes, copy_genomes, first_hidden, gene_places, genes_of
from jaxevo.networks.network import Network, Node
from jaxevo.tables.real import RealTable
from jaxevo.tables.table import Table
from jaxevo.task import Scores, Task
from jaxevo.tiling import buckets, map_models

_FEWEST_SLOTS_ON_TABLES = 16  # a narrower matrix product is no faster


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Networks(Models):
    """A network's size is its links plus its hidden nodes."""

    genomes: Genomes
    task: Task
    lesson: Lesson | None = None
    paces: np.ndarray | None = None  # [P] float32, each one's share of the lesson's rate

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
        network = Network(inputs, self.task.outputs, tuple(nodes))
        return network if self.task.table is None else _in_users_units(network, self.task.table)

    def take(self, members: np.ndarray) -> "Networks":
        paces = None if self.paces is None else self.paces[members]
        return Networks(copy_genomes(self.genomes, members), self.task, paces=paces)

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
        if isinstance(table, RealTable):
            learned, errors = learn(self, self.lesson, table, backend)
            return Scores(*table.fitness(errors), models=learned)
        rows = table.on(backend, "for_networks")
        errors, wrong = map_models(table_errors, self, backend, shared=rows)
        return Scores(table.fitness(errors)[0], solved=wrong == 0)

    def errors(self, table: RealTable, backend: Backend) -> np.ndarray:
        errors, batches = np.empty(len(self), np.float32), table.on(backend, "network_batches")

        def score(members: np.ndarray, weights: np.ndarray, depth: int) -> None:
            run = compiled(layered.Errors(table.loss, depth), backend)
            errors[members] = np.asarray(run(weights, batches))[: len(members)]

        self._in_layered_chunks(score, backend)
        return errors

    def trained(self, lesson: Lesson, table: RealTable, backend: Backend) -> "Networks":
        copy, batches = self.take(np.arange(len(self))), table.on(backend, "network_batches")
        decay = np.float32(lesson.decay / table.evidence)

        def train(members: np.ndarray, weights: np.ndarray, depth: int) -> None:
            rates = np.full(len(weights), lesson.rate, np.float32)
            rates[: len(members)] *= 1 if self.paces is None else self.paces[members]
            run = compiled(layered.Train(table.loss, depth, lesson.steps), backend)
            learned = np.array(run(weights, batches, np.int32(lesson.first_batch), rates, decay))
            packing.unpack(copy.genomes, members, learned[..., None])

        self._in_layered_chunks(train, backend)
        return copy

    def with_values_of(self, members: np.ndarray, others: "Networks") -> "Networks":
        weights = self.genomes.weights.copy()
        weights[gene_places(self.genomes, members)] = others.genomes.weights
        return dataclasses.replace(self, genomes=self.genomes._replace(weights=weights))

    def _in_layered_chunks(self, work: Callable, backend: Backend) -> None:
        """Calls `work(members, weights, depth)`, with the population as the weights' first axis."""

        def one_chunk(job: tuple[np.ndarray, int, int]) -> None:
            members, slots, count = job
            weights = np.asarray(self.pad(members, slots, count, 1).weights)[..., 0]
            weights[len(members) :] = 0
            work(members, weights, round_up(packing.depth(weights, slots), 2))

        jobs = []
        for slots, rows in buckets(self.slots().clip(_FEWEST_SLOTS_ON_TABLES)):
            count = min(round_up(len(rows) // 2, 4, 4), 32)
            if backend.wide:
                most = round_down(max(1, 2**26 // self.padded_bytes(slots)))
                count = min(round_up(len(rows), 32, 8), 2048, most)
            jobs += [(rows[n : n + count], slots, count) for n in range(0, len(rows), count)]
        host.in_threads(one_chunk, jobs)


def _in_users_units(network: Network, table: RealTable) -> Network:
    """Folds the table's scaling into the weights and biases."""
    (shifts, scales), nodes = (part.tolist() for part in table.network_scaling), []
    for n, (activation, bias, links) in enumerate(network.nodes, -network.n_hidden):
        bias -= sum(w * shifts[s] / scales[s] for s, w in links if s < network.inputs)
        links = tuple((s, w / scales[s] if s < network.inputs else w) for s, w in links)
        if n >= 0:  # an output
            shift, scale = (float(part[n]) for part in table.y_scaling)
            bias, links = bias * scale + shift, tuple((s, w * scale) for s, w in links)
        nodes.append(Node(activation, bias, links))
    return dataclasses.replace(network, nodes=tuple(nodes), labels=table.labels)
