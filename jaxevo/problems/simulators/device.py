"""Environments written in JAX, as worlds for the staged rollouts."""

import abc
import dataclasses
import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxevo.core.population import Models
from jaxevo.data.actions import Actions
from jaxevo.data.units import Scaling
from jaxevo.device.backend import Backend
from jaxevo.device.compiling import CodeCache
from jaxevo.device.tracing import Fingerprint
from jaxevo.problems.rollout import roll_out
from jaxevo.problems.simulators.dynamics import Dynamics, State

_RESETS_AT_ONCE = 32  # a fixed number, so that resetting compiles once


class DeviceSimulator(abc.ABC):
    """An environment as it was when this was made. As an object, it keys compiled code."""

    name: str
    steps: int
    dynamics: Dynamics

    @property
    @abc.abstractmethod
    def actions(self) -> Actions:
        """Those that the environment takes."""

    @property
    def fingerprint(self) -> Fingerprint:
        return self.dynamics.fingerprint

    def is_like(self, other: Any) -> bool:
        """Whether two, made from one environment at different times, play the same episodes."""
        return (self.fingerprint, self.steps) == (other.fingerprint, other.steps)

    def explore(self, actions: np.ndarray) -> np.ndarray:
        """[observations, inputs] from taking actions [steps, episodes, ...]."""

        def step(carry: tuple, action: jax.Array) -> tuple[tuple, tuple]:
            state, ended = carry
            after, _, over = self.dynamics.step(state, action)
            return (after, ended | over), (self.dynamics.observe(state), ended)

        def episode(state: State, actions: jax.Array) -> tuple[jax.Array, jax.Array]:
            _, (seen, ended) = lax.scan(step, (state, False), actions)
            return seen, ended

        starts = self.starts(np.arange(actions.shape[1], dtype=np.uint32))
        seen, ended = jax.jit(jax.vmap(episode, in_axes=(0, 1)))(starts, actions[: self.steps])
        return np.asarray(seen)[~np.asarray(ended)]

    def play(self, models: Models, seeds: np.ndarray, backend: Backend) -> np.ndarray:
        units = models.task.units
        if units is None or units.labels.actions is None:
            raise ValueError("these models were not evolved for an environment")
        world = _World(
            self.dynamics,
            units.labels.actions,
            input_scales=tuple(units.inputs.scales.tolist()),
            output_shifts=tuple(units.outputs.shifts.tolist()),
            output_scales=tuple(units.outputs.scales.tolist()),
        )
        starts = self.starts(seeds)
        returns, _ = roll_out(models, world, starts, self.steps, backend, code=self._code)
        return returns

    def starts(self, seeds: np.ndarray) -> State:
        """The first state of each seed's episode, on the host, with the seeds as the first axis."""
        count = math.ceil(len(seeds) / _RESETS_AT_ONCE)
        groups = np.resize(seeds, (count, _RESETS_AT_ONCE))  # the last is filled up with repeats
        states = jax.device_get([self._reset_group(group) for group in groups])
        return jax.tree.map(lambda *parts: np.concatenate(parts)[: len(seeds)], *states)

    @functools.cached_property
    def _code(self) -> CodeCache:
        return CodeCache()

    @functools.cached_property
    def _reset_group(self) -> Any:
        return jax.jit(jax.vmap(self.dynamics.reset))


@dataclasses.dataclass(frozen=True)
class _World:
    dynamics: Dynamics
    actions: Actions  # the models' own, so that a champion acts as it was scored
    input_scales: tuple[float, ...]
    output_shifts: tuple[float, ...]
    output_scales: tuple[float, ...]

    def observe(self, state: State) -> jax.Array:
        return self.dynamics.observe(state) * (1 / np.array(self.input_scales, np.float32))

    def act(self, state: State, outputs: jax.Array) -> tuple[State, jax.Array, jax.Array]:
        scaling = Scaling(np.array(self.output_shifts), np.array(self.output_scales))
        action = self.actions.choose(jnp, scaling.undo(outputs))
        state, reward, over = self.dynamics.step(state, action)
        undefined = jnp.isnan(outputs).any()
        return state, jnp.where(undefined, jnp.nan, reward), over | undefined
