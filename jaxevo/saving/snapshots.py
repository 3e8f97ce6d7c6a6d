"""A state as JSON and arrays, and back, without pickle.

A state is made of numbers, text, arrays, containers, and records: the dataclasses and named tuples
of this package or of the algorithm's own module. Records are rebuilt field by field, so none of
their code runs. Tables, problems, algorithms and functions are only named, and on loading they
are taken from a state that has just been started in the same way.
"""

import dataclasses
import sys
from typing import Any

import jax
import numpy as np

from jaxevo.algorithm import Algorithm
from jaxevo.functions import NamedFunction
from jaxevo.problems.problem import Problem
from jaxevo.tables.losses import Loss
from jaxevo.tables.table import Table

_ONLY_NAMED = Algorithm, Problem, Table, NamedFunction, Loss
# Released files lack these fields, for which the class's default then stands.
_ADDED_FIELDS = {"Bounds": {"dtype"}, "Choice": {"dtype"}}


class Writer:
    """Each object is written once, so that what was shared is shared again."""

    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}
        self.objects: list[Any] = []
        self.named: dict[str, Any] = {}
        self._seen: dict[int, tuple[int, Any]] = {}  # the object too, so that its id stays its own

    def write(self, value: Any) -> Any:
        """A JSON value: a number, text or null as it is, and otherwise [its index in `objects`]."""
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if id(value) not in self._seen:
            self.objects.append(self._describe(value))
            self._seen[id(value)] = len(self.objects) - 1, value
        return [self._seen[id(value)][0]]

    def _describe(self, value: Any) -> list[Any]:
        for kind in _ONLY_NAMED:
            if isinstance(value, kind):
                name = f"{getattr(value, 'noun', kind.__name__)} {getattr(value, 'name', '')}"
                self.named[name] = value
                return ["named", name]
        if isinstance(value, np.ndarray | jax.Array) and value.dtype != object:
            self.arrays[f"a{len(self.arrays)}"] = np.asarray(value)
            return ["array", f"a{len(self.arrays) - 1}"]
        if _is_record(type(value)):
            # Room to grow holds stale memory, which must not reach a file.
            value = value.compacted() if hasattr(value, "compacted") else value
            fields = {name: self.write(getattr(value, name)) for name in _fields(type(value))}
            return ["record", type(value).__name__, fields]
        if isinstance(value, bytes):
            return ["bytes", value.hex()]
        if isinstance(value, dict):
            return ["dict", [[self.write(key), self.write(item)] for key, item in value.items()]]
        if isinstance(value, list | tuple):
            return ["list" if isinstance(value, list) else "tuple", list(map(self.write, value))]
        raise TypeError(f"a checkpoint cannot hold a {type(value).__name__}")


def read(objects: list[Any], arrays: Any, named: dict[str, Any]) -> Any:
    """The last object that a `Writer` wrote. `named` is from one that wrote a fresh state."""
    records, made = _records(type(named["Algorithm "]).__module__), list[Any]()

    def value(written: Any) -> Any:
        return made[written[0]] if isinstance(written, list) else written

    for description in objects:
        match description:
            case "named", name:
                made.append(named[name])
            case "array", name:
                made.append(np.require(arrays[name], requirements="W"))
            case "record", name, fields:
                kind = records[name, frozenset(fields).union(_ADDED_FIELDS.get(name, ()))]
                made.append(_rebuild(kind, fields, value))
            case "bytes", digits:
                made.append(bytes.fromhex(digits))
            case "dict", items:
                made.append({value(key): value(item) for key, item in items})
            case kind, items:
                made.append({"list": list, "tuple": tuple}[kind](map(value, items)))
    return made[-1]


def _is_record(kind: Any) -> bool:
    is_named_tuple = isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")
    return is_named_tuple or (isinstance(kind, type) and dataclasses.is_dataclass(kind))


def _fields(kind: Any) -> tuple[str, ...]:
    return (
        kind._fields if issubclass(kind, tuple) else tuple(f.name for f in dataclasses.fields(kind))
    )


def _records(own_module: str) -> dict[tuple[str, frozenset[str]], type]:
    """By name and fields rather than by module, so that a record may move between releases."""
    modules = [name for name in list(sys.modules) if name.startswith("jaxevo.")] + [own_module]
    kinds = (kind for name in modules for kind in vars(sys.modules[name]).values())
    return {(kind.__name__, frozenset(_fields(kind))): kind for kind in kinds if _is_record(kind)}


def _rebuild(kind: Any, fields: dict[str, Any], value: Any) -> Any:
    if issubclass(kind, tuple):
        return tuple.__new__(kind, [value(fields[name]) for name in _fields(kind)])
    record = object.__new__(kind)
    for name, written in fields.items():
        object.__setattr__(record, name, value(written))
    return record
