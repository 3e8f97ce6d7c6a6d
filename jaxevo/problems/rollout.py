"""Episodes for a whole population, in stages, so that those which end early cost nothing more."""

import dataclasses
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxevo.core.batch import Padded
from jaxevo.core.population import Models
from jaxevo.device.backend import Backend
from jaxevo.device.tiling import FEWEST_SLOTS, map_models
from jaxevo.host.sizes import round_up

FIRST_STAGE = 32  # steps
HANDFUL = 128  # survivors; so few gain little from another compaction, and are quickest on a CPU
LONGEST_STAGE = 8192  # keeps Ctrl-C prompt
GPU_BURST = 32  # steps between two checks for survivors, each of which waits for the host
GPU_STATE_BYTES = 2**20  # a GPU takes as long over a step of these as over one episode's
WAVE_BYTES = 2**27  # of the states of episodes that are under way together


class World(Protocol):
    """The rules of one episode, as JAX functions. It keys compiled code, so it is frozen."""

    def observe(self, state: Any) -> jax.Array:
        """[inputs]"""

    def act(self, state: Any, outputs: jax.Array) -> tuple[Any, jax.Array, jax.Array]:
        """The next state, the reward, and whether the episode is over."""


class _Episodes(NamedTuple):
    """Each array has the episodes as its first axis."""

    states: Any
    memories: Any  # [episodes, memory] float32; None for models without one
    returns: Any  # float32, the rewards of the present stage
    running: Any  # bool


def roll_out(
    models: Models, world: World, starts: Any, steps: int, backend: Backend, paired: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Runs each model from each of E starts. Gives [P, E] returns, and whether they lasted.

    `starts` is a state with E as each array's first axis. If `paired`, each model has one start.
    """
    arrays = jax.tree.leaves(starts)
    state_bytes, each = sum(array[0].nbytes for array in arrays), 1 if paired else len(arrays[0])
    count, wave = len(models) * each, max(1024, WAVE_BYTES // state_bytes)
    returns, lasted = np.zeros(count), np.zeros(count, bool)
    # Beside a large state, padding costs little, and compiling for one more size costs much.
    fewest_slots = FEWEST_SLOTS if state_bytes < 1024 else 8 * FEWEST_SLOTS
    fewest_to_compact = max(HANDFUL, GPU_STATE_BYTES // state_bytes * backend.gpu_schedule)

    for first in range(0, count, wave):
        alive, done = np.arange(first, min(count, first + wave)), 0
        kept, states = alive % len(arrays[0]), starts
        memories: Any = None
        while done < steps and len(alive):
            few, members = len(alive) <= fewest_to_compact, alive // each
            length = min(steps if few else max(FIRST_STAGE, done), LONGEST_STAGE, steps - done)
            moves = len(alive) <= HANDFUL and steps - done > LONGEST_STAGE
            place = Backend.cpu() if moves else backend
            if size := models.memory(round_up(int(models.slots()[members].max()), fewest_slots)):
                blank = memories is None
                memories = np.zeros((len(alive), size), "f") if blank else memories[kept, :size]
            episodes = _Episodes(
                jax.tree.map(lambda array, kept=kept: array.take(kept, 0), states),
                memories,
                np.zeros(len(alive), np.float32),
                np.ones(len(alive), bool),
            )
            states, memories, rewards, running = map_models(
                _Stage(world, place.gpu_schedule),
                models,
                place,
                members=members,
                own=episodes,
                shared=np.int32(length),
                work_bytes=lambda _: 4 * state_bytes,
                fewest_slots=fewest_slots,
            )
            with np.errstate(invalid="ignore"):  # a simulator may blow up
                returns[alive] += rewards
            kept = np.flatnonzero(running)
            alive, done = alive[kept], done + length
        lasted[alive] = True
    return returns.reshape(-1, each), lasted.reshape(-1, each)


@dataclasses.dataclass(frozen=True)
class _Stage:
    """Steps one tile until the stage is over or none of its episodes is running."""

    world: World
    gpu_schedule: bool

    def __call__(self, models: Padded, episodes: _Episodes, length: jax.Array) -> _Episodes:
        def step(_: jax.Array, carry: tuple[jax.Array, _Episodes]) -> tuple[jax.Array, _Episodes]:
            done, (states, memories, returns, running) = carry
            seen = jax.vmap(self.world.observe, out_axes=-1)(states).astype(jnp.float32)
            memories, outputs = models.step(memories, seen, self.gpu_schedule)
            states, rewards, over = jax.vmap(self.world.act, in_axes=(0, -1))(states, outputs)
            # Only a run's last stage can end within a burst, so later states are never read.
            counts = running & (done < length)
            returns = returns + jnp.where(counts, rewards.astype(jnp.float32), 0)
            return done + 1, _Episodes(states, memories, returns, running & ~(counts & over))

        def unfinished(carry: tuple[jax.Array, _Episodes]) -> jax.Array:
            return (carry[0] < length) & carry[1].running.any()

        def burst(carry: tuple[jax.Array, _Episodes]) -> tuple[jax.Array, _Episodes]:
            return lax.fori_loop(0, GPU_BURST if self.gpu_schedule else 1, step, carry)

        # Outputs come first in a memory, so that a narrower bucket's is the start of a wider one's.
        given = episodes.memories
        episodes = episodes._replace(memories=None if given is None else given.T[: models.memory])
        episodes = lax.while_loop(unfinished, burst, (jnp.zeros_like(length), episodes))[1]
        if given is None:
            return episodes
        return episodes._replace(
            memories=lax.dynamic_update_slice(given, episodes.memories.T, (0, 0))
        )
