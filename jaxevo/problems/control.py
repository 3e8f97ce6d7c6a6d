"""Acting in an environment from gymnax, Brax or Gymnasium."""

import functools
from typing import Any

import numpy as np

from jaxevo.core.population import Models
from jaxevo.core.task import Task
from jaxevo.data.actions import Actions, Bounds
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
_NO_LIMIT = 1e6  # some environments write "no limit" as a range at least this wide
# The episodes that measure the inputs. Each random action is held for a few steps, as jitter alone
# would hardly move a heavy body.
_RANDOM_EPISODES = 32
_RANDOM_ACTIONS = 16
_STEPS_HELD = 8

Simulator = Gymnax | Brax | Gymnasium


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
        if isinstance(env, tuple):
            env, params = env
        self._given = env, params, steps
        self._on_host = isinstance(self._simulator, Gymnasium)
        self.episodes = episodes
        self.trials = trials or (64 if self._on_host else 256)

    @functools.cached_property
    def _simulator(self) -> Simulator:
        self._snapshot = Snapshot(*self._given)
        return _simulator(*self._given)

    @property
    def fingerprint(self) -> Fingerprint | None:
        return self._simulator.fingerprint

    def prepare(self) -> None:
        """The environment may read variables that have changed since the last run."""
        last = self._simulator
        if isinstance(last, Gymnasium):
            return
        snapshot = Snapshot(*self._given)
        if self._snapshot.vouches_for(snapshot):
            return
        present = _simulator(*self._given)
        if not last.is_like(present):
            self._simulator = present
            vars(self).pop("_units", None)  # they are measured again on their next use
        self._snapshot = snapshot

    def __getstate__(self) -> dict[str, Any]:
        """Traced code does not pickle, so a copy traces its environment anew."""
        left_out = "_simulator", "_snapshot"
        return {name: value for name, value in vars(self).items() if name not in left_out}

    @property
    def task(self) -> Task:
        units = self._units
        return Task(len(units.inputs.scales), len(units.outputs.scales), units=units)

    @functools.cached_property
    def _units(self) -> Units:
        actions = self._simulator.actions
        outputs = _output_scaling(actions)
        inputs = _input_scaling(self._simulator, outputs)
        return Units(inputs, outputs, Labels(actions=actions))

    def backend(self) -> Backend:
        return Backend.cpu() if self._on_host else Backend.default()

    def identity(self) -> dict[str, object]:
        own = {"episodes": self.episodes, "trials": self.trials}
        return own | {"environment": self._simulator.name, "steps": self._simulator.steps}

    def play(self, models: Models, seeds: np.ndarray, backend: Backend) -> np.ndarray:
        return self._simulator.play(models, seeds, backend)


def _simulator(env: Any, params: Any, steps: int | None) -> Simulator:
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


def _output_scaling(actions: Actions) -> Scaling:
    """A lone action starts out at its limits half the time. Each of many starts nearer its middle.

    A body that flails only learns that falling over ends the cost.
    """
    shifts = np.zeros(actions.outputs)
    scales = np.ones(actions.outputs)
    if isinstance(actions, Bounds):
        for n, (low, high) in enumerate(zip(actions.low, actions.high, strict=True)):
            if 0 < high - low < _NO_LIMIT:
                shifts[n] = (low + high) / 2
                scales[n] = (high - low) / actions.outputs
    return Scaling(shifts, scales)


def _input_scaling(simulator: Simulator, outputs: Scaling) -> Scaling:
    """Each input is divided by its root mean square under random actions."""
    actions = simulator.actions
    shape = _RANDOM_ACTIONS, _RANDOM_EPISODES, actions.outputs
    noise = np.random.default_rng(0).uniform(-1, 1, shape).repeat(_STEPS_HELD, axis=0)
    noise *= actions.outputs  # so that it reaches the limits after all
    seen = simulator.explore(actions.choose(np, outputs.undo(noise)))
    seen = seen[np.isfinite(seen).all(1)]
    if not len(seen):
        raise ValueError("every observation of this environment holds NaN or infinity")
    squares = np.einsum("ij,ij->j", seen, seen, dtype=np.float64)  # pictures are not copied
    # A sum over many inputs would otherwise hold every action at one of its limits.
    sizes = np.sqrt(squares / len(seen)) * max(1, seen.shape[1] / _FEW_INPUTS)
    sizes = np.array([float(f"{size:.2g}") for size in sizes])  # as they will be printed
    return Scaling(shifts=np.zeros(len(sizes)), scales=np.where(sizes > 1e-12, sizes, 1))
