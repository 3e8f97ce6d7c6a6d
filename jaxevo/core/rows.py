"""Between the rows that a champion is called on and the columns that it computes with.

`xp` is the module of the arrays at hand: `numpy` or `jax.numpy`.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxevo.host import threads

ROWS_AT_ONCE = 2**15  # keeps intermediate values in the cache


def as_reals(xp: Any, x: Any) -> Any:
    """A JAX array of reals keeps its precision. All else gets the default one of `xp`."""
    rows = xp.asarray(x, float)
    return rows.astype(jnp.result_type(x, float)) if isinstance(x, jax.Array) else rows


def with_memory(xp: Any, rows: Any, state: Any, memory: int) -> Any:
    """From [..., inputs] to [..., inputs + memory]."""
    state = xp.asarray(state)
    if state.shape[-1:] != (memory,):
        raise ValueError("the state must come from this model's initial_state() or step()")
    return xp.concatenate([rows, xp.broadcast_to(state, (*rows.shape[:-1], memory))], -1)


def by_columns(xp: Any, compute: Callable[[list[Any]], list[Any]], rows: Any) -> Any:
    """From [..., columns] to [..., results]. A constant result is repeated for each row."""
    results = compute([rows[..., column] for column in range(rows.shape[-1])])
    return xp.stack([xp.broadcast_to(result, rows.shape[:-1]) for result in results], -1)


def in_parts(call: Callable[[np.ndarray], Any], rows: np.ndarray, outputs: int) -> np.ndarray:
    """From [rows, inputs] to [rows, outputs], a part of the rows at a time, on several threads."""
    results = np.empty((len(rows), outputs))

    def call_part(start: int) -> None:
        part = slice(start, start + ROWS_AT_ONCE)
        results[part] = call(np.asfortranarray(rows[part]))  # each column then lies together

    threads.in_threads(call_part, range(0, len(rows), ROWS_AT_ONCE))
    return results
