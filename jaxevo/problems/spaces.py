"""Reading the action spaces of gymnax and Gymnasium, which name their parts alike."""

from typing import Any

import numpy as np

from jaxevo.actions import Actions, Bounds, Choice


def actions_in(space: Any) -> Actions:
    kind = type(space).__name__
    if kind == "Discrete":
        return Choice(int(space.n), int(getattr(space, "start", 0)))
    if kind == "Box" and np.dtype(space.dtype).kind == "f":
        ends = (np.broadcast_to(end, space.shape).ravel() for end in (space.low, space.high))
        return Bounds(*(tuple(map(float, end)) for end in ends))
    raise ValueError(f"actions must be Discrete or a Box of real numbers, not {space!r}")
