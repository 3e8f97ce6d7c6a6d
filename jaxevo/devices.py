"""Where work runs, and the widths that suit each kind of device."""

import dataclasses
from typing import Any

import jax


@dataclasses.dataclass(frozen=True)
class Backend:
    """A device and its schedule. One code path serves all devices; only these numbers differ."""

    device: Any
    wide: bool  # few, wide steps for a GPU, rather than tiles that fit a CPU's cache

    @classmethod
    def default(cls) -> "Backend":
        """JAX's default device, which `with jax.default_device(...)` changes."""
        chosen = jax.default_device.value
        device = jax.local_devices(backend=chosen)[0] if isinstance(chosen, str | None) else chosen
        return cls(device, wide=device.platform != "cpu")

    @classmethod
    def cpu(cls) -> "Backend":
        return cls(jax.local_devices(backend="cpu")[0], wide=False)

    @property
    def name(self) -> str:
        """For example "cpu" or "gpu (Tesla T4)"."""
        platform, kind = self.device.platform, self.device.device_kind
        return platform if kind == platform else f"{platform} ({kind})"

    @property
    def burst(self) -> int:
        """Rollout steps between two checks for survivors. On a GPU a check waits for the host."""
        return 16 if self.wide else 1

    def layout(self, count: int, bytes_each: int) -> tuple[int, int]:
        """The tiles in a chunk and the individuals in a tile, for `count` individuals."""
        if self.wide:
            widest = max(1, 2**28 // bytes_each)
            return 1, min(round_up(count, least=1024, factor=8), 2**16, round_down(widest))
        # On the CPU the layout ignores `count`, so a run compiles nothing as survivors dwindle.
        width = 64 if bytes_each <= 2**13 else 16
        return min(64, round_down(max(1, 2**21 // (width * bytes_each)))), width


def round_up(size: int, least: int = 1, factor: int = 2) -> int:
    """The first of least, least * factor, least * factor**2, ... that holds `size`."""
    while least < size:
        least *= factor
    return least


def round_down(size: int) -> int:
    """The largest power of two that `size` holds."""
    return 1 << (size.bit_length() - 1)
