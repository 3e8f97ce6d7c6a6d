"""How each of our records is named in a checkpoint.

A file holds these names and keys, never a class's own. So a class may move or be renamed freely,
and so may a field that keeps its key. To change a key is to change the format.
"""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

Kind = TypeVar("Kind", bound=type)


@dataclasses.dataclass(frozen=True)
class Schema:
    """One kind of record."""

    name: str
    kind: type
    fields: Mapping[str, str]  # from each key in a file to the field that it fills
    before_saving: Callable[[Any], Any] | None


# Filled as classes are defined, and never changed by a run.
BY_NAME: dict[str, Schema] = {}
BY_KIND: dict[type, Schema] = {}


def saved_as(
    name: str, /, *keys: str, before_saving: Callable[[Any], Any] | None = None, **renamed: str
) -> Callable[[Kind], Kind]:
    """States the schema of a dataclass or a named tuple. Loading calls its constructor.

    Args:
        name: what a file calls it.
        keys: the fields that are saved under their own names. A field that is added after a
            release needs a default, which older files then get.
        before_saving: gives the record to save in its place, such as one without stale memory.
        renamed: `key="field"`, for each field that is saved under another name.
    """

    def state(kind: Kind) -> Kind:
        fields = {key: key for key in keys} | renamed
        BY_NAME[name] = BY_KIND[kind] = Schema(name, kind, fields, before_saving)
        return kind

    return state
