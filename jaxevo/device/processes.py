"""Several hosts under `jax.distributed`. Each runs the same search, and scores a part of it."""

import contextlib
from collections.abc import Iterator

import jax
import numpy as np


@contextlib.contextmanager
def together() -> Iterator[None]:
    """For steps that wait on the other processes, and so fail if one of them has died."""
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if jax.process_count() == 1:
            raise
        raise ConnectionError(
            "a step shared with the run's other processes failed, most likely because one of them"
            f" stopped; start them all again to resume from the checkpoint ({error})"
        ) from error


def everyones(number: int) -> list[int]:
    """The number that each one passed."""
    if jax.process_count() == 1:
        return [number]
    from jax.experimental import multihost_utils

    with together():
        return multihost_utils.process_allgather(np.int32(number)).tolist()
