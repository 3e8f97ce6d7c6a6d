"""Activations, each defined once for the population, the champion and exported code."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import jax

from jaxevo.core.functions import NamedFunction, apply_chosen, look_up
from jaxevo.export.printing import ENCLOSING, LOOSE

MAX_ACTIVATIONS = 16
STEEPNESS = 2.45  # NEAT's sigmoid(4.9 z), as a tanh


@dataclasses.dataclass(frozen=True)
class Activation(NamedFunction):
    """An activation of your own, to list among an algorithm's `activations`.

    Args:
        name: an identifier, by which saved networks refer to it.
        function: an elementwise JAX function.
        python: the same as a Python expression that needs only `math`, with {0} for its argument.

    >>> softsign = Activation("softsign", lambda z: z / (1 + abs(z)), "{0} / (1 + abs({0}))")
    """

    noun: ClassVar[str] = "activation"
    arity: ClassVar[int] = 1  # type: ignore[misc]
    name: str
    function: Callable = dataclasses.field(repr=False)
    python: str = dataclasses.field(repr=False)

    @property
    def binding(self) -> int:
        """Tells printers which parentheses the Python form needs."""
        return LOOSE


@dataclasses.dataclass(frozen=True, eq=False)
class _BuiltIn(Activation):
    """Its function takes the module first, and its Python form suits a whole sum as argument."""

    built_in: ClassVar[bool] = True

    # There is one of each. It keys compiled code, and so is hashed in every generation.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    @property
    def binding(self) -> int:
        return ENCLOSING

    def __reduce__(self) -> tuple:
        """Pickled by name, since a lambda cannot be."""
        return _built_in, (self.name,)


BUILT_IN: dict[str, Activation] = {
    activation.name: activation
    for activation in (
        _BuiltIn("steep_tanh", lambda m, z: m.tanh(STEEPNESS * z), "math.tanh(2.45 * ({0}))"),
        # This equals 1 / (1 + exp(-4.9 z)), and cannot overflow.
        _BuiltIn(
            "steep_sigmoid",
            lambda m, z: 0.5 + 0.5 * m.tanh(STEEPNESS * z),
            "0.5 + 0.5 * math.tanh(2.45 * ({0}))",
        ),
        _BuiltIn("tanh", lambda m, z: m.tanh(z), "math.tanh({0})"),
        _BuiltIn(
            "sigmoid",
            lambda m, z: 0.5 + 0.5 * m.tanh(0.5 * z),
            "0.5 + 0.5 * math.tanh(0.5 * ({0}))",
        ),
        _BuiltIn("relu", lambda m, z: m.maximum(z, 0), "max({0}, 0.0)"),
        _BuiltIn("sin", lambda m, z: m.sin(z), "math.sin({0})"),
        _BuiltIn("gauss", lambda m, z: m.exp(-z * z), "math.exp(-(({0}) ** 2))"),
        _BuiltIn("abs", lambda _, z: abs(z), "abs({0})"),
        _BuiltIn("square", lambda _, z: z * z, "({0}) ** 2"),
        _BuiltIn("identity", lambda _, z: z, "{0}"),
    )
}
STEEP_TANH = BUILT_IN["steep_tanh"]
STEEP_SIGMOID = BUILT_IN["steep_sigmoid"]
TANH = BUILT_IN["tanh"]
IDENTITY = BUILT_IN["identity"]


def _built_in(name: str) -> Activation:
    return BUILT_IN[name]


def resolve(activations: Iterable[str | Activation]) -> tuple[Activation, ...]:
    """Looks names up, and checks the number of activations."""
    found = look_up(activations, Activation, BUILT_IN)
    if not 1 <= len(found) <= MAX_ACTIVATIONS:
        raise ValueError(f"there must be from 1 to {MAX_ACTIVATIONS} activations, not {len(found)}")
    return found


def activate(activations: tuple[Activation, ...], kinds: Any, sums: jax.Array) -> jax.Array:
    """In the search: each sum under the activation that `kinds` indexes, if there is a choice."""
    choices = 0 if kinds is None else kinds
    return apply_chosen(activations, choices, arguments=[sums], value=sums)
