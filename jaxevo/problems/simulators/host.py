"""Gymnasium's vector environments, stepped on the host while a batch of models acts."""

import contextlib
import zlib
from typing import Any

import jax
import numpy as np

from jaxevo.core.population import Models
from jaxevo.device.backend import Backend
from jaxevo.problems.simulators.spaces import actions_in, is_a

ENDLESS = 100_000  # steps, after which an episode without a stated limit is taken to have no end
_IDLE = -1  # in place of a lane's episode
_STATISTICS = "obs_rms", "return_rms"  # attributes of the wrappers that normalise


class Gymnasium:
    """Each of the environment's lanes plays one model's episode after another."""

    fingerprint = None  # there is nothing to trace

    def __init__(self, env: Any, steps: int | None) -> None:
        if not is_a(env.single_observation_space, "Box"):
            raise ValueError(
                f"observations must be a Box, not {env.single_observation_space}; pass"
                " wrappers=[gymnasium.wrappers.FlattenObservation] to make_vec"
            )
        self._env = env
        self._space = env.single_action_space
        self.steps = steps
        self.name = env.spec.id if env.spec else type(env.unwrapped).__name__
        self.actions = actions_in(self._space)
        # Gymnasium's own Sync and Async classes take a seed for each lane, and from version 1.1
        # can reset some lanes while the others go on. Other classes, and wrappers, may not.
        self._seeds_each_lane = hasattr(env.unwrapped, "env_fns")
        mode = getattr(env.unwrapped, "autoreset_mode", None) if self._seeds_each_lane else None
        self._resets_each_lane = mode is not None and (
            env is env.unwrapped or mode.name == "DISABLED"
        )
        # Without shared memory, Async's `reset` does not cancel the autoreset that follows an
        # episode's end. The lane would then start again, without its seed, at the next step.
        resets_late = self._seeds_each_lane and (mode is None or mode.name == "NEXT_STEP")
        cancels = mode is not None and getattr(env.unwrapped, "shared_memory", True)
        self._keeps_autoresets = resets_late and not cancels
        if self._keeps_statistics():
            raise ValueError(
                "a champion cannot take along the running statistics of NormalizeObservation or"
                " NormalizeReward; leave those wrappers out, as Control scales inputs itself"
            )

    def _keeps_statistics(self) -> bool:
        """Whether a wrapper does, around the whole vector or around one of its lanes."""
        layer = self._env
        while layer is not layer.unwrapped:
            if any(hasattr(layer, name) for name in _STATISTICS):
                return True
            layer = layer.env
        if not self._seeds_each_lane:
            return False
        return any(any(layer.call("has_wrapper_attr", name)) for name in _STATISTICS)

    def explore(self, actions: np.ndarray) -> np.ndarray:
        """[observations, inputs] from taking actions [steps, episodes, ...]."""
        lanes = np.arange(self._env.num_envs)
        running = self._ready_lanes()
        seen = [self._reset(seeds=lanes)[running]]
        for action in actions[: self.steps]:
            observations, _, over = self._step(action[lanes % len(action)])
            running &= ~over
            seen.append(observations[running])
            if not running.any():
                break
            if self._resets_each_lane and over.any() and not self._keeps_autoresets:
                self._reset(seeds=lanes, only=over)
        return np.concatenate(seen)

    def play(self, models: Models, seeds: np.ndarray, backend: Backend) -> np.ndarray:
        with jax.default_device(backend.device):
            return self._play(models, seeds).reshape(len(seeds), -1).T

    def _play(self, models: Models, seeds: np.ndarray) -> np.ndarray:
        """The returns of every model on the first seed, then on the second, and so on."""
        returns = np.zeros(len(seeds) * len(models))
        started = 0  # of those episodes
        lanes = self._env.num_envs
        playing = np.full(lanes, _IDLE)  # each lane's episode
        clocks = np.zeros(lanes, int)  # its steps so far
        free = np.ones(lanes, bool)  # whether it waits for a reset
        ready = self._ready_lanes()
        memories = None
        while started < len(returns) or (playing != _IDLE).any():
            opening = free & ready
            if (self._resets_each_lane or free.all()) and opening.any():
                taken = np.flatnonzero(opening)[: len(returns) - started]
                playing[taken] = started + np.arange(len(taken))
                clocks[free] = 0
                started += len(taken)
                own_seeds = seeds[playing // len(models)]
                seen = self._reset(own_seeds, only=None if free.all() else opening)
                batch = models.batch(playing % len(models))
                if memories is None:
                    memories = batch.initial_state()
                if batch.remembers:
                    memories[opening] = 0
                free &= ~ready

            memories, outputs = batch.step(memories, seen)
            undefined = np.isnan(outputs).any(1)
            seen, rewards, over = self._step(self.actions.choose(np, np.nan_to_num(outputs)))
            if self._keeps_autoresets:
                ready = ~over
            clocks += 1
            active = playing != _IDLE
            returns[playing[active]] += np.where(undefined, np.nan, rewards)[active]

            cut_short = active & (undefined | (clocks == self.steps))
            free |= over | cut_short
            playing[free] = _IDLE
            if (playing == _IDLE).all():  # lanes that were given no episode wait too
                free[:] = True
            if self.steps is None and clocks.max() > ENDLESS:
                raise ValueError(f"an episode went on for {ENDLESS:,} steps; give Control steps=")
        return returns

    def _ready_lanes(self) -> np.ndarray:
        """[lanes] those that a reset would start properly, whatever was done with them before."""
        lanes = np.arange(self._env.num_envs)
        if not self._keeps_autoresets:
            return np.ones(len(lanes), bool)
        action = self.actions.choose(np, np.zeros((len(lanes), self.actions.outputs)))
        self._reset(seeds=lanes)
        _, _, over = self._step(action)
        if over.all():
            _, _, over = self._step(action)
        return ~over

    def _reset(self, seeds: np.ndarray, only: np.ndarray | None = None) -> np.ndarray:
        """[lanes, inputs] after resetting each lane with its seed, or `only` some lanes."""
        if self._seeds_each_lane:
            options = None if only is None else {"reset_mask": only.copy()}
            seen, _ = self._env.reset(seed=seeds.tolist(), options=options)
        else:
            seen = self._reset_all(zlib.crc32(seeds.tobytes()))
        return np.reshape(seen, (len(seeds), -1))

    def _reset_all(self, seed: int) -> Any:
        """Atari's vector gives its lanes `seed + lane`, which must be below 2**31."""
        if seed + self._env.num_envs > 2**31:
            with contextlib.suppress(OverflowError, TypeError, ValueError):
                return self._env.reset(seed=seed)[0]
            seed %= 2**30
        return self._env.reset(seed=seed)[0]

    def _step(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each lane's observation, its reward, and whether its episode is over."""
        actions = actions.reshape(len(actions), *self._space.shape)
        seen, rewards, terminated, truncated, _ = self._env.step(actions)
        return np.reshape(seen, (len(actions), -1)), rewards, np.logical_or(terminated, truncated)
