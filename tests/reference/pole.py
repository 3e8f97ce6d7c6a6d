"""The double pole in float64, written straight from its equations."""

import math

import numpy as np

from tests.reference.rounding import exact


def rates(state, force):
    masses, lengths = (0.1, 0.01), (0.5, 0.05)
    tilts = np.zeros(2)
    total_force, total_mass = force, 1.0
    for i in range(2):
        angle, spin, mass, length = state[2 + 2 * i], state[3 + 2 * i], masses[i], lengths[i]
        tilts[i] = 0.000002 * spin / (mass * length) - 9.8 * math.sin(angle)
        total_force += mass * length * spin**2 * math.sin(angle)
        total_force += 0.75 * mass * math.cos(angle) * tilts[i]
        total_mass += mass * (1 - 0.75 * math.cos(angle) ** 2)
    result = np.zeros(6)
    result[0], result[1] = state[1], total_force / total_mass
    for i in range(2):
        result[2 + 2 * i] = state[3 + 2 * i]
        result[3 + 2 * i] = -0.75 * (result[1] * math.cos(state[2 + 2 * i]) + tilts[i]) / lengths[i]
    return result


def control_step(state, force):
    for _ in range(2):
        k1 = rates(state, force)
        k2 = rates(state + 0.005 * k1, force)
        k3 = rates(state + 0.005 * k2, force)
        k4 = rates(state + 0.01 * k3, force)
        state = state + 0.01 / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return state


def steps_balanced(model, limit, shake=exact):
    """`model` is an exported function of the six scaled inputs."""
    s = np.array([0, 0, 0.07, 0, 0, 0])
    for step in range(limit):
        y = model(s[0] / 4.8, s[1] / 2, s[2] / 0.52, s[3] / 2, s[4] / 0.52, s[5] / 2)
        s = shake(control_step(s, (shake(y) - 0.5) * 20))
        if abs(s[0]) > 2.4 or max(abs(s[2]), abs(s[4])) > math.radians(36):
            return step
    return limit


def gruau(memory, step, shake=exact):
    """The steps balanced of 1,000, and the fitness, of an exported first state and `step`."""
    cart, motions = np.array([0, 0, 0.07, 0, 0, 0]), []
    while len(motions) < 1000:
        memory, y = step(shake(memory, 1), cart[0] / 4.8, cart[2] / 0.52, cart[4] / 0.52)
        cart = shake(control_step(cart, (shake(y) - 0.5) * 20))
        if abs(cart[0]) > 2.4 or max(abs(cart[2]), abs(cart[4])) > math.radians(36):
            break
        motions.append(abs(cart[:4]).sum())
    steady = 0.75 / sum(motions[-100:]) if len(motions) > 100 else 0
    return len(motions), 0.1 * len(motions) / 1000 + 0.9 * steady
