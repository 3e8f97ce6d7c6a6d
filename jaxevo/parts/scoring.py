"""Running a function of one's own over a population, with every argument checked."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxevo.core.population import Models
from jaxevo.device import tiling
from jaxevo.device.backend import Backend
from jaxevo.host.indices import check_kind, positions
from jaxevo.settings import Count, check


def map_models(
    function: Callable,
    models: Models,
    backend: Backend,
    *,
    members: Any = None,
    own: Any = (),
    shared: Any = (),
    work_bytes: Callable[[int], int] = lambda slots: 0,
    fewest_slots: int = tiling.FEWEST_SLOTS,
) -> Any:
    """Computes `function(tile, own, shared)` on the device, and gives a row for each model.

    Args:
        function: gives arrays of [width, ...]. It keys compiled code, so it must be hashable.
        models: the population.
        backend: as `score_table` was given it.
        members: indices, a slice or a mask, to run only some of the models.
        own: arrays with a row for each of those. The function gets a tile's rows.
        shared: arrays that every tile gets whole.
        work_bytes: the memory that the function needs for one model of so many slots.
        fewest_slots: the least padding.
    """
    if not isinstance(models, Models):
        raise TypeError(f"models must be a population, not {type(models).__name__}")
    check_kind("backend", backend, Backend)
    models.check()
    check("fewest_slots", fewest_slots, Count)
    members = positions(... if members is None else members, len(models))
    if not len(members):
        raise ValueError("map_models needs at least one model")
    own = jax.tree.map(_as_jax_takes_it, own)
    for array in jax.tree.leaves(own):
        if array.shape[:1] != members.shape:
            raise ValueError(
                f"own must have a row for each of {len(members):,} models,"
                f" not shape {list(array.shape)}"
            )
    layout: dict[str, Any] = {"work_bytes": work_bytes, "fewest_slots": fewest_slots}
    return tiling.map_models(
        function, models, backend, members=members, own=own, shared=shared, **layout
    )


def _as_jax_takes_it(values: Any) -> np.ndarray:
    """Narrowed now, since later the cast would also read the stale memory of unused tiles."""
    array = np.asarray(values)
    return array.astype(jax.dtypes.canonicalize_dtype(array.dtype), copy=False)
