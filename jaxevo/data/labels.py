"""What a model's inputs and outputs mean to the user."""

import dataclasses
import math
from typing import Any, NamedTuple

from jaxevo.data.actions import Actions, actions_from_record
from jaxevo.schema import saved_as

Level = str | int | float  # one category of a column


class Source(NamedTuple):
    """Where one numeric input of a model comes from."""

    column: int  # among the user's columns
    level: Level | None  # the input is 1 where the column holds this, else 0; None for a number


@saved_as(
    "labels",
    "inputs",
    "target",
    "classes",
    "actions",
    "categories",
    "need_float64",
    "extreme_units",
)
@dataclasses.dataclass(frozen=True)
class Labels:
    """All that a model knows of its data, beyond the numbers of its inputs and outputs."""

    inputs: tuple[str, ...] | None = None  # the user's columns
    target: str | None = None  # the name of what is predicted
    classes: tuple[Any, ...] | None = None  # of a classifier, in the order of its outputs
    actions: Actions | None = None  # of a policy
    # Each column's levels, which are () for numbers; None if all columns hold numbers.
    categories: tuple[tuple[Level, ...], ...] | None = None
    need_float64: tuple[int, ...] = ()  # the numeric inputs that float32 would blur
    extreme_units: bool = False  # products of the inputs may leave float32's range

    @property
    def version(self) -> int:
        """The earliest format of saved models that can hold these labels."""
        return 2 if self.categories or self.need_float64 or self.extreme_units else 1

    def levels(self, inputs: int) -> tuple[tuple[Level, ...], ...]:
        """Each column's levels, for a model with this many numeric inputs."""
        return self.categories or ((),) * inputs

    def columns(self, inputs: int) -> list[str]:
        """Each column's name, which is x0, x1 and so on if the user gave none."""
        return list(self.inputs or (f"x{n}" for n in range(len(self.levels(inputs)))))

    def sources(self, inputs: int) -> list[Source]:
        """One for each numeric input. A column of categories gives an input for each level."""
        return [
            Source(column, level)
            for column, levels in enumerate(self.levels(inputs))
            for level in levels or [None]
        ]

    def to_record(self) -> dict[str, Any]:
        """As plain JSON values, with only the keys of its `version`."""
        record = {
            "inputs": self.inputs,
            "target": self.target,
            "classes": self.classes and [plain(label) for label in self.classes],
            "actions": self.actions and self.actions.to_record(),
        }
        if self.version == 1:
            return record
        return record | {
            "categories": self.categories,
            "need_float64": self.need_float64,
            "extreme_units": self.extreme_units,
        }

    @classmethod
    def from_record(cls, record: dict[str, Any], inputs: int, outputs: int) -> "Labels":
        """The reverse of `to_record`, with checks, for a model of so many inputs and outputs."""
        names = record["inputs"]
        target = record["target"]
        classes = record["classes"]
        actions = record.get("actions")
        categories = _read_categories(record.get("categories"), inputs)
        columns = len(categories) if categories else inputs
        if names is not None and [type(name) for name in names] != [str] * columns:
            raise ValueError(f"its labels must name {columns} inputs")
        class_count = max(2, outputs)  # two classes share a single output
        if classes is not None and len(classes) != class_count:
            raise ValueError(f"its labels must name {class_count} classes")
        need_float64 = tuple(record.get("need_float64", ()))
        if not all(type(index) is int and 0 <= index < inputs for index in need_float64):
            raise ValueError(f"its need_float64 must hold whole numbers from 0 to {inputs - 1}")
        return cls(
            inputs=names and tuple(names),
            target=target and str(target),
            classes=classes and tuple(classes),
            actions=actions_from_record(actions, outputs) if actions else None,
            categories=categories,
            need_float64=need_float64,
            extreme_units=bool(record.get("extreme_units")),
        )


def plain(label: Any) -> Level:
    """A class or a category as a value that JSON and Python's source can both hold."""
    if isinstance(label, str):
        return str.__str__(label)  # a subclass, such as NumPy's, has a repr of its own
    is_finite = type(label) is float and math.isfinite(label)
    return label if is_finite or type(label) in (int, bool) else str(label)


def _read_categories(saved: Any, inputs: int) -> tuple[tuple[Level, ...], ...] | None:
    if saved is None:
        return None
    for levels in saved:
        if not isinstance(levels, list) or [plain(level) for level in levels] != levels:
            raise ValueError("its categories must be lists of text or finite numbers")
    if sum(len(levels) or 1 for levels in saved) != inputs:
        raise ValueError(f"its categories must come to {inputs} inputs")
    if any(len(set(levels)) < len(levels) for levels in saved):
        raise ValueError("its categories must not repeat")
    return tuple(map(tuple, saved))
