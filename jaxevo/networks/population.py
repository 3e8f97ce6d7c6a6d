"""A population of networks, as problems and users see it."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxevo.core.learning import Training, learn
from jaxevo.core.population import Models
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.data.units import Units
from jaxevo.device.backend import TILE, Backend
from jaxevo.device.dispatch import Call, run_jobs
from jaxevo.device.tiling import buckets, map_models
from jaxevo.host import memory
from jaxevo.host.indices import check_padding, one_each, positions
from jaxevo.host.sizes import round_down, round_up
from jaxevo.networks.activations import IDENTITY, STEEP_SIGMOID, STEEP_TANH, Activation
from jaxevo.networks.evaluation import layered, packing
from jaxevo.networks.evaluation.forward import PaddedNetworks, TableErrors
from jaxevo.networks.genome.checks import check_genomes, checked_pool
from jaxevo.networks.genome.encoding import decode
from jaxevo.networks.genome.gene_pools import NodePool
from jaxevo.networks.genome.genomes import Genomes, copy_genomes, gene_places, join_genomes
from jaxevo.networks.network import Network
from jaxevo.schema import saved_as
from jaxevo.tables.losses import LOSSES, Loss
from jaxevo.tables.real import BATCH, RealTable
from jaxevo.tables.table import Table

_FEWEST_SLOTS_ON_TABLES = 16  # a narrower matrix product is no faster
_LAYERED_BYTES = 2**28  # for one chunk on a GPU


@saved_as("networks", "genomes", "task", "activations", "training", "steps", "pool")
@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Networks(Models):
    """A network's size is its link genes plus its hidden nodes."""

    genomes: Genomes
    task: Task
    activations: tuple[Activation, ...] = (STEEP_TANH,)
    training: Training | None = None
    # [P] float32, each one's inherited share of the mutation step and learning rate. None is 1.
    steps: np.ndarray | None = None
    pool: NodePool | None = None  # the splits that made their nodes, where those are remembered
    _: dataclasses.KW_ONLY
    trusted: dataclasses.InitVar[bool] = False  # our own operators made them, so they are sound

    def __post_init__(self, trusted: bool) -> None:
        if not trusted:
            self.check()

    def check(self) -> None:
        genomes = self.genomes
        check_genomes("genomes", genomes)
        have = genomes.inputs, genomes.outputs, genomes.kinds
        needed = self.task.inputs, self.task.outputs, len(self.activations)
        if have != needed:
            raise ValueError(
                f"the genomes' inputs, outputs and activations are {have}, not {needed}"
            )
        if self.steps is not None:
            one_each("steps", self.steps, len(self))
        if self.pool is not None:
            checked_pool(self.pool, genomes)

    @property
    def sizes(self) -> np.ndarray:
        return self.genomes.counts - self.task.outputs

    def __len__(self) -> int:
        return len(self.genomes.counts)

    def model(self, index: int) -> Network:
        index = self.position(index)
        network = decode(self.genomes, index, self.activations, output_activation(self.task))
        if (units := units_of(self.task)) is None:
            return network
        if self.task.table is not None:
            network = network.without_links_from(self.task.table.constant_inputs)
        rescaled = network.rescaled(units.inputs, units.outputs)
        return dataclasses.replace(rescaled, labels=units.labels)

    def take(self, members: Any) -> "Networks":
        members = positions(members, len(self))
        genomes = copy_genomes(self.genomes, members)
        steps = None if self.steps is None else self.steps[members]
        return Networks(
            genomes,
            self.task,
            self.activations,
            training=self.training,
            steps=steps,
            pool=self.pool,
            trusted=True,
        )

    def join(self, others: Any) -> "Networks":
        self.check_joinable(others, Networks)
        is_recurrent = self.genomes.recurrent, others.genomes.recurrent
        if self.activations != others.activations or is_recurrent[0] != is_recurrent[1]:
            raise ValueError("networks can be joined only with the same activations and recurrent")
        others.check()
        self.check()
        pool = None
        if self.pool is not None and others.pool is not None:
            pool = max(self.pool, others.pool, key=lambda each: each.next_node)  # the later one
        return Networks(
            join_genomes([self.genomes, others.genomes]),
            self.task,
            self.activations,
            training=self.training,
            steps=np.concatenate([self.own_steps(), others.own_steps()]),
            pool=pool,
            trusted=True,
        )

    def own_steps(self) -> np.ndarray:
        """[P] `steps`, with None written out."""
        return np.ones(len(self), np.float32) if self.steps is None else self.steps

    def without_table(self) -> "Networks":
        task = dataclasses.replace(self.task, table=None, units=units_of(self.task))
        return dataclasses.replace(self, task=task, trusted=True)

    def slots(self) -> np.ndarray:
        return self.genomes.hidden

    def memory(self, slots: int) -> int:
        return self.task.outputs + slots if self.genomes.recurrent else 0

    def padded_bytes(self, slots: int) -> int:
        return 4 * (slots + self.task.outputs) * (1 + self.task.inputs + slots + self.memory(slots))

    def pad(self, members: np.ndarray, slots: int, tiles: int, width: int) -> PaddedNetworks:
        members = check_padding(members, self.slots(), slots, tiles, width)
        task, choice = self.task, len(self.activations) > 1
        columns = 1 + task.inputs + slots + self.memory(slots)
        weights = memory.empty((tiles, task.outputs + slots, columns, width), np.float32)
        kinds = memory.empty((tiles * choice, slots, width), np.int32)
        packing.pack(self.genomes, members, weights, kinds)
        fixed = task.outputs, self.genomes.recurrent, self.activations, output_activation(task)
        return PaddedNetworks(weights, kinds if choice else None, *fixed)

    def score_table(self, table: Table, backend: Backend) -> Scores:
        self.check_table(table)
        if isinstance(table, RealTable):
            learned, errors = learn(self, self.training, table, backend)
            return Scores(*table.fitness(errors), models=learned)
        errors, wrong = self._errors_in_tiles(table, LOSSES["squared"], backend)
        return Scores(table.fitness(errors)[0], solved=wrong == 0)

    def _errors_in_tiles(self, table: Table, loss: Loss, backend: Backend) -> np.ndarray:
        rows = 128 if backend.gpu_schedule else 8
        function, blocks = (
            TableErrors(loss, backend.gpu_schedule),
            table.on(backend, "for_networks", rows),
        )
        row_bytes = 4 * blocks[0].shape[1] * backend.gpu_schedule  # a CPU's stay in the cache

        def work_bytes(slots: int) -> int:
            return row_bytes * (slots + self.task.outputs)

        return map_models(function, self, backend, shared=blocks, work_bytes=work_bytes).T

    def errors(self, table: RealTable, backend: Backend) -> np.ndarray:
        if len(self) >= TILE // 2 and self.slots().mean() < _FEWEST_SLOTS_ON_TABLES:
            return self._errors_in_tiles(table, table.loss, backend)[0]
        errors = np.empty(len(self), np.float32)

        def score(members: np.ndarray, networks: PaddedNetworks, depth: int) -> Call:
            def collect(losses: np.ndarray) -> None:
                errors[members] = losses[: len(members)]

            return Call(layered.Errors(table.loss, depth), (networks,), collect)

        self._in_layered_chunks(score, (table.on(backend, "network_batches"),), backend)
        return errors

    def trained(self, training: Training, table: RealTable, backend: Backend) -> "Networks":
        copy = self.take(np.arange(len(self)))

        def train(members: np.ndarray, networks: PaddedNetworks, depth: int) -> Call:
            def collect(weights: np.ndarray) -> None:
                packing.unpack(copy.genomes, members, weights[..., None].copy())

            rates = np.full(len(networks.weights), training.rate, np.float32)
            rates[: len(members)] *= 1 if self.steps is None else self.steps[members]
            return Call(
                layered.Train(table.loss, depth, training.steps), (networks, rates), collect
            )

        first, decay = np.int32(training.first_batch), np.float32(training.decay / table.evidence)
        self._in_layered_chunks(
            train, (table.on(backend, "network_training_batches"), first, decay), backend
        )
        return copy

    def with_values_of(self, members: np.ndarray, others: "Networks") -> "Networks":
        weights = self.genomes.weights.copy()
        weights[gene_places(self.genomes, members)] = others.genomes.weights
        genomes = self.genomes._replace(weights=weights)
        return dataclasses.replace(self, genomes=genomes, trusted=True)

    def _in_layered_chunks(self, call: Callable, shared: tuple, backend: Backend) -> None:
        """Runs each `call(members, networks, depth)`, with the population as the first axis."""

        def prepare(job: tuple[np.ndarray, int, int]) -> Call:
            members, slots, count = job
            networks = jax.tree.map(lambda a: a[..., 0], self.pad(members, slots, count, 1))
            networks.weights[len(members) :] = 0
            return call(members, networks, round_up(packing.depth(networks.weights, slots), 2))

        jobs = []
        for slots, rows in buckets(self.slots().clip(_FEWEST_SLOTS_ON_TABLES), backend):
            count = min(round_up(len(rows) // 2, 4, 4), 32)
            if backend.gpu_schedule:
                each = 8 * (self.padded_bytes(slots) + 4 * BATCH * slots)  # gradients included
                count = min(round_up(len(rows), 32, 8), round_down(max(1, _LAYERED_BYTES // each)))
            jobs += [(rows[n : n + count], slots, count) for n in range(0, len(rows), count)]
        run_jobs(jobs, prepare, shared, backend, _LAYERED_BYTES if backend.gpu_schedule else 1)


def output_activation(task: Task) -> Activation:
    return IDENTITY if task.kind == "real" else STEEP_SIGMOID


def units_of(task: Task) -> Units | None:
    table = task.table
    if table is None:
        return task.units
    return Units(table.network_scaling, table.y_scaling, table.labels)
