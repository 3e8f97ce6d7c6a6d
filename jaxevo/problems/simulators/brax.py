"""Environments with Brax's methods, which MuJoCo Playground has too."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxevo.data.actions import Bounds
from jaxevo.problems.simulators.device import DeviceSimulator
from jaxevo.problems.simulators.dynamics import Dynamics, State
from jaxevo.problems.simulators.spaces import is_a

DEFAULT_STEPS = 1000
_ALIKE = 1e-4  # of the greatest speed, within which two actions had the same effect


class Brax(DeviceSimulator):
    """Plays in such an environment, with or without its wrappers."""

    def __init__(self, env: Any, steps: int | None) -> None:
        if getattr(env, "batch_size", None):
            raise ValueError("Control batches episodes itself, so create this without a batch_size")
        if any("Randomization" in type(layer).__name__ for layer in _layers(env)):
            raise ValueError(
                "Control batches episodes itself, so wrap this without a randomization_fn"
            )
        self._env = env
        self.name = type(getattr(env, "unwrapped", env)).__name__
        self.steps = steps or _own_limit(env)
        # `brax.envs.training.wrap` makes an environment take batches of any size, so it gets one.
        batch = tuple(1 for layer in _layers(env) if is_a(layer, "VmapWrapper"))

        def reset(key: jax.Array) -> Any:
            return env.reset(key.reshape(*batch, -1))

        def step(state: Any, action: jax.Array) -> tuple[Any, jax.Array, jax.Array]:
            after = env.step(state, action)
            return after, after.reward, after.done

        action = jax.ShapeDtypeStruct((*batch, env.action_size), jnp.result_type(float))
        self.dynamics = Dynamics(reset, step, observe=_policys_view, action=action)

    @functools.cached_property
    def actions(self) -> Bounds:
        """Either the body's `ctrlrange`, or ±1 where the environment stretches that to it.

        An environment does not say which, so it is tried: beyond the true limits, nothing changes.
        """
        usual = np.repeat([[-1.0], [1.0]], self._env.action_size, axis=1)
        own = _control_ranges(self._env, usual)
        takes_own = (own != usual).any() and self._takes(own, usual)
        low, high = (own if takes_own else usual).tolist()
        return Bounds(tuple(low), tuple(high), jnp.result_type(float).name)

    def _takes(self, own: np.ndarray, usual: np.ndarray) -> bool:
        """Whether the true limits are `own` rather than `usual`. Both are [2, actions]."""

        def speeds_after(start: State, action: jax.Array) -> jax.Array:
            # Two steps, as a muscle's force follows its control one step late.
            state = lax.fori_loop(0, 2, lambda _, now: self.dynamics.step(now, action)[0], start)
            body = getattr(self.dynamics.unpack(state), "pipeline_state", None)
            return getattr(body, "qd", jnp.zeros(1))

        in_doubt = (own != usual).any(0)
        beyond = usual * np.where(in_doubt, 2 + 2 * abs(own).max(), 1)
        start = [array[0] for array in self.starts(np.zeros(1, np.uint32))]
        actions = np.concatenate([own, usual, beyond])
        for_each_action = jax.jit(jax.vmap(speeds_after, in_axes=(None, 0)))
        speeds = np.asarray(for_each_action(start, actions))
        at_own, at_usual, at_beyond = np.split(speeds, 3)

        def are_alike(first: np.ndarray, second: np.ndarray) -> bool:
            return bool(abs(first - second).max() <= _ALIKE * abs(at_beyond).max())

        if are_alike(*at_beyond):
            return True  # nothing moved, so the body's own word stands
        low, high = own
        usual_is_narrower = bool((low <= -1).all() and (high >= 1).all())
        if usual_is_narrower and are_alike(at_usual, at_beyond):
            return False
        return are_alike(at_own, at_beyond)


def _control_ranges(env: Any, usual: np.ndarray) -> np.ndarray:
    """[2, actions] those of the body's actuators, and the usual ones where it has none."""
    actuator = getattr(getattr(env, "sys", None), "actuator", None)
    ranges = np.array(getattr(actuator, "ctrl_range", ()), float).T
    if ranges.shape != usual.shape:
        return usual
    return np.where(np.isfinite(ranges).all(0), ranges, usual)


def _layers(env: Any) -> Iterator[Any]:
    """The wrappers from the outside in, and last the environment."""
    while env is not None:
        yield env
        env = getattr(env, "env", None)


def _own_limit(env: Any) -> int:
    """A wrapper's, or else the one in Playground's configuration."""
    holders = env, getattr(getattr(env, "unwrapped", env), "_config", None)
    limits = (getattr(holder, "episode_length", None) for holder in holders)
    return int(next(filter(None, limits), DEFAULT_STEPS))


def _policys_view(state: Any) -> Any:
    """Playground's `privileged_state` is for a critic: a real robot cannot sense it."""
    if not isinstance(state.obs, Mapping):
        return state.obs
    seen = {name: part for name, part in state.obs.items() if name != "privileged_state"}
    return seen if 0 < len(seen) < len(state.obs) else state.obs
