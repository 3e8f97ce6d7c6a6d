"""Reading the action spaces of gymnax and Gymnasium, which name their parts alike."""

from typing import Any

import numpy as np

from jaxevo.data.actions import Actions, Bounds, Choice


def is_a(thing: Any, name: str) -> bool:
    """`isinstance` by the class's name, so that its package need not be imported."""
    return any(kind.__name__ == name for kind in type(thing).__mro__)


def actions_in(space: Any) -> Actions:
    """What a space allows, in the form that a model carries with it."""
    if is_a(space, "Discrete"):
        dtype = np.dtype(getattr(space, "dtype", int)).name
        return Choice(int(space.n), int(getattr(space, "start", 0)), dtype)
    if is_a(space, "Box") and np.dtype(space.dtype).kind == "f":
        ends = (np.broadcast_to(end, space.shape).ravel() for end in (space.low, space.high))
        low, high = (tuple(map(float, end)) for end in ends)
        return Bounds(low, high, np.dtype(space.dtype).name)
    raise ValueError(f"actions must be Discrete or a Box of real numbers, not {space!r}")
