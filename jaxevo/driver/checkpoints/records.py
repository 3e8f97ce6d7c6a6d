"""The dataclasses and named tuples in a checkpoint, which names each by its class and fields."""

import dataclasses
import sys
from collections.abc import Iterable
from typing import Any

# Released files hold these, and nothing reads them any more.
_RETIRED_FIELDS = {"NNDTState": {"record"}}


def is_record(kind: Any) -> bool:
    is_named_tuple = isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")
    return is_named_tuple or (isinstance(kind, type) and dataclasses.is_dataclass(kind))


def fields_of(kind: Any) -> tuple[str, ...]:
    if issubclass(kind, tuple):
        return kind._fields
    return tuple(field.name for field in dataclasses.fields(kind))


class Records:
    """Those of this package and of these classes' modules, so a record may move between modules."""

    def __init__(self, own: Iterable[type]) -> None:
        own = list(dict.fromkeys(own))
        modules = [name for name in list(sys.modules) if name.startswith("jaxevo.")]
        modules += [kind.__module__ for kind in own if kind.__module__ in sys.modules]
        found = [kind for name in modules for kind in list(vars(sys.modules[name]).values())]
        self._kinds = {
            (kind.__name__, frozenset(fields_of(kind))): kind
            for kind in (*found, *own)
            if is_record(kind)
        }

    def rebuild(self, name: str, values: dict[str, Any]) -> Any:
        """Field by field, so that no code runs. Fields newer than the file get their defaults."""
        kind = self._kind(name, frozenset(values) - _RETIRED_FIELDS.get(name, set()))
        values = _defaults(kind) | values
        if issubclass(kind, tuple):
            return tuple.__new__(kind, [values[field] for field in fields_of(kind)])
        record = object.__new__(kind)
        for field in fields_of(kind):
            object.__setattr__(record, field, values[field])
        return record

    def _kind(self, name: str, saved: frozenset[str]) -> Any:
        if (name, saved) in self._kinds:
            return self._kinds[name, saved]
        for (known, fields), kind in self._kinds.items():
            if known == name and saved < fields and fields - saved <= _defaults(kind).keys():
                return kind
        raise LookupError(f"there is no record {name} with the fields {sorted(saved)}")


def _defaults(kind: Any) -> dict[str, Any]:
    if issubclass(kind, tuple):
        return dict(getattr(kind, "_field_defaults", {}))
    fields = dataclasses.fields(kind)
    return {each.name: each.default for each in fields if each.default is not dataclasses.MISSING}
