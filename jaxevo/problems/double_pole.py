"""Balancing two poles on a cart, as in Stanley and Miikkulainen (2002)."""

import dataclasses
import itertools
import math
from typing import Annotated, Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxevo.core.population import Models
from jaxevo.core.problem import Problem
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.device import fastmath
from jaxevo.device.backend import Backend
from jaxevo.problems.pole_physics import Cart, push
from jaxevo.problems.rollout import roll_out
from jaxevo.settings import Between, Count, Settings

MAX_FORCE = 10.0  # N
TRACK_END = 2.4  # m
FALLEN = math.radians(36)
INPUT_SCALES = (4.8, 2.0, 0.52, 2.0, 0.52, 2.0)  # in the order of `Cart`
GRUAU_STEPS = 1000  # in an episode without velocities
GRUAU_WINDOW = 100  # its last steps, in which motion is penalised
GENERALISES = 200  # of the 625 other starts


@dataclasses.dataclass(frozen=True, kw_only=True)
class DoublePole(Problem, Settings):
    """Fitness is the number of steps completed before a pole falls or the cart leaves the track.

    A model reads the cart's state divided by INPUT_SCALES. Its output y gives (y - 0.5) * 20 N.

    Args:
        velocities: whether a model reads them. Without, it reads only x and the two angles, so it
            needs memory. Fitness is then Gruau's, over 1,000 steps, and a solver must also last
            those from 200 of 625 other starts.
        steps: how long a solver lasts. A step is 0.02 s.
        start_angle: of the long pole from upright, in radians, from -0.6 to 0.6.
    """

    velocities: bool = True
    steps: Count = 100_000
    start_angle: Annotated[float, Between(-0.6, 0.6)] = 0.07

    @property
    def task(self) -> Task:
        if self.velocities:
            return Task(len(INPUT_SCALES), outputs=1, kind="unit", fitness_range=(0, self.steps))
        return Task(len(INPUT_SCALES) // 2, outputs=1, kind="unit")

    def evaluate(self, models: Models, backend: Backend, seed: int = 0) -> Scores:
        start = _carts([[0, 0, self.start_angle, 0]])
        track = Track(self.velocities)
        if self.velocities:
            steps, lasted = roll_out(models, track, start, self.steps, backend)
            return Scores(steps[:, 0], lasted[:, 0])

        steps, _ = roll_out(models, track, start, GRUAU_STEPS, backend)
        steps = steps[:, 0]
        fitness = _gruau_fitness(models, start, steps, backend)
        solved = np.zeros(len(models), bool)
        best = fitness.argmax()  # as in the paper, only the best is tested further
        if steps[best] == GRUAU_STEPS:
            champion = models.take(np.array([best]))
            _, lasted = roll_out(champion, track, _other_starts(), GRUAU_STEPS, backend)
            if lasted.sum() >= GENERALISES:
                _, lasted = roll_out(champion, track, start, self.steps, backend)
                solved[best] = lasted.all()
        return Scores(fitness, solved)


def _gruau_fitness(models: Models, start: Cart, steps: np.ndarray, backend: Backend) -> np.ndarray:
    """A tenth for the `steps` that each model lasted, and the rest for stillness in the last."""
    fitness = 0.1 * steps / GRUAU_STEPS
    steady = np.flatnonzero(steps > GRUAU_WINDOW)
    if len(steady):
        # Playing these again is cheaper than having every episode keep its last 100 steps.
        carts = jax.tree.map(lambda array: array.repeat(len(steady)), start)
        starts = carts, steps[steady].astype(np.int32)
        again = models.take(steady)
        motion, _ = roll_out(again, _LastMotion(), starts, GRUAU_STEPS, backend, paired=True)
        fitness[steady] += 0.9 * 0.75 / motion[:, 0].clip(1e-30)
    return fitness


def _carts(rows: Any) -> Cart:
    """From [carts, 4]. The short pole is upright and at rest."""
    return Cart(*np.pad(np.array(rows, np.float32), [(0, 0), (0, 2)]).T)


def _other_starts() -> Cart:
    """Five values each of x, v, and the long pole's angle and spin."""
    ranges = np.array([2.16, 1.35, math.radians(3.6), math.radians(8.6)])
    return _carts(ranges * list(itertools.product([-0.9, -0.5, 0, 0.5, 0.9], repeat=4)))


@dataclasses.dataclass(frozen=True)
class Track:
    """The world in which each step that keeps the balance earns 1."""

    velocities: bool

    def observe(self, cart: Cart) -> jax.Array:
        scaled = [part / scale for part, scale in zip(cart, INPUT_SCALES, strict=True)]
        return jnp.stack(scaled if self.velocities else scaled[::2])

    def act(self, cart: Cart, outputs: jax.Array) -> tuple[Cart, jax.Array, jax.Array]:
        force = (outputs[0] - 0.5) * 2 * MAX_FORCE
        # A pole falls long before it leaves the polynomials' range of ±90 degrees.
        cart = push(cart, force, fastmath.sin_cos_near_zero)
        upright = (jnp.abs(cart.angle1) <= FALLEN) & (jnp.abs(cart.angle2) <= FALLEN)
        balanced = upright & (jnp.abs(cart.x) <= TRACK_END)
        return cart, balanced.astype(jnp.float32), ~balanced


@dataclasses.dataclass(frozen=True)
class _LastMotion:
    """A state is a cart and its steps left. The last 100 earn the motion of cart and long pole."""

    def observe(self, state: tuple[Cart, jax.Array]) -> jax.Array:
        cart, _ = state
        return Track(velocities=False).observe(cart)

    def act(self, state: tuple[Cart, jax.Array], outputs: jax.Array) -> tuple[Any, Any, Any]:
        cart, left = state
        cart, _, _ = Track(velocities=False).act(cart, outputs)
        left = left - 1
        motion = sum(map(jnp.abs, (cart.x, cart.v, cart.angle1, cart.spin1)))
        return (cart, left), jnp.where(left < GRUAU_WINDOW, motion, 0), left == 0
