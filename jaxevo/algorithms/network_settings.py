"""The settings that NNDT and NEAT share, and the first population that they lead to."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxevo.core.learning import LearningSettings, Training
from jaxevo.core.model import Model
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.host.indices import check_generator, whole_numbers
from jaxevo.networks import activations
from jaxevo.networks.genome.encoding import encode
from jaxevo.networks.genome.gene_pools import NodePool, empty_pool
from jaxevo.networks.genome.genomes import Anatomy, Genomes, first_hidden
from jaxevo.networks.genome.initial import first_genomes, with_first
from jaxevo.networks.network import Network
from jaxevo.networks.population import Networks, output_activation, units_of
from jaxevo.settings import PopulationSize, Share, Size, is_built_in

_BYTES_A_NETWORK = 400  # on the host, for all that a generation needs beside its genes
BYTES_A_GENE = 30
_MOST_HIDDEN = 100_000  # in a first network


@dataclasses.dataclass(frozen=True, kw_only=True)
class NetworkSettings(LearningSettings):
    """What all methods for networks have.

    Args:
        population: the networks in a generation.
        recurrent: whether links may be delayed by a step, which gives networks a memory.
        activations: names and `Activation`s, at most 16. Each new hidden node draws one.
        activation_rate: the chance that one hidden node of a child draws its activation again.
        initial_weight, initial_bias: the first networks' values are uniform within ± these.
        weight_decay: the precision of a normal prior on the links, in learning steps.
    """

    population: PopulationSize = 150
    recurrent: bool = False
    activations: Any = ("steep_tanh",)
    activation_rate: Share = 0.1
    initial_weight: Size = 1.3
    initial_bias: Size = 0.0
    weight_decay: Size = 30.0

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "activations", activations.resolve(self.activations))

    def training(self) -> Training | None:
        training = super().training()
        return training and dataclasses.replace(training, decay=self.weight_decay)

    def bytes_each(self, task: Task) -> int:
        genes = (2 + task.inputs) * task.outputs
        return _BYTES_A_NETWORK + BYTES_A_GENE * genes

    def first_networks(
        self, rng: np.random.Generator, task: Task, hidden: np.ndarray, champions: Sequence[Model]
    ) -> tuple[Genomes, NodePool]:
        """The champions, then random networks of which the i-th has `hidden[i]` hidden nodes."""
        if self.recurrent and task.has_rows:
            raise ValueError("a table's rows have no order to remember; set recurrent=False")
        check_generator(rng)
        hidden = whole_numbers("hidden", hidden, 0, _MOST_HIDDEN)
        if len(hidden) < max(1, len(champions)):
            raise ValueError("hidden must have a number for each network, champions included")
        anatomy = Anatomy(task.inputs, task.outputs, len(self.activations), self.recurrent)
        genomes = first_genomes(rng, hidden, anatomy, self.initial_weight, self.initial_bias)
        if champions:
            genomes = with_first(genomes, [self._genes(model, task) for model in champions])
        next_node = first_hidden(genomes) + anatomy.kinds * int(genomes.hidden.max())
        return genomes, empty_pool(next_node)

    def parents(self, asked: Networks, scores: Scores) -> Genomes:
        """The genomes to breed from, with what they learned if that is inherited."""
        if self.lamarckian and scores.models is not None:
            return scores.models.genomes
        return asked.genomes

    def to_score(
        self, genomes: Genomes, task: Task, generation: int, pool: NodePool | None = None
    ) -> Networks:
        """The genomes as a population for `ask`, which learns as this generation should."""
        return Networks(
            genomes,
            task,
            self.activations,
            training=self.training_for(task, generation),
            pool=pool,
            trusted=is_built_in(self),
        )

    def _genes(self, model: Model, task: Task) -> tuple[np.ndarray, np.ndarray]:
        if not isinstance(model, Network):
            raise ValueError(f"{type(self).__name__} can start only from networks, not {model!r}")
        if (model.inputs, model.outputs) != (task.inputs, task.outputs):
            raise ValueError(f"a champion must have the task's inputs and outputs, not {model!r}")
        if model.memories and not self.recurrent:
            raise ValueError("an initial network has memory, so set recurrent=True")
        for node in model.nodes[: model.n_hidden]:
            if node.activation not in self.activations:
                raise ValueError(
                    f"an initial network uses {node.activation.name}, so add it to activations"
                )
        needed = output_activation(task)
        for node in model.nodes[model.n_hidden :]:
            if node.activation != needed:
                raise ValueError(
                    f"this problem needs {needed.name} outputs,"
                    f" and an initial network has {node.activation.name}"
                )
        first_output = model.inputs + (model.memory or 0) + model.n_hidden
        if any(source >= first_output for node in model.nodes for source, _ in node.links):
            raise ValueError("in an initial network, only a memory may read an output")
        units = units_of(task)
        if units is not None:
            model = model.rescaled(units.inputs.inverse(), units.outputs.inverse())
        for memory in model.memories or ():
            if not np.allclose((memory.gain, memory.offset), (activations.STEEPNESS, 0)):
                raise ValueError("an initial network's memories suit another range of actions")
        return encode(model, self.activations)
