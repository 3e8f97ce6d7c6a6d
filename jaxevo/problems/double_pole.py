"""Balancing two poles on a cart, as in Stanley and Miikkulainen (2002)."""

import dataclasses
import itertools
import math
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxevo.core.population import Models
from jaxevo.core.problem import Problem
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.device import fastmath
from jaxevo.device.backend import Backend
from jaxevo.problems.rollout import roll_out
from jaxevo.settings import Between, Count, Settings

CART_MASS = 1.0  # kg
LONG_POLE, SHORT_POLE = (0.1, 0.5), (0.01, 0.05)  # mass in kg, half-length in m
GRAVITY = -9.8
HINGE_FRICTION = 2e-6
TIME_STEP = 0.01  # s; a force is held for two of these
MAX_FORCE = 10.0  # N
TRACK_END = 2.4  # m
FALLEN = math.radians(36)
INPUT_SCALES = (4.8, 2.0, 0.52, 2.0, 0.52, 2.0)
GRUAU_STEPS, GRUAU_WINDOW = 1000, 100
GENERALISES = 200  # of the 625 other starts

SinCos = Callable[[Any], tuple[Any, Any]]


class Cart(NamedTuple):
    """In m, m/s, rad from upright and rad/s. The first pole is the long one."""

    x: Any
    v: Any
    angle1: Any
    spin1: Any
    angle2: Any
    spin2: Any


