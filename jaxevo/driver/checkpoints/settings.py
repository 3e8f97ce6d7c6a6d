"""An algorithm's settings in a checkpoint, and resuming with them after a default has changed."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np

from jaxevo.core.algorithm import Algorithm
from jaxevo.core.functions import NamedFunction
from jaxevo.settings import values_of


def plain_settings(algorithm: Algorithm) -> dict[str, Any]:
    """As JSON values. Those of a method within it have names such as "method.population"."""
    settings = {}
    for name, value in values_of(algorithm).items():
        settings[name] = _plain(value)
        if isinstance(value, Algorithm):
            settings |= {f"{name}.{inner}": each for inner, each in plain_settings(value).items()}
    return settings


def plain_defaults(algorithm: Algorithm) -> dict[str, Any]:
    """The same for its class's defaults, where a setting has one."""
    defaults = {}
    values = values_of(algorithm)
    for field in dataclasses.fields(algorithm) if values else ():  # type: ignore[arg-type]
        if field.default is not dataclasses.MISSING:
            defaults[field.name] = _plain(field.default)
        if isinstance(values[field.name], Algorithm):
            within = plain_defaults(values[field.name])
            defaults |= {f"{field.name}.{inner}": each for inner, each in within.items()}
    return defaults


def with_saved_defaults(algorithm: Algorithm, saved: dict[str, Any]) -> Algorithm:
    """The algorithm, with the file's value of each setting that both leave at its default.

    `saved` is the file's identity. Any other difference stays, for the checkpoint to refuse.
    """
    if saved["parts"].get("the algorithm") != type(algorithm).__name__:
        return algorithm
    present = plain_settings(algorithm)
    changes = {}
    for name, default in plain_defaults(algorithm).items():
        if name in saved["settings"] and name in saved["defaults"]:
            then = saved["settings"][name]
            were_left = is_same(present[name], default) and is_same(then, saved["defaults"][name])
            if were_left and not is_same(then, default):
                changes[name] = then
    try:
        return _changed(algorithm, changes)
    except (TypeError, ValueError):
        return algorithm


def saved_method(saved: dict[str, Any], kinds: Iterable[type[Algorithm]]) -> Algorithm | None:
    """The file's algorithm, if it is of one of these kinds and has no function of the user's."""
    for kind in kinds:
        if saved["parts"].get("the algorithm") == kind.__name__:
            try:
                return kind(**saved["settings"])
            except (TypeError, ValueError):
                return None
    return None


def is_same(one: Any, other: Any) -> bool:
    return text_of(one) == text_of(other)


def text_of(value: Any) -> str:
    """As a message shows it. 1 and 1.0 are one setting."""
    if isinstance(value, list | tuple):
        return ", ".join(map(text_of, value))
    return str(value).removesuffix(".0")


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, tuple):
        return list(map(_plain, value))
    if isinstance(value, NamedFunction):
        return value.name if value.built_in else f"{value.name} = {value.python}"
    return type(value).__name__ if isinstance(value, Algorithm) else str(value)


def _changed(algorithm: Algorithm, changes: dict[str, Any]) -> Algorithm:
    own: dict[str, Any] = {}
    for name, value in values_of(algorithm).items():
        within = {
            key.removeprefix(f"{name}."): each
            for key, each in changes.items()
            if key.startswith(f"{name}.")
        }
        if within:
            own[name] = _changed(value, within)
        elif name in changes and _is_plain(value):
            own[name] = tuple(changes[name]) if isinstance(changes[name], list) else changes[name]
    return dataclasses.replace(algorithm, **own) if own else algorithm  # type: ignore[type-var]


def _is_plain(value: Any) -> bool:
    """Whether its like can be made again from a file, which holds any other value as text."""
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, bool | int | float | str | NamedFunction)
