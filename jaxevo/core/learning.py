"""Learning within a lifetime: gradient steps on networks' weights and on trees' constants."""

import dataclasses
import math
from collections.abc import Callable
from typing import Annotated, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxevo.core.ranking import best_first
from jaxevo.core.task import Task
from jaxevo.device.backend import Backend
from jaxevo.device.compiling import item_at
from jaxevo.settings import Between, Settings, Share, Size
from jaxevo.tables.table import Table


@dataclasses.dataclass(frozen=True)
class Training:
    """One generation's learning."""

    steps: int
    rate: float
    share: float
    first_batch: int  # of the table's rows; each step takes the next
    decay: float = 0.0  # for networks


@dataclasses.dataclass(frozen=True, kw_only=True)
class LearningSettings(Settings):
    learning_steps: Annotated[int, Between(0, 100_000)] = 0
    learning_rate: Size = 0.05
    learning_share: Share = 0.1  # the best part of a generation, which alone learns
    lamarckian: bool = True  # whether children inherit what was learned, or only its score counts

    def training(self, task: Task, generation: int) -> Training | None:
        if not self.learning_steps:
            return None
        if task.table is None:
            raise ValueError("learning_steps needs a Regression or a Classification; set it to 0")
        steps = self.learning_steps
        return Training(steps, self.learning_rate, self.learning_share, generation * steps % 2**30)


def learn(
    models: Any, training: Training | None, table: Table, backend: Backend
) -> tuple[Any, np.ndarray]:
    """The models after learning, and their errors. One that it made worse stays as it was.

    Networks and trees answer the same calls: `trained` gives a copy after the lesson's steps, and
    `with_values_of` one in which some members have the weights or constants of others.
    """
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

    optimiser, count = optax.adam(optax.linear_schedule(1.0, 0.0, steps), b2=0.99), len(batches[0])

    def step(done: jax.Array, carry: tuple[jax.Array, Any]) -> tuple[jax.Array, Any]:
        values, state = carry
        batch = jax.tree.map(lambda array: item_at(array, (first_batch + done) % count), batches)
        slopes = gradient(values, batch)
        updates, state = optimiser.update(jnp.where(jnp.isfinite(slopes), slopes, 0), state)
        return values + (rate * updates).astype(values.dtype), state

    return lax.fori_loop(0, steps, step, (values, optimiser.init(values)))[0]
