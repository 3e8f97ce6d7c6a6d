"""Learning within a lifetime: gradient steps on networks' weights and on trees' constants."""

import dataclasses
import math
from collections.abc import Callable
from typing import Annotated, Any, Protocol, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxevo.core.ranking import best_first
from jaxevo.core.task import Task
from jaxevo.device.backend import Backend
from jaxevo.device.compiling import item_at
from jaxevo.schema import saved_as
from jaxevo.settings import Between, Settings, Share, Size
from jaxevo.tables.table import Table


@saved_as("training", "steps", "rate", "share", "first_batch", "decay")
@dataclasses.dataclass(frozen=True)
class Training:
    """One generation's gradient steps."""

    steps: int
    rate: float
    share: float
    first_batch: int = 0  # of the table's rows; each step takes the next
    decay: float = 0.0  # for networks

    def in_generation(self, generation: int) -> "Training":
        """It goes on through the rows from where the generation before stopped."""
        return dataclasses.replace(self, first_batch=generation * self.steps % 2**30)


@dataclasses.dataclass(frozen=True, kw_only=True)
class LearningSettings(Settings):
    """Gradient steps on a table, before models are scored.

    Args:
        learning_steps: the Adam steps on weights or constants in each generation, on 64 rows each.
        learning_rate: their rate, which falls to zero over a generation's steps.
        learning_share: the best part of a generation, which alone learns.
        lamarckian: whether children inherit what was learned, or only its score counts.
    """

    learning_steps: Annotated[int, Between(0, 100_000)] = 0
    learning_rate: Size = 0.05
    learning_share: Share = 0.1
    lamarckian: bool = True

    def training(self) -> Training | None:
        """That of the first generation, if there are any steps."""
        if not self.learning_steps:
            return None
        return Training(self.learning_steps, rate=self.learning_rate, share=self.learning_share)

    def training_for(self, task: Task, generation: int) -> Training | None:
        """That of this generation, after checking that the task has rows to learn from."""
        return training_for(self.training(), task, generation)


def training_for(training: Training | None, task: Task, generation: int) -> Training | None:
    if training is None:
        return None
    if task.table is None:
        raise ValueError("learning_steps needs a Regression or a Classification; set it to 0")
    return training.in_generation(generation)


class Trainable(Protocol):
    """A population that can learn."""

    def take(self, members: Any) -> Self: ...

    def errors(self, table: Any, backend: Backend) -> np.ndarray:
        """[P] each model's loss."""

    def trained(self, training: Training, table: Any, backend: Backend) -> Self:
        """A copy, after the steps."""

    def with_values_of(self, members: np.ndarray, others: Self) -> Self:
        """A copy in which these members have the weights or constants of the others."""


def learn(
    models: Trainable, training: Training | None, table: Table, backend: Backend
) -> tuple[Any, np.ndarray]:
    """The models after learning, and their errors. One that it made worse stays as it was."""
    errors = models.errors(table, backend)
    if training is None or not training.share:
        return models, errors
    ranked = best_first(-np.nan_to_num(errors, nan=np.inf))
    chosen = np.sort(ranked[: math.ceil(training.share * len(errors))])
    trained = models.take(chosen).trained(training, table, backend)
    after = trained.errors(table, backend)
    improved = np.flatnonzero(after < errors[chosen])
    if len(improved):
        errors[chosen[improved]] = after[improved]
        models = models.with_values_of(chosen[improved], trained.take(improved))
    return models, errors


def descend(
    gradient: Callable[[jax.Array, Any], jax.Array],
    values: jax.Array,
    batches: Any,
    steps: int,
    first_batch: jax.Array,
    rate: jax.Array,
) -> jax.Array:
    """Adam, with a rate that falls to zero. It is elementwise, so models cannot affect one another.

    `gradient(values, batch)` gets one item along the first axis of each array of `batches`.
    """
    import optax  # only here, since most runs never need it

    optimiser = optax.adam(optax.linear_schedule(1.0, 0.0, steps), b2=0.99)
    count = len(batches[0])

    def step(done: jax.Array, carry: tuple[jax.Array, Any]) -> tuple[jax.Array, Any]:
        values, state = carry
        batch = jax.tree.map(lambda array: item_at(array, (first_batch + done) % count), batches)
        slopes = gradient(values, batch)
        updates, state = optimiser.update(jnp.where(jnp.isfinite(slopes), slopes, 0), state)
        return values + (rate * updates).astype(values.dtype), state

    return lax.fori_loop(0, steps, step, (values, optimiser.init(values)))[0]