@dataclasses.dataclass(frozen=True, kw_only=True)
class DoublePole(Problem, Settings):
    """Fitness is the number of steps completed before a pole falls or the cart leaves the track.

    A model reads the cart's state divided by INPUT_SCALES. Its output y gives (y - 0.5) * 20 N.

    Without `velocities` it reads only x and the two angles, so it needs memory. Fitness is then
    Gruau's, over 1,000 steps, and a solver must also last those from 200 of 625 other starts.
    """

    velocities: bool = True
    steps: Count = 100_000  # a solver lasts this long
    start_angle: Annotated[float, Between(-0.6, 0.6)] = 0.07  # of the long pole, in rad

    @property
    def task(self) -> Task:
        if self.velocities:
            return Task(len(INPUT_SCALES), 1, "unit", fitness_range=(0, self.steps))
        return Task(len(INPUT_SCALES) // 2, 1, "unit")

    def evaluate(self, models: Models, backend: Backend, seed: int = 0) -> Scores:
        start, track = _carts([[0, 0, self.start_angle, 0]]), Track(self.velocities)
        if self.velocities:
            steps, lasted = roll_out(models, track, start, self.steps, backend)
            return Scores(steps[:, 0], lasted[:, 0])

        steps = roll_out(models, track, start, GRUAU_STEPS, backend)[0][:, 0]
        fitness, solved = 0.1 * steps / GRUAU_STEPS, np.zeros(len(models), bool)
        if len(steady := np.flatnonzero(steps > GRUAU_WINDOW)):
            # Playing these again is cheaper than having every episode keep its last 100 steps.
            carts = jax.tree.map(lambda array: array.repeat(len(steady)), start)
            starts = carts, steps[steady].astype(np.int32)
            wiggles = roll_out(models.take(steady), _Wiggle(), starts, GRUAU_STEPS, backend, True)
            fitness[steady] += 0.9 * 0.75 / wiggles[0][:, 0].clip(1e-30)
        if steps[best := fitness.argmax()] == GRUAU_STEPS:
            champion = models.take(np.array([best]))
            lasted = roll_out(champion, track, _other_starts(), GRUAU_STEPS, backend)[1]
            if lasted.sum() >= GENERALISES:
                solved[best] = roll_out(champion, track, start, self.steps, backend)[1].all()
        return Scores(fitness, solved)


def _carts(rows: Any) -> Cart:
    """From [carts, 4]. The short pole is upright and at rest."""
    return Cart(*np.pad(np.array(rows, np.float32), [(0, 0), (0, 2)]).T)


def _other_starts() -> Cart:
    ranges = np.array([2.16, 1.35, math.radians(3.6), math.radians(8.6)])
    return _carts(ranges * list(itertools.product([-0.9, -0.5, 0, 0.5, 0.9], repeat=4)))


@dataclasses.dataclass(frozen=True)
class Track:
    velocities: bool

    def observe(self, cart: Cart) -> jax.Array:
        scaled = [part / scale for part, scale in zip(cart, INPUT_SCALES, strict=True)]
        return jnp.stack(scaled if self.velocities else scaled[::2])

    def act(self, cart: Cart, outputs: jax.Array) -> tuple[Cart, jax.Array, jax.Array]:
        # A pole falls long before it leaves the polynomials' range of ±90 degrees.
        cart = push(cart, (outputs[0] - 0.5) * 2 * MAX_FORCE, fastmath.sin_cos_near_zero)
        upright = (jnp.abs(cart.angle1) <= FALLEN) & (jnp.abs(cart.angle2) <= FALLEN)
        balanced = upright & (jnp.abs(cart.x) <= TRACK_END)
        return cart, balanced.astype(jnp.float32), ~balanced


@dataclasses.dataclass(frozen=True)
class _Wiggle:
    """A state is a cart and its steps left. The last 100 earn the motion of cart and long pole."""

    def observe(self, state: tuple[Cart, jax.Array]) -> jax.Array:
        return Track(False).observe(state[0])

    def act(self, state: tuple[Cart, jax.Array], outputs: jax.Array) -> tuple[Any, Any, Any]:
        cart, left = Track(False).act(state[0], outputs)[0], state[1] - 1
        motion = sum(map(jnp.abs, cart[:4]))
        return (cart, left), jnp.where(left < GRUAU_WINDOW, motion, 0), left == 0


def push(cart: Cart, force: Any, sin_cos: SinCos) -> Cart:
    """One control step: two classical Runge-Kutta steps under a constant force."""

    def ahead(start: Cart, rates: Cart, time: float) -> Cart:
        return jax.tree.map(lambda value, rate: value + time * rate, start, rates)

    def runge_kutta(_: jax.Array, start: Cart) -> Cart:
        k1 = _rates(start, force, sin_cos)
        k2 = _rates(ahead(start, k1, TIME_STEP / 2), force, sin_cos)
        k3 = _rates(ahead(start, k2, TIME_STEP / 2), force, sin_cos)
        k4 = _rates(ahead(start, k3, TIME_STEP), force, sin_cos)
        total = jax.tree.map(lambda a, b, c, d: a + 2 * (b + c) + d, k1, k2, k3, k4)
        return ahead(start, total, TIME_STEP / 6)

    def twice(cart: Cart, unroll: bool) -> Cart:
        return lax.fori_loop(0, 2, runge_kutta, cart, unroll=unroll)

    # A GPU wants one kernel for both, while a CPU would compute much of the first many times.
    return lax.platform_dependent(
        cart, cpu=lambda cart: twice(cart, False), default=lambda cart: twice(cart, True)
    )


def _rates(cart: Cart, force: Any, sin_cos: SinCos) -> Cart:
    def pole(angle: Any, spin: Any, mass: float, length: float) -> tuple[Any, Any, Callable]:
        """Its force on the cart, its effective mass, and how the cart's acceleration spins it."""
        sin, cos = sin_cos(angle)
        tilt = HINGE_FRICTION / (mass * length) * spin + GRAVITY * sin
        return (
            mass * length * spin * spin * sin + 0.75 * mass * cos * tilt,
            mass * (1 - 0.75 * cos * cos),
            lambda acceleration: -0.75 / length * (acceleration * cos + tilt),
        )

    force1, mass1, turn1 = pole(cart.angle1, cart.spin1, *LONG_POLE)
    force2, mass2, turn2 = pole(cart.angle2, cart.spin2, *SHORT_POLE)
    a = (force + force1 + force2) / (CART_MASS + mass1 + mass2)
    return Cart(cart.v, a, cart.spin1, turn1(a), cart.spin2, turn2(a))
