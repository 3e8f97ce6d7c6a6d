"""Where work runs, and the widths that suit each kind of device."""

import dataclasses
from typing import Any

import jax

from jaxevo.host import memory
from jaxevo.host.sizes import round_down, round_up

TILE = 64  # individuals that the host packs side by side, and that a CPU computes together


@dataclasses.dataclass(frozen=True)
class Backend:
    """Devices and their schedule. One code path serves all devices; only these numbers differ.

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
        chosen, team = jax.default_device.value, []
        if isinstance(chosen, str | None):
            chosen, team = jax.local_devices(backend=chosen)[0], jax.devices(chosen)
        room = min(memory.limit(), (chosen.memory_stats() or {}).get("bytes_limit", 2**63))
        return cls(chosen, chosen.platform != "cpu", tuple(team) * (len(team) > 1), room // 2)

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
        platform, kind = self.device.platform, self.device.device_kind
        name = platform if kind == platform else f"{platform} ({kind})"
        return f"{len(self.team)} × {name}" if self.team else name

    def layout(self, count: int, bytes_each: int) -> tuple[int, int]:
        """The tiles in a chunk and the individuals in a tile, for `count` individuals.

        A CPU computes a chunk's tiles one after another, and a GPU all at once.
        """
        if self.gpu_schedule:
            # A step costs the same on any few thousand lanes, so only larger chunks fit closely.
            lanes = min(round_up(count, 1024, 8), round_up(count, 8192), 2**16)
            lanes = min(lanes, round_down(2**28 // bytes_each))
            return -(-lanes // TILE), min(lanes, TILE)
        # On the CPU the layout ignores `count`, so a run compiles nothing as survivors dwindle.
        width = TILE if bytes_each <= 2**13 else min(16, round_down(2**26 // bytes_each))
        return min(64, round_down(2**21 // (width * bytes_each))), width
