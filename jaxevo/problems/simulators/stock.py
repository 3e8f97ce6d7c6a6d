"""Telling that one of Brax's or gymnax's own environments is as it was, without tracing it.

Tracing a body takes most of a second. A user's code may read any variable, and so has to be traced
for each run, but those packages read only the attributes of their own objects.
"""

import types
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

_PACKAGES = "brax", "gymnax"
_FIXED = types.NoneType, int, float, str, bytes, np.generic, np.dtype, jax.Array


class Snapshot:
    """The values that can be reached from some objects, and JAX's settings."""

    def __init__(self, *objects: Any) -> None:
        self._values = list(_reachable(objects, set()))
        self._arrays = [value.tobytes() for value in self._values if isinstance(value, np.ndarray)]
        self._settings = dict(jax.config.values)

    def vouches_for(self, later: "Snapshot") -> bool:
        """Whether nothing has changed, and none of the user's code is involved."""
        return (
            all(map(_is_stock, self._values))
            and list(map(id, self._values)) == list(map(id, later._values))
            and self._arrays == later._arrays
            and self._settings == later._settings
        )


def _reachable(values: Any, seen: set[int]) -> Iterator[Any]:
    for value in values:
        yield value
        if id(value) not in seen:
            seen.add(id(value))
            yield from _reachable(_parts(value), seen)


def _parts(value: Any) -> list[Any]:
    if isinstance(value, tuple | list):
        return list(value)
    if isinstance(value, dict):
        return [*value, *value.values()]
    if _package(type(value)) not in _PACKAGES:
        return []
    # A user may have replaced one of an environment's methods in its class.
    kinds = type(value).__mro__ if hasattr(value, "step") else ()
    members = (item for kind in kinds if _package(kind) in _PACKAGES for item in vars(kind).items())
    methods = [member for name, member in members if callable(member) and not name.startswith("__")]
    return [*getattr(value, "__dict__", {}).values(), *methods]


def _is_stock(value: Any) -> bool:
    if isinstance(value, _FIXED) or type(value) in (tuple, list, dict, np.ndarray):
        return True
    # A Brax body also holds MuJoCo's frozen options, and a model that its steps do not read.
    return _package(value) in (*_PACKAGES, "mujoco")


def _package(value: Any) -> str:
    is_module = isinstance(value, types.ModuleType)
    module = value.__name__ if is_module else getattr(value, "__module__", "")
    return str(module).split(".")[0]
