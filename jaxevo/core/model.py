"""What a champion does, whether it is a network or a tree."""

import abc
import os
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from jaxevo.core import display
from jaxevo.core.batch import HAS_MEMORY, check_inputs, stack_tracers
from jaxevo.data import float32, frames
from jaxevo.data.labels import Labels
from jaxevo.export import python as export
from jaxevo.export import storage
from jaxevo.host import threads
from jaxevo.tables.losses import sigmoid

_ROWS_AT_ONCE = 2**15  # keeps intermediate values in the cache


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
    def memory(self) -> int | None:
        """The numbers that a recurrent model keeps between steps; None for any other."""
        return None

    @property
    def columns(self) -> list[str]:
        """The names of the user's columns. One of categories gives an input for each level."""
        return self.labels.columns(self.inputs)

    @property
    def used_columns(self) -> list[str]:
        """Those of the columns that the outputs depend on. A table need not have the others."""
        sources, columns = self.labels.sources(self.inputs), self.columns
        used = {sources[index].column for index in self.used_inputs()}
        return [columns[column] for column in sorted(used)]

    @property
    def input_names(self) -> list[str]:
        """A name for each numeric input, such as mass or (site == 'north')."""
        return export.input_names(self.inputs, self.labels)

    def used_inputs(self) -> set[int]:
        """The positions of the numeric inputs that the model reads."""
        return set(range(self.inputs))

    def factors(self) -> list[float]:
        """The constants that values may be multiplied by."""
        return []

    @abc.abstractmethod
    def compute(self, columns: list[Any]) -> list[Any]:
        """Maps an array for each input and memory to one for each output and memory.

        They are NumPy's or JAX's, as given.
        """

    @abc.abstractmethod
    def to_python(self) -> str:
        """The source of `def model(x0, x1, ...)`, which needs only `math`."""

    @abc.abstractmethod
    def to_record(self) -> dict[str, Any]:
        """What is particular to this kind of model, as plain JSON values."""

    def __call__(self, x: ArrayLike) -> Any:
        """Maps [..., inputs] to [..., outputs].

        JAX arrays stay in JAX, at their own precision. All else is computed in NumPy's float64.
        A model that knows its columns' names picks them by name from a frame, a row or a mapping.
        Columns of categories hold the categories themselves.
        """
        if self.memory is not None:
            raise TypeError(HAS_MEMORY)
        return self.step((), x)[1]

    def initial_state(self, shape: tuple[int, ...] = ()) -> Any:
        """The memory at the start of an episode, or of episodes in this shape side by side."""
        return () if self.memory is None else np.zeros((*shape, self.memory))

    def step(self, state: Any, x: ArrayLike) -> tuple[Any, Any]:
        """One step of an episode: the next state, and the outputs as for a call."""
        state, x = stack_tracers(state), stack_tracers(x)
        xp: Any = jnp if isinstance(x, jax.Array) or isinstance(state, jax.Array) else np
        if frames.needs_encoding(x, self.labels):
            x = frames.encode(x, self.labels, self.inputs, set(self.used_columns))
        rows = xp.asarray(x, float)
        rows = rows.astype(jnp.result_type(x, float)) if isinstance(x, jax.Array) else rows
        check_inputs(rows.shape, self.inputs)
        if xp is np and rows.ndim == 2 and len(rows) > _ROWS_AT_ONCE and self.memory is None:
            return state, self._in_parts(rows)
        if self.memory is not None:
            state = xp.asarray(state)
            if state.shape[-1:] != (self.memory,):
                raise ValueError("the state must come from this model's initial_state() or step()")
            rows = xp.concatenate(
                [rows, xp.broadcast_to(state, (*rows.shape[:-1], self.memory))], -1
            )
        compute = self.compute if rows.dtype == np.float64 else self._compute_narrow
        columns = compute([rows[..., i] for i in range(rows.shape[-1])])
        values = xp.stack([xp.broadcast_to(column, rows.shape[:-1]) for column in columns], -1)
        outputs, actions = values[..., : self.outputs], self.labels.actions
        state = state if self.memory is None else values[..., self.outputs :]
        return state, actions.limit(xp, outputs) if actions else outputs

    def _compute_narrow(self, columns: list[Any]) -> list[Any]:
        """As `compute`, for JAX arrays of less precision than float64."""
        if blurred := self.used_inputs().intersection(self.labels.need_float64):
            raise ValueError(
                f"{columns[0].dtype} cannot hold {self.input_names[min(blurred)]!r} closely enough"
                " for this model; pass a NumPy array, or set jax_enable_x64"
            )
        if self.labels.extreme_units or float32.are_extreme(self.factors()):
            return float32.widened(self.compute, columns)
        return self.compute(columns)

    def _in_parts(self, rows: np.ndarray) -> np.ndarray:
        outputs = np.empty((len(rows), self.outputs))

        def part(start: int) -> None:
            own = slice(start, start + _ROWS_AT_ONCE)
            outputs[own] = self(np.asfortranarray(rows[own]))  # each column then lies together

        threads.in_threads(part, range(0, len(rows), _ROWS_AT_ONCE))
        return outputs

    def action(self, outputs: Any) -> Any:
        """What to pass to the environment, for a model from `problems.Control`."""
        if self.labels.actions is None:
            raise ValueError("this model is not a policy; its outputs are all that it gives")
        outputs = stack_tracers(outputs)
        xp: Any = jnp if isinstance(outputs, jax.Array) else np
        return self.labels.actions.choose(xp, xp.asarray(outputs))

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
        return self.likeliest(self._log_odds(x))

    def likeliest(self, odds: np.ndarray) -> np.ndarray:
        """[...] the position of the likeliest class, from a classifier's outputs."""
        return (odds[..., 0] > 0).astype(int) if self.outputs == 1 else odds.argmax(-1)

    def _log_odds(self, x: ArrayLike) -> np.ndarray:
        if self.labels.classes is None:
            raise ValueError("this model is not a classifier; call it to get its outputs")
        odds = np.asarray(self(x))
        if np.isnan(odds).any():
            row = np.argwhere(np.isnan(odds))[0, 0]
            raise ValueError(f"the model is undefined in row {row}, so it has no class for it")
        return odds

    def _repr_html_(self) -> str:
        return display.as_html(self)

    def save(self, path: str | os.PathLike) -> None:
        """Writes versioned JSON, which `jaxevo.load` reads."""
        shape = {"inputs": self.inputs, "outputs": self.outputs, "labels": self.labels.to_record()}
        storage.write(path, self.kind, shape | self.to_record(), self.labels.version)
