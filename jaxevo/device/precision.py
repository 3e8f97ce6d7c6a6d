"""JAX's precision for a few lines, without changing the user's global setting."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import jax
import jax.experimental


def float64(enabled: bool = True) -> AbstractContextManager:
    home = jax if hasattr(jax, "enable_x64") else jax.experimental  # it moved in jax 0.8
    return home.enable_x64(enabled)


def as_on_this_thread(work: Callable[[Any], None]) -> Callable[[Any], None]:
    """The same work for other threads, which JAX's `with` blocks do not reach."""
    x64, products = wanted = _present()

    def elsewhere(item: Any) -> None:
        if _present() == wanted:  # as it nearly always is
            return work(item)
        with float64(x64), jax.default_matmul_precision(products):
            work(item)

    return elsewhere


def _present() -> tuple[bool, str | None]:
    """This thread's 64-bit mode, and its precision of matrix products."""
    x64 = jax.config.jax_enable_x64  # type: ignore[attr-defined]
    return bool(x64), jax.default_matmul_precision.value
