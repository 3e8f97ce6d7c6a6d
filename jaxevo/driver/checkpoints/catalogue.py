"""What a checkpoint only names: tables, problems, algorithms and functions.

On loading, they are taken from a state that has just been started in the same way. Where that has
several of one kind, they are numbered in the order in which they are found.
"""

from collections.abc import Iterator
from typing import Any

from jaxevo.core.algorithm import Algorithm
from jaxevo.core.functions import NamedFunction
from jaxevo.core.problem import Problem
from jaxevo.driver.checkpoints.records import fields_of, is_record
from jaxevo.networks import activations
from jaxevo.tables.losses import LOSSES, Loss
from jaxevo.tables.table import Table
from jaxevo.trees.expression import primitives

ONLY_NAMED = Algorithm, Problem, Table, NamedFunction, Loss
_NOUNS = {Algorithm: "algorithm", Problem: "problem", Table: "table"}
_BUILT_IN = primitives.BUILT_IN, activations.BUILT_IN, LOSSES


class Catalogue:
    """The things in `named`, and the classes in `kinds`, are those of the first state."""

    def __init__(self, algorithm: Algorithm, state: Any) -> None:
        held = list(_within((algorithm, state), {}, deep=False))
        reachable = list(_within((algorithm, state, _BUILT_IN), {}, deep=True))
        self.kinds = [type(value) for value in reachable if _has_own_class(value)]
        # A name without a number means the last of its kind that the state holds.
        self.named = {_noun(value): value for value in held if isinstance(value, ONLY_NAMED)}
        self._names = {id(value): name for name, value in self.named.items()}
        for value in reachable:
            if isinstance(value, ONLY_NAMED) and id(value) not in self._names:
                self._enter(value)

    def name_of(self, value: Any) -> str | None:
        """None for a thing that the first state did not lead to."""
        if id(value) in self._names:
            return self._names[id(value)]
        if isinstance(value, NamedFunction | Loss):  # a copy of these is as good
            return next((name for name, known in self.named.items() if value == known), None)
        return None

    def _enter(self, value: Any) -> None:
        name = _noun(value)
        number = 1
        while name in self.named:
            number += 1
            name = f"{_noun(value)} #{number}"
        self.named[name] = value
        self._names[id(value)] = name


def _has_own_class(value: Any) -> bool:
    return is_record(type(value)) or isinstance(value, Algorithm)


def _noun(value: Any) -> str:
    if isinstance(value, NamedFunction):
        return f"{value.noun} {value.name}"
    if isinstance(value, Loss):
        return f"loss {value.name}"
    return next(noun for kind, noun in _NOUNS.items() if isinstance(value, kind))


def _within(value: Any, seen: dict[int, Any], deep: bool) -> Iterator[Any]:
    """Each object once. Only a `deep` search enters algorithms and problems."""
    if id(value) in seen:
        return
    seen[id(value)] = value  # kept, so that its id stays its own
    yield value
    for part in _parts(value) if deep or not isinstance(value, ONLY_NAMED) else ():
        yield from _within(part, seen, deep)


def _parts(value: Any) -> list[Any]:
    if isinstance(value, Problem):
        return [value.task, *(part for part in vars(value).values() if isinstance(part, Table))]
    if isinstance(value, dict):
        return [part for item in value.items() for part in item]
    if isinstance(value, list | tuple):
        return list(value)
    if is_record(type(value)):
        return [getattr(value, name, None) for name in fields_of(type(value))]
    return []
