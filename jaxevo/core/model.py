"""What a champion does, whether it is a network or a tree."""

import abc
import os
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from jaxevo.core import classes, display
from jaxevo.core.batch import HAS_MEMORY, check_inputs, stack_tracers
from jaxevo.core.rows import ROWS_AT_ONCE, as_reals, by_columns, in_parts, with_memory
from jaxevo.data import float32, frames
from jaxevo.data.labels import Labels
from jaxevo.export import python, storage, text
from jaxevo.export.printing import indicator_name
from jaxevo.export.program import Program


class Model(abc.ABC):
    """One evolved model. A kind of model gives `size`, `compute`, `to_program` and `to_record`."""

    kind: ClassVar[str]  # names the class in saved files
    inputs: int
    outputs: int
    labels: Labels

    @property
    @abc.abstractmethod
    def size(self) -> int:
        """The measure of size that a front trades against fitness."""

    @abc.abstractmethod
    def compute(self, columns: list[Any]) -> list[Any]:
        """The bare arithmetic of a call, which gives an array for each output and memory.

        `columns` has an array for each input and memory. All are NumPy's, or all are JAX's.
        """

    @abc.abstractmethod
    def to_program(self) -> Program:
        """The model as a list of simple steps, from which each printed form is made."""

    @abc.abstractmethod
    def to_record(self) -> dict[str, Any]:
        """What a saved file holds for this kind of model, as plain JSON values."""

    @property
    def memory(self) -> int | None:
        """How many numbers a recurrent model keeps between steps; None for any other."""
        return None

    @property
    def columns(self) -> list[str]:
        """The names of the user's columns. One of categories gives an input for each level."""
        return self.labels.columns(self.inputs)

    @property
    def used_columns(self) -> list[str]:
        """Those of the columns that the outputs depend on. A table need not have the others."""
        sources = self.labels.sources(self.inputs)
        used = {sources[index].column for index in self.used_inputs()}
        columns = self.columns
        return [columns[column] for column in sorted(used)]

    @property
    def input_names(self) -> list[str]:
        """A name for each numeric input, such as mass or (site == 'north')."""
        columns = self.columns
        return [
            columns[column] if level is None else indicator_name(columns[column], level)
            for column, level in self.labels.sources(self.inputs)
        ]

    def used_inputs(self) -> set[int]:
        """The positions of the numeric inputs that the model reads."""
        return set(range(self.inputs))

    def factors(self) -> list[float]:
        """The constants that values may be multiplied by."""
        return []

    def __call__(self, x: ArrayLike) -> Any:
        """Maps `x`, of shape [..., inputs], to [..., outputs].

        JAX arrays stay in JAX, at their own precision. All else is computed in NumPy's float64.
        A model that knows its columns' names picks them by name from a frame, a row or a mapping.
        Columns of categories hold the categories themselves.
        """
        if self.memory is not None:
            raise TypeError(HAS_MEMORY)
        _, outputs = self.step((), x)
        return outputs

    def initial_state(self, shape: tuple[int, ...] = ()) -> Any:
        """The memory at the start of an episode, or of episodes side by side in this `shape`."""
        return () if self.memory is None else np.zeros((*shape, self.memory))

    def step(self, state: Any, x: ArrayLike) -> tuple[Any, Any]:
        """One step of an episode. Returns the next state, and the outputs as for a call.

        Args:
            state: from `initial_state`, or from the step before.
            x: the inputs, in any form that a call takes.
        """
        state = stack_tracers(state)
        x = stack_tracers(x)
        xp: Any = jnp if isinstance(x, jax.Array) or isinstance(state, jax.Array) else np
        if frames.needs_encoding(x, self.labels):
            x = frames.encode(x, self.labels, self.inputs, set(self.used_columns))
        rows = as_reals(xp, x)
        check_inputs(rows.shape, self.inputs)

        memory = self.memory
        if memory is not None:
            rows = with_memory(xp, rows, state, memory)
        elif xp is np and rows.ndim == 2 and len(rows) > ROWS_AT_ONCE:
            return state, in_parts(self, rows, self.outputs)
        compute = self.compute if rows.dtype == np.float64 else self._compute_narrow
        values = by_columns(xp, compute, rows)  # [..., outputs + memory]

        if memory is not None:
            state = values[..., self.outputs :]
        outputs = values[..., : self.outputs]
        actions = self.labels.actions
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

    def action(self, outputs: Any) -> Any:
        """What to pass to the environment, given the `outputs` of a `problems.Control` policy."""
        if self.labels.actions is None:
            raise ValueError("this model is not a policy; its outputs are all that it gives")
        outputs = stack_tracers(outputs)
        xp: Any = jnp if isinstance(outputs, jax.Array) else np
        return self.labels.actions.choose(xp, xp.asarray(outputs))

    def probabilities(self, x: ArrayLike) -> np.ndarray:
        """[..., classes] for the rows `x`, from a model of a `problems.Classification`."""
        return classes.probabilities(self._log_odds(x))

    def classify(self, x: ArrayLike) -> np.ndarray:
        """[...] the likeliest label for each row of `x`, from a classifier."""
        indices = self.class_indices(x)
        return np.array(self.labels.classes)[indices]

    def class_indices(self, x: ArrayLike) -> np.ndarray:
        """[...] for each row of `x`, the position of the likeliest among `labels.classes`."""
        return self.likeliest(self._log_odds(x))

    def likeliest(self, odds: np.ndarray) -> np.ndarray:
        """As `class_indices`, from the log-`odds` that a call of the classifier has given."""
        return classes.likeliest(odds)

    def _log_odds(self, x: ArrayLike) -> np.ndarray:
        if self.labels.classes is None:
            raise ValueError("this model is not a classifier; call it to get its outputs")
        log_odds = np.asarray(self(x))
        classes.check_defined(log_odds)
        return log_odds

    def __str__(self) -> str:
        """A network's equations, with rounded weights, or a tree's formula for each output."""
        return text.to_text(self.to_program(), title=repr(self))

    def _repr_html_(self) -> str:
        return display.as_html(self)

    def to_python(self) -> str:
        """The source of `def model(x0, x1, ...)`, which needs only `math`.

        It takes the user's columns, and returns a number for one output and a tuple for several.
        A recurrent model has `initial_state()` and `step(state, x0, x1, ...)` in its place.
        A policy also has `action(outputs)`.
        """
        return python.to_python(self.to_program())

    def save(self, path: str | os.PathLike) -> None:
        """Writes versioned JSON, which `jaxevo.load` reads. Any file at `path` is replaced."""
        common = {"inputs": self.inputs, "outputs": self.outputs, "labels": self.labels.to_record()}
        storage.write(path, self.kind, common | self.to_record(), self.labels.version)
