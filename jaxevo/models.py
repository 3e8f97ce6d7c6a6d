"""What a population does, whether of networks or of trees."""

import abc
import functools
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike

from jaxevo.batch import Batch, check_inputs
from jaxevo.engine.devices import TILE, Backend, round_up
from jaxevo.engine.tiling import FEWEST_SLOTS
from jaxevo.model import Model
from jaxevo.tables.table import Table
from jaxevo.task import Scores, Task

_TABLES_ONLY = "these models can be scored only on a table"


class Models(abc.ABC):
    """A population of P models: ragged on the host, and padded a chunk at a time."""

    task: Task

    @property
    @abc.abstractmethod
    def sizes(self) -> np.ndarray:
        """[P] the size of each model."""

    @abc.abstractmethod
    def model(self, index: int) -> Model:
        """One model, for 0 <= index < P."""

    @abc.abstractmethod
    def take(self, members: np.ndarray) -> "Models":
        """A copy of some members, which does not keep the others' memory alive."""

    def slots(self) -> np.ndarray:
        """[P] the padding that each model needs."""
        return self.sizes

    def memory(self, slots: int) -> int:
        """The numbers that a model padded to `slots` keeps from one step to the next."""
        return 0

    def padded_bytes(self, slots: int) -> int:
        """The memory that one model takes when it is padded to `slots`."""
        raise ValueError(_TABLES_ONLY)

    def pad(self, members: np.ndarray, slots: int, tiles: int, width: int) -> Any:
        """A pytree of arrays [tiles, ..., width], filled from the start with these members.

        One tile of it is a `batch.Padded`.
        """
        raise ValueError(_TABLES_ONLY)

    @abc.abstractmethod
    def score_table(self, table: Table, backend: Backend) -> Scores:
        """Scores every model on the table, by whichever schedule suits these models."""

    def batch(self, members: np.ndarray | None = None) -> Batch:
        """All the models, or these, padded to the largest and on the device: a pytree for jit."""
        if self.task.has_rows:
            raise ValueError("models that were scored on a table have no batch; call them instead")
        members, units = np.arange(len(self)) if members is None else members, self.task.units
        slots, wide = round_up(int(self.slots().max()), FEWEST_SLOTS), Backend.default().wide
        width = TILE if wide else min(round_up(len(members), 16), 4 * TILE)
        padded = self.pad(members, slots, -(-len(members) // width), width)
        padded, scaling = jax.device_put((padded, units and units[:2]))
        sizes = len(members), self.task.inputs, self.memory(slots)
        return Batch(padded, scaling, *sizes, units.labels.actions if units else None, wide)

    def __call__(self, x: ArrayLike) -> Any:
        """Maps [P, ..., inputs] to [P, ..., outputs], each model on its own inputs."""
        if not self.task.has_rows:
            return self._batch(x)
        check_inputs(np.shape(x), self.task.inputs, len(self))
        return np.stack([self[index](rows) for index, rows in enumerate(np.asarray(x))])

    def initial_state(self, shape: tuple[int, ...] = ()) -> Any:
        return () if self.task.has_rows else self._batch.initial_state(shape)

    def step(self, state: Any, x: ArrayLike) -> tuple[Any, Any]:
        return (state, self(x)) if self.task.has_rows else self._batch.step(state, x)

    @functools.cached_property
    def _batch(self) -> Batch:
        with jax.ensure_compile_time_eval():  # a first call inside a jit must not keep tracers
            return self.batch()

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: int) -> Model:
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no model {index} in a population of {len(self)}")
        return self.model(index % len(self))
