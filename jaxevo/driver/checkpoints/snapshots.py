"""A state as JSON and arrays, and back, without pickle.

A state is made of numbers, text, arrays, containers, the records of `records.py`, and the things
that `catalogue.py` names.
"""

from typing import Any

import jax
import numpy as np

from jaxevo.core.algorithm import Algorithm
from jaxevo.driver.checkpoints.catalogue import ONLY_NAMED, Catalogue
from jaxevo.driver.checkpoints.records import Records, fields_of, is_record
from jaxevo.trees.genome.forest import Forest, compact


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
            if (name := self._catalogue.name_of(value)) is not None:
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
            # Room to grow holds stale memory, which must not reach a file.
            value = compact(value) if isinstance(value, Forest) else value
            value = value.compacted() if hasattr(value, "compacted") else value
            fields = {name: self.write(getattr(value, name)) for name in fields_of(type(value))}
            return ["record", type(value).__name__, fields]
        if isinstance(value, bytes):
            return ["bytes", value.hex()]
        if isinstance(value, dict):
            return ["dict", [[self.write(key), self.write(item)] for key, item in value.items()]]
        if isinstance(value, list | tuple):
            return ["list" if isinstance(value, list) else "tuple", list(map(self.write, value))]
        raise TypeError(f"a checkpoint cannot hold a {type(value).__name__}")


def read(objects: list[Any], arrays: Any, catalogue: Catalogue) -> Any:
    """The last object that a `Writer` wrote."""
    records, made = Records(catalogue.kinds), list[Any]()

    def value(written: Any) -> Any:
        return made[written[0]] if isinstance(written, list) else written

    for description in objects:
        match description:
            case "named", name:
                made.append(catalogue.named[name])
            case "array", name:
                made.append(np.require(arrays[name], requirements="W"))
            case "record", name, fields:
                made.append(records.rebuild(name, {key: value(fields[key]) for key in fields}))
            case "bytes", digits:
                made.append(bytes.fromhex(digits))
            case "dict", items:
                made.append({value(key): value(item) for key, item in items})
            case kind, items:
                made.append({"list": list, "tuple": tuple}[kind](map(value, items)))
    return made[-1]
