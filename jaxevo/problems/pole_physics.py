"""The motion of a cart with two poles, by Wieland's equations."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
from jax import lax

CART_MASS = 1.0  # kg
GRAVITY = -9.8
HINGE_FRICTION = 2e-6
TIME_STEP = 0.01  # s; a force is held for two of these

SinCos = Callable[[Any], tuple[Any, Any]]


class Pole(NamedTuple):
    mass: float  # kg
    half_length: float  # m


LONG_POLE = Pole(mass=0.1, half_length=0.5)
SHORT_POLE = Pole(mass=0.01, half_length=0.05)


class Cart(NamedTuple):
    """In m, m/s, rad from upright and rad/s. The first pole is the long one."""

    x: Any
    v: Any
    angle1: Any
    spin1: Any
    angle2: Any
    spin2: Any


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
        cart,
        cpu=lambda cart: twice(cart, unroll=False),
        default=lambda cart: twice(cart, unroll=True),
    )


def _rates(cart: Cart, force: Any, sin_cos: SinCos) -> Cart:
    """The derivative of each part of the state by time."""

    def effects(pole: Pole, angle: Any, spin: Any) -> tuple[Any, Any, Callable]:
        """Its force on the cart, its effective mass, and how the cart's acceleration spins it."""
        mass, length = pole
        sin, cos = sin_cos(angle)
        tilt = HINGE_FRICTION / (mass * length) * spin + GRAVITY * sin
        return (
            mass * length * spin * spin * sin + 0.75 * mass * cos * tilt,
            mass * (1 - 0.75 * cos * cos),
            lambda acceleration: -0.75 / length * (acceleration * cos + tilt),
        )

    force1, mass1, turn1 = effects(LONG_POLE, cart.angle1, cart.spin1)
    force2, mass2, turn2 = effects(SHORT_POLE, cart.angle2, cart.spin2)
    acceleration = (force + force1 + force2) / (CART_MASS + mass1 + mass2)
    return Cart(
        x=cart.v,
        v=acceleration,
        angle1=cart.spin1,
        spin1=turn1(acceleration),
        angle2=cart.spin2,
        spin2=turn2(acceleration),
    )
