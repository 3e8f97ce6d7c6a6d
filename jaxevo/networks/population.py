"""A population of networks, as problems and users see it."""

import dataclasses
from typing import Any

import numpy as np

from jaxevo.core.learning import Training, learn
from jaxevo.core.population import Models
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.data.units import Units
from jaxevo.device.backend import Backend
from jaxevo.host import memory
from jaxevo.host.indices import check_padding, one_each, positions
from jaxevo.networks.activations import IDENTITY, STEEP_SIGMOID, STEEP_TANH, Activation
from jaxevo.networks.evaluation import packing, schedules
from jaxevo.networks.evaluation.forward import PaddedNetworks
from jaxevo.networks.genome.checks import check_genomes, checked_pool
from jaxevo.networks.genome.encoding import decode
from jaxevo.networks.genome.gene_pools import NodePool
from jaxevo.networks.genome.genomes import Genomes, copy_genomes, gene_places, join_genomes
from jaxevo.networks.network import Network
from jaxevo.schema import saved_as
from jaxevo.tables.losses import LOSSES
from jaxevo.tables.real import RealTable
from jaxevo.tables.table import Table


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
        task = self.task
        has_choice = len(self.activations) > 1
        columns = 1 + task.inputs + slots + self.memory(slots)
        weights = memory.empty((tiles, task.outputs + slots, columns, width), np.float32)
        kinds = memory.empty((tiles if has_choice else 0, slots, width), np.int32)
        packing.pack(self.genomes, members, weights, kinds)
        return PaddedNetworks(
            weights,
            kinds if has_choice else None,
            outputs=task.outputs,
            recurrent=self.genomes.recurrent,
            activations=self.activations,
            output_activation=output_activation(task),
        )

    def score_table(self, table: Table, backend: Backend) -> Scores:
        self.check_table(table)
        if isinstance(table, RealTable):
            learned, errors = learn(self, self.training, table, backend)
            return Scores(*table.fitness(errors), models=learned)
        errors, wrong = schedules.errors_in_tiles(self, table, LOSSES["squared"], backend)
        return Scores(table.fitness(errors)[0], solved=wrong == 0)

    def score_cases(self, table: Table, rows: np.ndarray, backend: Backend) -> Scores:
        scores = self.score_table(table, backend)
        learned = self if scores.models is None else scores.models
        loss = table.loss if isinstance(table, RealTable) else LOSSES["squared"]
        errors = schedules.case_errors(learned, table, rows, loss, backend)
        return dataclasses.replace(scores, case_errors=errors)

    def errors(self, table: RealTable, backend: Backend) -> np.ndarray:
        return schedules.errors(self, table, backend)

    def trained(self, training: Training, table: RealTable, backend: Backend) -> "Networks":
        copy = self.take(np.arange(len(self)))
        schedules.train(self, self.steps, training, table, backend, into=copy.genomes)
        return copy

    def with_values_of(self, members: np.ndarray, others: "Networks") -> "Networks":
        weights = self.genomes.weights.copy()
        weights[gene_places(self.genomes, members)] = others.genomes.weights
        genomes = self.genomes._replace(weights=weights)
        return dataclasses.replace(self, genomes=genomes, trusted=True)


def output_activation(task: Task) -> Activation:
    return IDENTITY if task.kind == "real" else STEEP_SIGMOID


def units_of(task: Task) -> Units | None:
    table = task.table
    if table is None:
        return task.units
    return Units(table.network_scaling, table.y_scaling, table.labels)
