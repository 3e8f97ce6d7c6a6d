"""What a traced function computes, read from its operations and never from its printed form."""

import enum
import hashlib
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Literal

# jaxevo never differentiates a user's function, so these operations' rules are never used.
_WITH_RULES = frozenset(["custom_jvp_call", "custom_vjp_call"])
# These hand their last arguments, in order, to the functions that they hold.
_PASSING_ON = _WITH_RULES | {"checkpoint", "closed_call", "cond", "jit", "pjit", "remat2", "scan"}


class Fingerprint:
    """Two are equal only if the code compiled for one computes the other.

    `digest` covers the operations and the values of all constants, and is the same in every
    process. Python objects, such as a callback, have no value to digest, and are compared instead.
    """

    def __init__(self, *traces: Any) -> None:
        self._objects: list[Any] = []
        self._hash = hashlib.sha256()
        self._add(traces)
        self.digest = self._hash.hexdigest()
        del self._hash  # which does not pickle
        self.is_complete = not any(map(_may_compute, self._objects))  # the digest then says all

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Fingerprint):
            return NotImplemented
        return self.digest == other.digest and self._objects == other._objects

    def __getstate__(self) -> dict[str, Any]:
        """The objects may not pickle, so a copy equals no other fingerprint."""
        return vars(self) | {"_objects": [_Unknown()]}

    def _add(self, value: Any) -> None:
        if value is None or isinstance(value, int | float | complex | str | np.dtype | enum.Enum):
            self._hash.update(f"{value!r},".encode())
        elif hasattr(value, "key_shape"):  # a random generator, which is a tuple of JAX's functions
            self._add(value.name)
        elif isinstance(value, tuple | list):
            self._add(len(value))
            for item in value:
                self._add(item)
        elif hasattr(value, "eqns"):
            self._add_function(value)
        elif hasattr(type(value), "__array__"):
            self._add_array(value)
        else:
            self._hash.update(b"object,")
            self._objects.append(value if _is_hashable(value) else _Unknown())

    def _add_array(self, array: Any) -> None:
        if jnp.issubdtype(array.dtype, jax.dtypes.prng_key):
            array = jax.random.key_data(array)
        array = np.asarray(array)
        self._add((array.dtype, array.shape))
        self._hash.update(array.tobytes())

    def _add_function(self, function: Any) -> None:
        self._add(getattr(function, "consts", ()))
        jaxpr = getattr(function, "jaxpr", function)
        places: dict[Any, int] = {}

        def define(variables: list[Any]) -> None:
            for variable in variables:
                places[variable] = len(places)
            self._add([_kind(variable) for variable in variables])

        def use(atoms: list[Any]) -> None:
            self._add([(_kind(a), a.val) if isinstance(a, Literal) else places[a] for a in atoms])

        define([*jaxpr.constvars, *jaxpr.invars])
        for equation in jaxpr.eqns:
            name = equation.primitive.name
            settings = dict(equation.params)
            self._add(name)
            self._objects.append(equation.primitive)
            self._add(settings["call_jaxpr"] if name in _WITH_RULES else sorted(settings.items()))
            use(equation.invars)
            define(equation.outvars)
        use(jaxpr.outvars)


class _Unknown:
    """Stands for an object that cannot be compared. It equals nothing else."""


def _kind(atom: Any) -> tuple[str, tuple[int, ...]]:
    return str(getattr(atom.aval, "dtype", None)), getattr(atom.aval, "shape", ())


def _may_compute(value: Any) -> bool:
    is_mesh = isinstance(value, jax.sharding.Mesh)  # each jit has one, callable as a decorator
    return isinstance(value, _Unknown) or (callable(value) and not is_mesh)


def _is_hashable(value: Any) -> bool:
    """What is not may change in place, so being the same object would prove nothing."""
    try:
        hash(value)
    except TypeError:
        return False
    return True


def equations(jaxpr: Any) -> Iterator[Any]:
    """Every operation of a traced function, those inside its loops and branches too."""
    for equation in jaxpr.eqns:
        yield equation
        for part in _functions_in(equation):
            yield from equations(part)


def _functions_in(equation: Any) -> list[Any]:
    return [part for part in jax.tree.leaves(dict(equation.params)) if hasattr(part, "eqns")]


def reads(function: Any, place: int) -> bool:
    """Whether a traced function computes with an argument, rather than only passing it down."""
    jaxpr = getattr(function, "jaxpr", function)
    argument = jaxpr.invars[place]
    for equation in jaxpr.eqns:
        for from_end, atom in enumerate(equation.invars, -len(equation.invars)):
            if atom is argument and _is_read_by(equation, from_end):
                return True
    return any(atom is argument for atom in jaxpr.outvars)


def _is_read_by(equation: Any, from_end: int) -> bool:
    if equation.primitive.name == "while":
        return _is_read_by_loop(equation, from_end)
    parts = _functions_in(equation)
    if equation.primitive.name not in _PASSING_ON or not parts:
        return True
    return any(reads(part, from_end) for part in parts)


def _is_read_by_loop(equation: Any, from_end: int) -> bool:
    """Its arguments are the condition's constants, the body's constants, and what both carry."""
    condition = equation.params["cond_jaxpr"]
    body = equation.params["body_jaxpr"]
    place = len(equation.invars) + from_end
    if place < equation.params["cond_nconsts"]:
        return reads(condition, place)
    is_carried = -from_end <= len(equation.outvars)
    return reads(body, from_end) or (is_carried and reads(condition, from_end))
