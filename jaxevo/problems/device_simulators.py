"""Environments written in JAX, as worlds for the staged rollouts."""

import abc
import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxevo.actions import Actions, Bounds
from jaxevo.engine.devices import Backend
from jaxevo.models import Models
from jaxevo.problems.rollout import roll_out
from jaxevo.problems.spaces import actions_in
from jaxevo.units import Scaling

_RESETS_AT_ONCE = 32  # a fixed number, so that resetting compiles once


class _Simulator(abc.ABC):
    name: str
    steps: int
    actions: Actions

    @abc.abstractmethod
    def reset(self, key: jax.Array) -> Any:
        """A state, whose `obs` is the observation."""

    @abc.abstractmethod
    def step(self, state: Any, action: jax.Array) -> tuple[Any, jax.Array, jax.Array]:
        """The next state, the reward, and whether the episode is over."""

    def explore(self, actions: np.ndarray) -> np.ndarray:
        """[observations, inputs] from taking actions [steps, episodes, ...]."""

        def step(carry: tuple, action: jax.Array) -> tuple[tuple, tuple]:
            state, ended = carry
            after, _, over = self.step(state, action)
            return (after, ended | over), (_flat(state.obs), ended)

        def episode(state: Any, actions: jax.Array) -> tuple[jax.Array, jax.Array]:
            return lax.scan(step, (state, False), actions)[1]

        starts = self._starts(np.arange(actions.shape[1], dtype=np.uint32))
        seen, ended = jax.jit(jax.vmap(episode, (0, 1)))(starts, actions[: self.steps])
        return np.asarray(seen)[~np.asarray(ended)]

    def play(self, models: Models, seeds: np.ndarray, backend: Backend) -> np.ndarray:
        if (units := models.task.units) is None:
            raise ValueError("these models were not evolved for an environment")
        world = _World(
            self, *(tuple(part.tolist()) for part in (units.inputs.scales, *units.outputs))
        )
        return roll_out(models, world, self._starts(seeds), self.steps, backend)[0]

    def _starts(self, seeds: np.ndarray) -> Any:
        groups = np.resize(seeds, (-(-len(seeds) // _RESETS_AT_ONCE), _RESETS_AT_ONCE))
        states = jax.device_get([self._reset_group(group) for group in groups])
        return jax.tree.map(lambda *parts: np.concatenate(parts)[: len(seeds)], *states)

    @functools.cached_property
    def _reset_group(self) -> Any:
        # Plain keys are arrays of integers, which a state can carry to the host and back.
        return jax.jit(jax.vmap(lambda seed: self.reset(jax.random.PRNGKey(seed))))


@dataclasses.dataclass(frozen=True)
class _World:
    simulator: _Simulator
    input_scales: tuple[float, ...]
    output_shifts: tuple[float, ...]
    output_scales: tuple[float, ...]

    def observe(self, state: Any) -> jax.Array:
        return _flat(state.obs) * (1 / np.array(self.input_scales, np.float32))

    def act(self, state: Any, outputs: jax.Array) -> tuple[Any, jax.Array, jax.Array]:
        scaling = Scaling(np.array(self.output_shifts), np.array(self.output_scales))
        action = self.simulator.actions.choose(jnp, scaling.undo(outputs))
        state, reward, over = self.simulator.step(state, action)
        undefined = jnp.isnan(outputs).any()
        return state, jnp.where(undefined, jnp.nan, reward), over | undefined


def _flat(observation: Any) -> jax.Array:
    return jnp.concatenate([jnp.ravel(part) for part in jax.tree.leaves(observation)], dtype=float)


def _like(old: Any, new: Any) -> Any:
    """A loop needs a state to keep its types and shapes, which environments are loose about."""
    return jax.tree.map(lambda a, b: jnp.asarray(b, a.dtype).reshape(a.shape), old, new)


class _GymnaxState(NamedTuple):
    obs: Any
    inner: Any
    key: jax.Array
    clock: jax.Array


class Gymnax(_Simulator):
    def __init__(self, env: Any, params: Any, steps: int | None) -> None:
        self._params = env.default_params if params is None else params
        self._reset, self._space = env.reset, env.action_space(self._params)
        self.name, self.actions = env.name, actions_in(self._space)
        self.steps = steps or int(self._params.max_steps_in_episode)
        # All that the base class's `step` adds is a reset at every step, which is never used here.
        is_bare = type(env).step.__module__ == "gymnax.environments.environment"
        self._step = env.step_env if is_bare else env.step

    def reset(self, key: jax.Array) -> _GymnaxState:
        first, later = jax.random.split(key)
        obs, inner = self._reset(first, self._params)
        return _GymnaxState(obs, inner, later, jnp.int32(0))

    def step(self, state: Any, action: jax.Array) -> tuple[Any, jax.Array, jax.Array]:
        key, action = jax.random.fold_in(state.key, state.clock), action.reshape(self._space.shape)
        obs, inner, reward, *endings, _ = self._step(key, state.inner, action, self._params)
        over = functools.reduce(jnp.logical_or, endings, jnp.bool_(False))  # one or two, by version
        after = _GymnaxState(obs, inner, state.key, state.clock + 1)
        return _like(state, after), jnp.reshape(reward, ()), over.reshape(())


class Brax(_Simulator):
    def __init__(self, env: Any, steps: int | None) -> None:
        if getattr(env, "batch_size", None):
            raise ValueError("Control batches episodes itself, so create this without a batch_size")
        self._env, self.name = env, type(getattr(env, "unwrapped", env)).__name__
        self.steps = steps or getattr(env, "episode_length", 1000)
        self.actions = Bounds((-1.0,) * env.action_size, (1.0,) * env.action_size)

    def reset(self, key: jax.Array) -> Any:
        return self._env.reset(key)

    def step(self, state: Any, action: jax.Array) -> tuple[Any, jax.Array, jax.Array]:
        # Some environments change their dictionaries in place, so each step gets a copy.
        after = _like(state, self._env.step(jax.tree.map(lambda array: array, state), action))
        return after, after.reward, after.done != 0
