"""Where work runs."""

import dataclasses
from typing import Any

import jax

from jaxevo.device.widths import UNLIMITED, Widths, widths_for
from jaxevo.host import memory

TILE = 64  # individuals that the host packs side by side, and that a CPU computes together


@dataclasses.dataclass(frozen=True)
class Backend:
    """Devices and their schedule. Either schedule runs on any device, so both can be tested.

    Rounding depends on compiled shapes, so those depend on neither the team nor the budget.
    """

    device: Any  # this process's first
    gpu_schedule: bool  # few, wide steps for a GPU, rather than tiles that fit a CPU's cache
    team: tuple[Any, ...] = ()  # the devices of all processes, if there are several
    # The bytes that the chunks on one device may take together.
    budget: int = dataclasses.field(default=2**31, compare=False)

    @classmethod
    def default(cls) -> "Backend":
        """All of JAX's devices, or the one chosen by `with jax.default_device(...)`."""
        chosen = jax.default_device.value
        if isinstance(chosen, str | None):  # a whole platform
            device = jax.local_devices(backend=chosen)[0]
            devices = jax.devices(chosen)
        else:
            device = chosen
            devices = [chosen]
        device_bytes = (device.memory_stats() or {}).get("bytes_limit", UNLIMITED)
        return cls(
            device,
            gpu_schedule=device.platform != "cpu",
            team=tuple(devices) if len(devices) > 1 else (),
            budget=min(memory.limit(), device_bytes) // 2,
        )

    @classmethod
    def cpu(cls) -> "Backend":
        """The host's processor, or one default device where JAX_PLATFORMS leaves that out."""
        try:
            return cls(jax.local_devices(backend="cpu")[0], gpu_schedule=False)
        except RuntimeError:
            return dataclasses.replace(cls.default(), team=())

    @property
    def name(self) -> str:
        """For example "cpu", "gpu (Tesla T4)" or "2 × gpu (Tesla T4)"."""
        platform = self.device.platform
        kind = self.device.device_kind
        name = platform if kind == platform else f"{platform} ({kind})"
        return f"{len(self.team)} × {name}" if self.team else name

    @property
    def widths(self) -> Widths:
        """The numbers that suit its schedule."""
        return widths_for(self.gpu_schedule)
