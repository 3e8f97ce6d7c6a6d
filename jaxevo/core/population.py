"""What a population does, whether of networks or of trees."""

import abc
import functools
import operator
from typing import Any, SupportsIndex, overload

import jax
import numpy as np
from numpy.typing import ArrayLike

from jaxevo.core.batch import Batch, check_inputs
from jaxevo.core.model import Model
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.device.backend import Backend
from jaxevo.device.tiling import FEWEST_SLOTS
from jaxevo.host.indices import positions
from jaxevo.host.sizes import divide_up, round_up
from jaxevo.tables.table import Table

_TABLES_ONLY = "these models can be scored only on a table"


class Models(abc.ABC):
    """A population of P models: ragged on the host, and padded a chunk at a time.

    It is a value. `models[indices]` picks some as NumPy would, `models + others` joins two, and
    `models.replaced(indices, migrants)` gives some places to others.
    """

    task: Task

    @property
    @abc.abstractmethod
    def sizes(self) -> np.ndarray:
        """[P] the size of each model."""

    @abc.abstractmethod
    def model(self, index: int) -> Model:
        """One model, for 0 <= index < P."""

    @abc.abstractmethod
    def take(self, members: Any) -> "Models":
        """A copy of some members, which does not keep the others' memory alive.

        `members` is indices, a slice or a mask, as for a NumPy array.
        """

    def join(self, others: "Models") -> "Models":
        """A copy of these models and then the `others`, which must be for the same problem."""
        raise TypeError(f"{type(self).__name__} cannot be joined, as it defines no join(others)")

    def replaced(self, members: Any, migrants: "Models") -> "Models":
        """A copy in which the `migrants`, in order, have the places of `members`."""
        if not isinstance(migrants, Models):
            raise TypeError(f"migrants must be a population, such as models[[0]], not {migrants!r}")
        places = positions(members, len(self))
        if len(places) != len(migrants):
            raise ValueError(f"{len(places):,} places cannot take {len(migrants):,} migrants")
        order = np.arange(len(self))
        order[places] = len(self) + np.arange(len(places))
        return self.join(migrants).take(order)

    def check_joinable(self, others: Any, kind: type) -> None:
        """Raises an error unless the others are of this kind, and for the same task."""
        if not isinstance(others, kind):
            raise TypeError(f"{kind.__name__} cannot be joined with {type(others).__name__}")
        if not self.task.is_like(others.task):  # type: ignore[attr-defined]
            raise ValueError(
                "these populations are for different problems; pass one as initial= instead"
            )

    def check(self) -> None:  # noqa: B027
        """Raises ValueError if their arrays have been edited into a form that is not valid."""

    def check_table(self, table: Table) -> None:
        """Raises ValueError unless the table has these models' inputs and outputs."""
        found = table.x.shape[1], table.y[0].size
        needed = self.task.inputs, self.task.outputs
        if found != needed:
            raise ValueError(f"the table's inputs and outputs are {found}, not {needed}")

    def position(self, index: SupportsIndex) -> int:
        """From 0 to P - 1, for an index that may count from the end."""
        index = operator.index(index)
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no model {index} in a population of {len(self)}")
        return index % len(self)

    def without_table(self) -> "Models":
        """The same models, with all that a table adds to them built in, so they can be padded."""
        raise ValueError("these models have no batch; call them instead")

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

    def score_cases(self, table: Table, rows: np.ndarray, backend: Backend) -> Scores:
        """The same, with each model's `case_errors` on these rows of the table."""
        raise ValueError(f"{type(self).__name__} cannot give the error on each row")

    def batch(self, members: Any = None) -> Batch:
        """The models, padded to the largest and on the device: a pytree for jit.

        `members` picks some of them, as for `take`.
        """
        members = positions(... if members is None else members, len(self))
        if not len(members):
            raise ValueError("a batch needs at least one model")
        if self.task.has_rows:
            return self.take(members).without_table()._padded(np.arange(len(members)))
        return self._padded(members)

    def _padded(self, members: np.ndarray) -> Batch:
        units = self.task.units
        slots = round_up(int(self.slots().max()), FEWEST_SLOTS)
        backend = Backend.default()
        width = backend.widths.batch_tile.fit(len(members), bytes_each=1)
        padded = self.pad(members, slots, tiles=divide_up(len(members), width), width=width)
        padded, scaling = jax.device_put((padded, units and (units.inputs, units.outputs)))
        return Batch(
            padded,
            scaling,
            count=len(members),
            inputs=self.task.inputs,
            memory=self.memory(slots),
            actions=units.labels.actions if units else None,
            gpu_schedule=backend.gpu_schedule,
        )

    def __call__(self, x: ArrayLike) -> Any:
        """Maps [P, ..., inputs] to [P, ..., outputs], each model on its own inputs."""
        if not self.task.has_rows:
            return self._batch(x)
        check_inputs(np.shape(x), self.task.inputs, len(self))
        return np.stack(
            [model(rows) for model, rows in zip(self._each, np.asarray(x), strict=True)]
        )

    def initial_state(self, shape: tuple[int, ...] = ()) -> Any:
        """Every model's memory at the start of an episode, or of several in this shape."""
        return () if self.task.has_rows else self._batch.initial_state(shape)

    def step(self, state: Any, x: ArrayLike) -> tuple[Any, Any]:
        """One step of every model's episode: the next state, and the outputs as for a call."""
        return (state, self(x)) if self.task.has_rows else self._batch.step(state, x)

    @functools.cached_property
    def _batch(self) -> Batch:
        with jax.ensure_compile_time_eval():  # a first call inside a jit must not keep tracers
            return self.batch()

    @functools.cached_property
    def _each(self) -> list[Model]:
        """Kept, since making one may fit it to every row of its table."""
        return [self.model(index) for index in range(len(self))]

    def __len__(self) -> int:
        return len(self.sizes)

    def __add__(self, others: "Models") -> "Models":
        return self.join(others) if isinstance(others, Models) else NotImplemented

    @overload
    def __getitem__(self, which: int | np.integer) -> Model: ...
    @overload
    def __getitem__(self, which: slice | list | np.ndarray) -> "Models": ...
    def __getitem__(self, which: Any) -> "Model | Models":
        """A whole number gives one model. Indices, a slice or a mask give a population."""
        if isinstance(which, tuple):
            raise IndexError("a population has one axis; put several indices in a list")
        if np.ndim(which) == 0 and isinstance(which, SupportsIndex):
            return self.model(self.position(which))
        return self.take(positions(which, len(self)))
