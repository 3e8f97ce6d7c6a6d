"""Records without a schema: users' own dataclasses and named tuples, and algorithms' settings.

A file names each by its class and its fields, which are the user's or are public.
"""

import dataclasses
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from jaxevo.core.algorithm import Algorithm
from jaxevo.schema import BY_KIND, Schema


def is_record(kind: Any) -> bool:
    if not isinstance(kind, type):
        return False
    return dataclasses.is_dataclass(kind) or (issubclass(kind, tuple) and hasattr(kind, "_fields"))


def fields_of(kind: Any) -> tuple[str, ...]:
    if issubclass(kind, tuple):
        return kind._fields
    return tuple(field.name for field in dataclasses.fields(kind))


def inherited_schema(kind: type) -> Schema | None:
    """That of the class, or of the record of ours that it extends."""
    return next((BY_KIND[base] for base in kind.__mro__ if base in BY_KIND), None)


def needs_a_schema(kind: type) -> bool:
    return kind.__module__.startswith("jaxevo.") and not issubclass(kind, Algorithm)


class OwnRecords:
    """Those of these classes' modules, so that a record may move among them, and all algorithms."""

    def __init__(self, kinds: Iterable[type]) -> None:
        kinds = list(dict.fromkeys(kinds))
        modules = [sys.modules[kind.__module__] for kind in kinds if kind.__module__ in sys.modules]
        neighbours = [value for module in modules for value in list(vars(module).values())]
        # Of two with one name, the later is preferred, and those of the first state come last.
        self._kinds = [
            kind
            for kind in (*_descendants(Algorithm), *neighbours, *kinds)
            if is_record(kind) and not needs_a_schema(kind)
        ]

    def knows(self, name: str, fields: Iterable[str]) -> bool:
        return self._find(name, frozenset(fields)) is not None

    def rebuild(self, name: str, values: dict[str, Any]) -> Any:
        """Field by field, so that no code runs. Fields newer than the file get their defaults."""
        kind = self._find(name, frozenset(values))
        if kind is None:
            raise LookupError(f"there is no record {name} with the fields {sorted(values)}")
        values = _defaults(kind) | values
        if issubclass(kind, tuple):
            return tuple.__new__(kind, [values[field] for field in fields_of(kind)])
        record = object.__new__(kind)
        for field in fields_of(kind):
            object.__setattr__(record, field, values[field])
        return record

    def _find(self, name: str, saved: frozenset[str]) -> Any:
        """One with just these fields, or else one whose further fields have defaults."""
        namesakes = [kind for kind in reversed(self._kinds) if kind.__name__ == name]
        for kind in sorted(namesakes, key=lambda kind: len(fields_of(kind))):
            fields = set(fields_of(kind))
            if saved <= fields and fields - saved <= _defaults(kind).keys():
                return kind
        return None


def _descendants(kind: Any) -> Iterator[type]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


def _defaults(kind: Any) -> dict[str, Any]:
    if issubclass(kind, tuple):
        return dict(kind._field_defaults)
    fields = dataclasses.fields(kind)
    return {each.name: each.default for each in fields if each.default is not dataclasses.MISSING}
