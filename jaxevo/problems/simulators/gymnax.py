"""Environments with gymnax's methods, which Craftax has too."""

import contextlib
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxevo.data.actions import Actions
from jaxevo.problems.simulators.device import DeviceSimulator
from jaxevo.problems.simulators.dynamics import Dynamics
from jaxevo.problems.simulators.spaces import actions_in


class _Episode(NamedTuple):
    obs: Any
    inner: Any  # the environment's own state
    key: jax.Array
    clock: jax.Array  # the steps so far, which with the key give each step its luck


class Gymnax(DeviceSimulator):
    """Plays in such an environment, under these parameters or else its default ones."""

    def __init__(self, env: Any, params: Any, steps: int | None) -> None:
        self._env = env
        self._params = env.default_params if params is None else params
        space = env.action_space(self._params)
        self._actions = actions_in(space)
        self.name = getattr(env, "name", type(env).__name__)
        self.steps = steps or _own_limit(self._params)
        dtype = jax.dtypes.canonicalize_dtype(self._actions.dtype)
        action = jax.ShapeDtypeStruct(np.broadcast_shapes(getattr(space, "shape", ())), dtype)
        self.dynamics = Dynamics(
            self._reset, self._step, observe=lambda episode: episode.obs, action=action
        )

    @property
    def actions(self) -> Actions:
        return self._actions

    def is_like(self, other: Any) -> bool:
        return super().is_like(other) and self.actions == other.actions

    def _reset(self, key: jax.Array) -> _Episode:
        first, later = jax.random.split(key)
        obs, inner = self._env.reset(first, self._params)
        return _Episode(obs, inner, key=later, clock=jnp.int32(0))

    def _step(self, episode: _Episode, action: jax.Array) -> tuple[_Episode, Any, jax.Array]:
        key = jax.random.fold_in(episode.key, episode.clock)
        step = self._env.step
        if getattr(step, "__module__", None) == "gymnax.environments.environment":
            step = functools.partial(_step_without_reset, step.__self__)
        obs, inner, reward, *endings, _ = step(key, episode.inner, action, self._params)
        over = functools.reduce(jnp.logical_or, endings, jnp.bool_(False))  # one or two, by version
        return _Episode(obs, inner, episode.key, episode.clock + 1), reward, over


def _step_without_reset(env: Any, key: jax.Array, state: Any, action: Any, params: Any) -> tuple:
    """The base class's `step`, less its costly reset at every step, which is never used here."""
    obs, state, reward, *endings, info = env.step_env(key, state, action, params)
    # Before gymnax 1.0 there is no such method, and it needs a state to have a `time`.
    with contextlib.suppress(AttributeError):
        endings.append(env.is_truncated(state, params))
    return obs, state, reward, *endings, info


def _own_limit(params: Any) -> int:
    for name in ("max_steps_in_episode", "max_timesteps"):  # the second is Craftax's
        if hasattr(params, name):
            return int(getattr(params, name))
    raise ValueError("this environment's params have no max_steps_in_episode; give Control steps=")
