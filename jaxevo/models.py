"""What networks and trees have in common: one champion, and a whole population."""

import abc
import os
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from jaxevo import export, storage
from jaxevo.devices import Backend
from jaxevo.labels import Labels
from jaxevo.tables.losses import sigmoid
from jaxevo.tables.table import Table
from jaxevo.task import Scores, Task

_ROWS_AT_ONCE = 2**14  # keeps intermediate values in the cache
_TABLES_ONLY = "trees solve only table problems; for this one use NNDT"


class Model(abc.ABC):
    """One evolved model."""

    kind: ClassVar[str]  # names the class in saved files
    inputs: int
    outputs: int
    labels: Labels

    @property
    @abc.abstractmethod
    def size(self) -> int:
        """The measure of size that a front trades against fitness."""

    @property
    def input_names(self) -> list[str]:
        return list(self.labels.inputs or export.input_names(self.inputs))

    @abc.abstractmethod
    def compute(self, columns: list[Any]) -> list[Any]:
        """Maps one array for each input to one for each output; NumPy or JAX, as given."""

    @abc.abstractmethod
    def to_python(self) -> str:
        """The source of `def model(x0, x1, ...)`, which needs only `math`."""

    @abc.abstractmethod
    def to_record(self) -> dict[str, Any]:
        """What is particular to this kind of model, as plain JSON values."""

    def __call__(self, x: ArrayLike) -> Any:
        """Maps [..., inputs] to [..., outputs].

        JAX arrays stay in JAX, at their own precision. All else is computed in NumPy's float64.
        A model that knows its inputs' names picks them from a data frame by name.
        """
        xp: Any = jnp if isinstance(x, jax.Array) else np
        rows = xp.asarray(self._by_name(x), jnp.result_type(x, float) if xp is jnp else np.float64)
        if rows.shape[-1:] != (self.inputs,):
            raise ValueError(
                f"the model needs an array of shape [..., {self.inputs}], not {list(rows.shape)}"
            )
        if xp is np and rows.ndim == 2 and len(rows) > _ROWS_AT_ONCE:
            parts = (rows[n : n + _ROWS_AT_ONCE] for n in range(0, len(rows), _ROWS_AT_ONCE))
            return np.concatenate(list(map(self, parts)))
        columns = self.compute([rows[..., i] for i in range(self.inputs)])
        return xp.stack([xp.broadcast_to(column, rows.shape[:-1]) for column in columns], -1)

    def probabilities(self, x: ArrayLike) -> np.ndarray:
        """[..., classes] for a model from `problems.Classification`."""
        odds = self._log_odds(x)
        if self.outputs == 1:
            return np.concatenate([sigmoid(np, -odds), sigmoid(np, odds)], -1)
        logs = -np.logaddexp(0, -odds)
        return np.exp(logs - np.logaddexp.reduce(logs, -1, keepdims=True))

    def classify(self, x: ArrayLike) -> np.ndarray:
        """[...] the likeliest label, for a model from `problems.Classification`."""
        indices = self.class_indices(x)
        return np.array(self.labels.classes)[indices]

    def class_indices(self, x: ArrayLike) -> np.ndarray:
        odds = self._log_odds(x)
        return (odds[..., 0] > 0).astype(int) if self.outputs == 1 else odds.argmax(-1)

    def _log_odds(self, x: ArrayLike) -> np.ndarray:
        if self.labels.classes is None:
            raise ValueError("this model is not a classifier; call it to get its outputs")
        odds = np.asarray(self(x))
        if np.isnan(odds).any():
            row = np.argwhere(np.isnan(odds))[0, 0]
            raise ValueError(f"the model is undefined in row {row}, so it has no class for it")
        return odds

    def _by_name(self, x: Any) -> Any:
        columns = getattr(x, "columns", ())
        if self.labels.inputs is None or not any(isinstance(name, str) for name in columns):
            return x
        if missing := [name for name in self.labels.inputs if name not in columns]:
            raise ValueError(f"the table lacks the column {missing[0]!r}")
        return x[list(self.labels.inputs)]

    def initial_state(self) -> tuple:
        """The memory at the start of an episode; empty for a model that has none."""
        return ()

    def step(self, state: tuple, x: ArrayLike) -> tuple[tuple, Any]:
        """One step of an episode: the next state and the outputs."""
        return state, self(x)

    def save(self, path: str | os.PathLike) -> None:
        """Writes versioned JSON, which `jaxevo.load` reads."""
        shape = {"inputs": self.inputs, "outputs": self.outputs, "labels": self.labels.to_record()}
        storage.write(path, self.kind, shape | self.to_record())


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

    def padded_bytes(self, slots: int) -> int:
        """The memory that one model takes when it is padded to `slots`."""
        raise ValueError(_TABLES_ONLY)

    def pad(self, members: np.ndarray, slots: int, tiles: int, width: int) -> Any:
        """A pytree of arrays [tiles, ..., width], filled from the start with these members.

        One tile of it is callable, and maps [inputs, width] to [outputs, width].
        """
        raise ValueError(_TABLES_ONLY)

    @abc.abstractmethod
    def score_table(self, table: Table, backend: Backend) -> Scores:
        """Scores every model on the table, by whichever schedule suits these models."""

    def __len__(self) -> int:
        return len(self.slots())

    def __getitem__(self, index: int) -> Model:
        if not -len(self) <= index < len(self):
            raise IndexError(f"there is no model {index} in a population of {len(self)}")
        return self.model(index % len(self))
