"""Acting in an environment from gymnax, Brax or Gymnasium."""

import functools
from typing import Any

import numpy as np

from jaxevo.core.population import Models
from jaxevo.core.task import Task
from jaxevo.data.actions import Bounds
from jaxevo.data.labels import Labels
from jaxevo.data.units import Scaling, Units
from jaxevo.device.backend import Backend
from jaxevo.device.tracing import Fingerprint
from jaxevo.problems.noisy import Episodes, Noisy
from jaxevo.problems.simulators.brax import Brax
from jaxevo.problems.simulators.gymnax import Gymnax
from jaxevo.problems.simulators.host import Gymnasium
from jaxevo.problems.simulators.stock import Snapshot
from jaxevo.settings import Count, check

_FEW_INPUTS = 6  # more than these are scaled down in proportion


class Control(Noisy):
    """Maximises the mean return of an episode.

    The champion reads the environment's own observations, flattened. `model.action(model(x))` is
    the action to take. Its fitness is its mean over 100 episodes that the search never saw.

    Args:
        env: a gymnax, Brax or MuJoCo Playground environment, which runs on the device, or a
            Gymnasium vector environment, which runs on the host.
        params: gymnax's parameters. `Control(gymnax.make(name))` passes both.
        episodes: for each model in each generation. All models get the same ones.
        steps: the longest episode; by default the environment's own limit, or else 1,000 for Brax.
        trials: the fixed episodes on which champions are chosen; 256, or 64 on the host.
    """

    def __init__(
        self,
        env: Any,
        params: Any = None,
        *,
        episodes: int = 2,
        steps: int | None = None,
        trials: int | None = None,
    ) -> None:
        check("episodes", episodes, Episodes)
        check("steps", steps, Count | None)
        check("trials", trials, Episodes | None)
        env, params = env if isinstance(env, tuple) else (env, params)
        self._given = env, params, steps
        self._on_host = isinstance(self._simulator, Gymnasium)
        self.episodes, self.trials = episodes, trials or (64 if self._on_host else 256)

    @functools.cached_property
    def _simulator(self) -> Gymnax | Brax | Gymnasium:
        self._snapshot = Snapshot(*self._given)
        return _simulator(*self._given)

    @property
    def fingerprint(self) -> Fingerprint | None:
        return self._simulator.fingerprint

    def prepare(self) -> None:
        """The environment may read variables that have changed since the last run."""
        if isinstance(last := self._simulator, Gymnasium):
            return
        if self._snapshot.vouches_for(snapshot := Snapshot(*self._given)):
            return
        if not last.is_like(present := _simulator(*self._given)):
            self._simulator = present
            vars(self).pop("_units", None)
        self._snapshot = snapshot

    def __getstate__(self) -> dict[str, Any]:
        """Traced code does not pickle, so a copy traces its environment anew."""
        left_out = "_simulator", "_snapshot"
        return {name: value for name, value in vars(self).items() if name not in left_out}

    @property
    def task(self) -> Task:
        return Task(
            len(self._units.inputs.scales), len(self._units.outputs.scales), units=self._units
        )

    @functools.cached_property
    def _units(self) -> Units:
        """Each input is divided by its size under random actions."""
        actions = self._simulator.actions
        shifts, scales = np.zeros(actions.outputs), np.ones(actions.outputs)
        # One action starts out at its limits half the time. Many start gently, as a body that
        # flails only learns that falling over ends the cost.
        if isinstance(actions, Bounds):
            for n, (low, high) in enumerate(zip(actions.low, actions.high, strict=True)):
                if 0 < high - low < 1e6:  # some environments write "no limit" as a huge one
                    shifts[n], scales[n] = (low + high) / 2, (high - low) / actions.outputs
        outputs = Scaling(shifts, scales)
        # Held for a few steps each, as jitter alone would hardly move a heavy body.
        noise = np.random.default_rng(0).uniform(-1, 1, (16, 32, actions.outputs)).repeat(8, 0)
        noise *= actions.outputs
        seen = self._simulator.explore(actions.choose(np, outputs.undo(noise)))
        seen = seen[np.isfinite(seen).all(1)]
        if not len(seen):
            raise ValueError("every observation of this environment holds NaN or infinity")
        squares = np.einsum("ij,ij->j", seen, seen, dtype=np.float64)  # pictures are not copied
        # A sum over many inputs would otherwise hold every action at one of its limits.
        sizes = np.sqrt(squares / len(seen)) * max(1, seen.shape[1] / _FEW_INPUTS)
        sizes = np.array([float(f"{size:.2g}") for size in sizes])  # as they will be printed
        inputs = Scaling(np.zeros(len(sizes)), np.where(sizes > 1e-12, sizes, 1))
        return Units(inputs, outputs, Labels(actions=actions))

    def backend(self) -> Backend:
        return Backend.cpu() if self._on_host else Backend.default()

    def identity(self) -> dict[str, object]:
        own = {"episodes": self.episodes, "trials": self.trials}
        return own | {"environment": self._simulator.name, "steps": self._simulator.steps}

    def play(self, models: Models, seeds: np.ndarray, backend: Backend) -> np.ndarray:
        return self._simulator.play(models, seeds, backend)


def _simulator(env: Any, params: Any, steps: int | None) -> Gymnax | Brax | Gymnasium:
    """Environments are known by their methods, so that none of their packages is needed."""
    if hasattr(env, "default_params"):
        return Gymnax(env, params, steps)
    if params is not None:
        raise TypeError("only a gymnax environment takes params")
    if hasattr(env, "single_action_space"):
        return Gymnasium(env, steps)
    if hasattr(env, "action_size"):
        return Brax(env, steps)
    raise TypeError(
        "Control takes gymnax.make(name), brax.envs.get_environment(name) or a vector environment"
        f" such as gymnasium.make_vec(name, num_envs=64), not {env!r}"
    )
