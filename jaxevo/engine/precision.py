"""Float64 in JAX for a few lines, without changing the user's global setting."""

from contextlib import AbstractContextManager

import jax
import jax.experimental


def float64() -> AbstractContextManager:
    home = jax if hasattr(jax, "enable_x64") else jax.experimental  # it moved in jax 0.8
    return home.enable_x64(True)
