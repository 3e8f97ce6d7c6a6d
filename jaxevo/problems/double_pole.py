"""Balancing two poles on a cart, as in Stanley and Miikkulainen (2002)."""

import dataclasses
import math
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxevo import fastmath
from jaxevo.devices import Backend
from jaxevo.models import Models
from jaxevo.problems.problem import Problem
from jaxevo.problems.rollout import roll_out
from jaxevo.settings import Between, Count, Settings
from jaxevo.task import Scores, Task

CART_MASS = 1.0  # kg
LONG_POLE, SHORT_POLE = (0.1, 0.5), (0.01, 0.05)  # mass in kg, half-length in m
GRAVITY = -9.8
HINGE_FRICTION = 2e-6
TIME_STEP = 0.01  # s; a force is held for two of these
MAX_FORCE = 10.0  # N
TRACK_END = 2.4  # m
FALLEN = math.radians(36)
INPUT_SCALES = (4.8, 2.0, 0.52, 2.0, 0.52, 2.0)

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
    """

    steps: Count = 100_000  # to last this long is to solve the problem
    start_angle: Annotated[float, Between(-0.6, 0.6)] = 0.07  # of the long pole, in rad

    @property
    def task(self) -> Task:
        return Task(len(INPUT_SCALES), 1, "unit", fitness_range=(0, self.steps))

    def evaluate(self, models: Models, backend: Backend) -> Scores:
        start = Cart(*np.array([0, 0, self.start_angle, 0, 0, 0], np.float32))
        return Scores(*roll_out(models, _Track(), start, self.steps, backend))


@dataclasses.dataclass(frozen=True)
class _Track:
    def observe(self, cart: Cart) -> jax.Array:
        return jnp.stack([part / scale for part, scale in zip(cart, INPUT_SCALES, strict=True)])

    def act(self, cart: Cart, outputs: jax.Array) -> tuple[Cart, jax.Array, jax.Array]:
        # A pole falls long before it leaves the polynomials' range of ±90 degrees.
        cart = push(cart, (outputs[0] - 0.5) * 2 * MAX_FORCE, fastmath.sin_cos_near_zero)
        upright = (jnp.abs(cart.angle1) <= FALLEN) & (jnp.abs(cart.angle2) <= FALLEN)
        balanced = upright & (jnp.abs(cart.x) <= TRACK_END)
        return cart, balanced.astype(jnp.float32), ~balanced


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

    return lax.fori_loop(0, 2, runge_kutta, cart)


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
