"""What networks and trees have in common: one champion, and a whole population."""

import abc
import os
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from jaxevo import storage
from jaxevo.devices import Backend
from jaxevo.table import BooleanTable
from jaxevo.task import Scores, Task


class Model(abc.ABC):
    """One evolved model."""

    kind: ClassVar[str]  # names the class in saved files
    inputs: int
    outputs: int

    @abc.abstractmethod
    def compute(self, columns: list[Any]) -> list[Any]:
        """Maps one array for each input to one for each output; NumPy or JAX, as given."""

    @abc.abstractmethod
    def to_python(self) -> str:
        """The source of `def model(x0, x1, ...)`, which needs only `math`."""

    @abc.abstractmethod
    def to_record(self) -> dict[str, Any]:
        """The model as plain JSON values."""

    def __call__(self, x: ArrayLike) -> Any:
        """Maps [..., inputs] to [..., outputs].

        JAX arrays stay in JAX, at their own precision. All else is computed in NumPy's float64.
        """
        xp: Any = jnp if isinstance(x, jax.Array) else np
        rows = xp.asarray(x, jnp.result_type(x, float) if xp is jnp else np.float64)
        if rows.shape[-1:] != (self.inputs,):
            raise ValueError(
                f"the model needs an array of shape [..., {self.inputs}], not {list(rows.shape)}"
            )
        columns = self.compute([rows[..., i] for i in range(self.inputs)])
        return xp.stack([xp.broadcast_to(column, rows.shape[:-1]) for column in columns], -1)

    def initial_state(self) -> tuple:
        """The memory at the start of an episode; empty for a model that has none."""
        return ()

    def step(self, state: tuple, x: ArrayLike) -> tuple[tuple, Any]:
        """One step of an episode: the next state and the outputs."""
        return state, self(x)

    def save(self, path: str | os.PathLike) -> None:
        """Writes versioned JSON, which `jaxevo.load` reads."""
        storage.write(path, self.kind, self.to_record())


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

    @abc.abstractmethod
    def slots(self) -> np.ndarray:
        """[P] the padding that each model needs."""

    @abc.abstractmethod
    def padded_bytes(self, slots: int) -> int:
        """The memory that one model takes when it is padded to `slots`."""

    @abc.abstractmethod
    def pad(self, members: np.ndarray, slots: int, tiles: int, width: int) -> Any:
        """A pytree of arrays [tiles, ..., width], filled from the start with these members.

        One tile of it is callable, and maps [inputs, width] to [outputs, width].
        """

    @abc.abstractmethod
    def score_table(self, table: BooleanTable, backend: Backend) -> Scores:
        """Scores every model on the table, by whichever schedule suits these models."""

    def __len__(self) -> int:
        return len(self.slots())

    def __getitem__(self, index: int) -> Model:
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no model {index} in a population of {len(self)}")
        return self.model(index % len(self))
