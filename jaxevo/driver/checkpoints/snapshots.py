"""A state as JSON and arrays, and back, without pickle.

A state is made of numbers, text, arrays, containers, records with a schema, the user's own
records of `records.py`, and the things that `catalogue.py` names.
"""

import functools
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from jaxevo.core.algorithm import Algorithm
from jaxevo.driver.checkpoints.catalogue import ONLY_NAMED, Catalogue
from jaxevo.driver.checkpoints.records import (
    OwnRecords,
    fields_of,
    inherited_schema,
    is_record,
    needs_a_schema,
)
from jaxevo.schema import BY_NAME


class Writer:
    """Each object is written once, so that what was shared is shared again."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.arrays: dict[str, Any] = {}
        self.objects: list[Any] = []
        self._catalogue = catalogue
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
        if isinstance(value, ONLY_NAMED):
            name = self._catalogue.name_of(value)
            if name is not None:
                return ["named", name]
            if not isinstance(value, Algorithm):  # which is only settings, and so a record
                raise TypeError(
                    f"a checkpoint can hold a {type(value).__name__} only if the first state or"
                    " the algorithm's settings hold the same one"
                )
        if isinstance(value, np.ndarray | jax.Array) and value.dtype != object:
            self.arrays[f"a{len(self.arrays)}"] = np.asarray(value)
            return ["array", f"a{len(self.arrays) - 1}"]
        if is_record(type(value)):
            return self._describe_record(value)
        if isinstance(value, bytes):
            return ["bytes", value.hex()]
        if isinstance(value, dict):
            return ["dict", [[self.write(key), self.write(item)] for key, item in value.items()]]
        if isinstance(value, list | tuple):
            return ["list" if isinstance(value, list) else "tuple", list(map(self.write, value))]
        raise TypeError(f"a checkpoint cannot hold a {type(value).__name__}")

    def _describe_record(self, record: Any) -> list[Any]:
        kind = type(record)
        schema = inherited_schema(kind)
        if schema is not None and schema.before_saving is not None:
            record = schema.before_saving(record)
        if schema is not None and schema.kind is kind:
            values = {key: getattr(record, field) for key, field in schema.fields.items()}
            return ["record", schema.name, self._write_each(values)]
        if needs_a_schema(kind):
            raise TypeError(f"a checkpoint cannot hold a {kind.__name__}")
        values = {field: getattr(record, field) for field in fields_of(kind)}
        return ["own", kind.__name__, self._write_each(values)]

    def _write_each(self, values: dict[str, Any]) -> dict[str, Any]:
        return {key: self.write(value) for key, value in values.items()}


def read(
    objects: list[Any], arrays: Mapping[str, np.ndarray], catalogue: Catalogue, own: OwnRecords
) -> Any:
    """The last of the objects, with all that it refers to."""

    @functools.cache
    def build(index: int) -> Any:
        match objects[index]:
            case "named", name:
                return catalogue.named[name]
            case "array", name:
                return np.require(arrays[name], requirements="W")
            case "record", name, fields:
                schema = BY_NAME[name]
                return schema.kind(**{schema.fields[key]: value(fields[key]) for key in fields})
            case "own", name, fields:
                return own.rebuild(name, {key: value(fields[key]) for key in fields})
            case "bytes", digits:
                return bytes.fromhex(digits)
            case "dict", items:
                return {value(key): value(item) for key, item in items}
            case "list", items:
                return [value(item) for item in items]
            case "tuple", items:
                return tuple(value(item) for item in items)
        raise ValueError(f"object {index} is of no known kind")

    def value(written: Any) -> Any:
        return build(written[0]) if isinstance(written, list) else written

    try:
        return build(len(objects) - 1)
    finally:
        build.cache_clear()  # or the first population would stay in memory
