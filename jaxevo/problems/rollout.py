"""Episodes for a whole population, in stages, so that those which end early cost nothing more."""

import dataclasses
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxevo.devices import Backend
from jaxevo.models import Models
from jaxevo.tiling import map_models

FIRST_STAGE = 32  # steps
HANDFUL = 128  # this few survivors cannot fill a GPU, and gain little from being compacted again
LONGEST_STAGE = 8192  # keeps Ctrl-C prompt


class World(Protocol):
    """The rules of one episode, as JAX functions. It keys compiled code, so it is frozen."""

    def observe(self, state: Any) -> jax.Array:
        """[inputs]"""

    def act(self, state: Any, outputs: jax.Array) -> tuple[Any, jax.Array, jax.Array]:
        """The next state, the reward, and whether the episode is over."""


class Episodes(NamedTuple):
    """Each array has the individuals as its first axis."""

    states: Any
    returns: Any  # float32, the rewards of the present stage
    running: Any  # bool


def roll_out(
    models: Models, world: World, start: Any, steps: int, backend: Backend
) -> tuple[np.ndarray, np.ndarray]:
    """Runs each model from the same start. Gives [P] returns, and [P] whether it lasted."""
    returns = np.zeros(len(models))
    survivors = np.arange(len(models))
    states = jax.tree.map(lambda x: np.broadcast_to(x, (len(models), *np.shape(x))), start)
    done = 0
    while done < steps and len(survivors):
        few = len(survivors) <= HANDFUL
        length = min(LONGEST_STAGE if few else max(FIRST_STAGE, done), LONGEST_STAGE, steps - done)
        place = Backend.cpu() if few and done else backend
        count = len(survivors)
        episodes = map_models(
            _Stage(world, place.burst),
            models,
            place,
            members=survivors,
            own=Episodes(states, np.zeros(count, np.float32), np.ones(count, bool)),
            shared=np.int32(length),
        )
        returns[survivors] += episodes.returns
        kept = np.flatnonzero(episodes.running)
        survivors = survivors[kept]
        states = jax.tree.map(lambda x, kept=kept: x[kept], episodes.states)
        done += length
    lasted = np.zeros(len(models), bool)
    lasted[survivors] = True
    return returns, lasted


@dataclasses.dataclass(frozen=True)
class _Stage:
    """Steps one tile until the stage is over or none of its episodes is running."""

    world: World
    burst: int

    def __call__(self, models: Any, episodes: Episodes, length: jax.Array) -> Episodes:
        def step(_: jax.Array, carry: tuple[jax.Array, Episodes]) -> tuple[jax.Array, Episodes]:
            done, (states, returns, running) = carry
            outputs = models(jax.vmap(self.world.observe, out_axes=-1)(states))
            states, rewards, over = jax.vmap(self.world.act, in_axes=(0, -1))(states, outputs)
            # Only a run's last stage can end within a burst, so later states are never read.
            counts = running & (done < length)
            returns = returns + jnp.where(counts, rewards, 0)
            return done + 1, Episodes(states, returns, running & ~(counts & over))

        def unfinished(carry: tuple[jax.Array, Episodes]) -> jax.Array:
            return (carry[0] < length) & carry[1].running.any()

        def burst(carry: tuple[jax.Array, Episodes]) -> tuple[jax.Array, Episodes]:
            return lax.fori_loop(0, self.burst, step, carry)

        return lax.while_loop(unfinished, burst, (jnp.zeros_like(length), episodes))[1]
