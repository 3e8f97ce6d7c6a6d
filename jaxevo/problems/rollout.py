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
from jaxevo.device.compiling import SHARED_CODE, CodeCache
from jaxevo.device.tiling import FEWEST_SLOTS, map_models
from jaxevo.device.widths import widths_for
from jaxevo.host.sizes import round_up

FIRST_STAGE = 32  # steps
HANDFUL = 128  # survivors; so few gain little from another compaction, and are quickest on a CPU
LONGEST_STAGE = 8192  # keeps Ctrl-C prompt
WAVE_BYTES = 2**27  # of the states of episodes that are under way together
SMALLEST_WAVE = 1024  # episodes
LARGE_STATE = 1024  # bytes; beside this, padding costs little, and one more compilation costs much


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
    models: Models,
    world: World,
    starts: Any,
    steps: int,
    backend: Backend,
    paired: bool = False,
    code: CodeCache = SHARED_CODE,
) -> tuple[np.ndarray, np.ndarray]:
    """Runs each model from each of E starts. Gives [P, E] returns, and whether they lasted.

    Args:
        models: the P policies.
        world: the rules.
        starts: a state with E as each array's first axis.
        steps: the most that an episode takes.
        backend: where they run.
        paired: the n-th model has the n-th start alone, and the results are [P, 1].
        code: keeps the compiled code, and with it the world.
    """
    arrays = jax.tree.leaves(starts)
    state_bytes = sum(array[0].nbytes for array in arrays)
    each = 1 if paired else len(arrays[0])
    count = len(models) * each
    wave = max(SMALLEST_WAVE, WAVE_BYTES // state_bytes)
    fewest_slots = FEWEST_SLOTS if state_bytes < LARGE_STATE else 8 * FEWEST_SLOTS
    fewest_to_compact = max(HANDFUL, backend.widths.free_state_bytes // state_bytes)
    returns = np.zeros(count)
    lasted = np.zeros(count, bool)

    for first in range(0, count, wave):
        alive = np.arange(first, min(count, first + wave))  # episodes
        states = starts
        memories = None
        kept = alive % len(arrays[0])  # the row of `states` that each goes on from
        done = 0
        while done < steps and len(alive):
            members = alive // each
            length = min(steps - done, LONGEST_STAGE)
            if len(alive) > fewest_to_compact:  # then stages double, to drop those that ended
                length = min(length, max(FIRST_STAGE, done))
            is_long_tail = len(alive) <= HANDFUL and steps - done > LONGEST_STAGE
            place = Backend.cpu() if is_long_tail else backend
            slots = round_up(int(models.slots()[members].max()), fewest_slots)
            episodes = _Episodes(
                states=jax.tree.map(lambda array, kept=kept: array.take(kept, 0), states),
                memories=_memories_of(kept, memories, size=models.memory(slots)),
                returns=np.zeros(len(alive), np.float32),
                running=np.ones(len(alive), bool),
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
                code=code,
            )
            with np.errstate(invalid="ignore"):  # a simulator may blow up
                returns[alive] += rewards
            kept = np.flatnonzero(running)
            alive = alive[kept]
            done += length
        lasted[alive] = True
    return returns.reshape(-1, each), lasted.reshape(-1, each)


def _memories_of(kept: np.ndarray, memories: np.ndarray | None, size: int) -> np.ndarray | None:
    """[kept, size] for the next stage, from those of the last if there was one."""
    if not size:
        return None
    if memories is None:
        return np.zeros((len(kept), size), np.float32)
    return memories[kept, :size]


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
            done, episodes = carry
            return (done < length) & episodes.running.any()

        def burst(carry: tuple[jax.Array, _Episodes]) -> tuple[jax.Array, _Episodes]:
            return lax.fori_loop(0, widths_for(self.gpu_schedule).burst, step, carry)

        def run(episodes: _Episodes) -> _Episodes:
            return lax.while_loop(unfinished, burst, (jnp.zeros_like(length), episodes))[1]

        given = episodes.memories
        if given is None:
            return run(episodes)
        # Outputs come first in a memory, so that a narrower bucket's is the start of a wider one's.
        episodes = run(episodes._replace(memories=given.T[: models.memory]))
        memories = lax.dynamic_update_slice(given, episodes.memories.T, (0, 0))
        return episodes._replace(memories=memories)
