"""The memory and the cores that a container or a cluster's scheduler allows this process.

Linux states them in the files of its control groups. A group is bound by those above it too.
"""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path

_ROOT = Path("/")


def memory_bytes(root: Path = _ROOT) -> float:
    """Infinite where there is no limit."""
    files = "memory.max", "memory.limit_in_bytes"  # of versions 2 and 1
    limits = (_numbers(group / name) for group in _groups(root, "memory") for name in files)
    return min((numbers[0] for numbers in limits if numbers), default=math.inf)


def cores(root: Path = _ROOT) -> float:
    """The processor time allowed in each second. Infinite where there is no limit."""
    shares = [math.inf]
    for group in _groups(root, "cpu"):
        older = _numbers(group / "cpu.cfs_quota_us") + _numbers(group / "cpu.cfs_period_us")
        match _numbers(group / "cpu.max") or older:
            case quota, period:
                shares.append(quota / period)
    return min(shares)


def _groups(root: Path, controller: str) -> Iterator[Path]:
    """The folders of this process's group and of all above it, of which a container sees one."""
    with contextlib.suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                mount = root / "sys/fs/cgroup" / controllers
                own = Path(name.lstrip("/"))
                yield from (mount / group for group in (own, *own.parents))


def _numbers(file: Path) -> list[int]:
    """Empty for a file that is missing, or that says "max" or -1 for no limit."""
    try:
        numbers = [int(word) for word in file.read_text().split()]
    except (OSError, ValueError):
        return []
    return numbers if all(number > 0 for number in numbers) else []
