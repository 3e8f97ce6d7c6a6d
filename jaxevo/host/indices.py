"""Turning what users pass into arrays that kernels, which check nothing, can take."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxevo.host.kernels import kernel

NO_FAULT = 0  # what a kernel that checks models returns in place of a fault's code
_INT64 = np.iinfo(np.int64)


def positions(which: Any, count: int) -> np.ndarray:
    """[chosen] int64 from 0 to count - 1, for indices, a slice or a mask, as NumPy reads them."""
    if _is_plain_int64(which) and _are_within(which, 0, count):  # the usual case, in one pass
        return which
    if not isinstance(which, slice) and which is not Ellipsis:
        which = np.atleast_1d(which)
        if which.ndim > 1:
            raise IndexError(f"a population has one axis, and these indices have {which.ndim}")
        if not which.size:
            return np.empty(0, np.int64)
    try:
        return np.arange(count)[which].copy()
    except IndexError as error:
        raise IndexError(f"in a population of {count:,}, {error}") from None


def whole_numbers(
    name: str,
    values: Any,
    least: int = _INT64.min,
    most: int = _INT64.max,
    count: int | None = None,
) -> np.ndarray:
    """As int64 [count], once it is certain that they are all within the limits."""
    array = one_each(name, values, count)
    if array.size:
        if array.dtype.kind not in "iub":
            raise ValueError(f"{name} must hold whole numbers, not {array.dtype}")
        lowest = array.min()
        outlier = lowest if int(lowest) < least else array.max()
        if not least <= int(outlier) <= most:
            raise ValueError(f"{name} must hold numbers from {least:,} to {most:,}, not {outlier}")
    return np.require(array, np.int64, ["C_CONTIGUOUS", "WRITEABLE", "ENSUREARRAY"])


def real_numbers(name: str, values: Any, count: int | None = None) -> np.ndarray:
    """As float64 [count]."""
    array = one_each(name, values, count)
    if array.dtype.kind not in "fiub":
        raise ValueError(f"{name} must hold numbers, not {array.dtype}")
    return array.astype(np.float64, copy=False)


def one_each(name: str, values: Any, count: int | None = None) -> np.ndarray:
    """As an array with one axis, of this length if one is given."""
    array = np.asarray(values)
    if array.ndim != 1 or count not in (None, len(array)):
        needed = "one axis" if count is None else f"shape [{count}]"
        raise ValueError(f"{name} must have {needed}, not shape {list(array.shape)}")
    return array


def check_kind(name: str, value: Any, kind: type) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, not {type(value).__name__}")


def check_generator(rng: Any) -> None:
    if not isinstance(rng, np.random.Generator):
        raise TypeError(f"rng must come from np.random.default_rng(seed), not {rng!r}")


def check_no_fault(found: tuple[int, int], faults: Mapping[int, str], subject: str) -> None:
    """Puts into words what a kernel that checks models has found.

    Args:
        found: the index of the first model with a fault, and the fault's code or NO_FAULT.
        faults: how the message ends, for each code.
        subject: how it begins, with `{}` for the index.
    """
    index, fault = found
    if fault != NO_FAULT:
        raise ValueError(subject.format(f"{index:,}") + " " + faults[fault])


def check_padding(
    members: np.ndarray, needs: np.ndarray, slots: int, tiles: int, width: int
) -> np.ndarray:
    """The members' positions, once it is certain that they fit the arrays that `pad` fills."""
    members = positions(members, len(needs))
    if min(tiles, width) < 1 or len(members) > tiles * width:
        raise ValueError(f"{len(members):,} models do not fit {tiles:,} tiles of {width:,}")
    most = _most_of(needs, members)
    if most > slots:
        raise ValueError(f"these models need {most:,} slots, not {slots:,}")
    return members


def _is_plain_int64(which: Any) -> bool:
    """Whether a kernel can take it as it is."""
    is_int64 = type(which) is np.ndarray and which.dtype == np.int64 and which.ndim == 1
    return is_int64 and which.flags.carray


@kernel
def _are_within(values: np.ndarray, start: int, stop: int) -> bool:
    within = True
    for value in values:
        within &= (value >= start) & (value < stop)  # no early exit, so that it vectorises
    return within


@kernel
def _most_of(values: np.ndarray, members: np.ndarray) -> int:
    most = 0
    for index in members:
        most = max(most, values[index])
    return most
