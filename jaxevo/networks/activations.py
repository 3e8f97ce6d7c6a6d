"""Activations, each defined once for the population, the champion and exported code."""

import dataclasses
from collections.abc import Callable
from typing import Any


@dataclasses.dataclass(frozen=True)
class Activation:
    name: str
    function: Callable[[Any], Any] = dataclasses.field(repr=False)  # on JAX or NumPy arrays
    python: str = dataclasses.field(repr=False)  # with {0} for the weighted sum


def _identity(z: Any) -> Any:
    return z


def _steep_tanh(z: Any) -> Any:
    return z.__array_namespace__().tanh(2.45 * z)


def _steep_sigmoid(z: Any) -> Any:
    return 0.5 + 0.5 * _steep_tanh(z)  # equals 1 / (1 + exp(-4.9 z)), and cannot overflow


IDENTITY = Activation("identity", _identity, "{0}")
STEEP_TANH = Activation("steep_tanh", _steep_tanh, "math.tanh(2.45 * ({0}))")
STEEP_SIGMOID = Activation("steep_sigmoid", _steep_sigmoid, "0.5 + 0.5 * math.tanh(2.45 * ({0}))")

ACTIVATIONS = {activation.name: activation for activation in (IDENTITY, STEEP_TANH, STEEP_SIGMOID)}
