"""A program's arithmetic as Python's assignments, for exported code and for printed equations.

A value is written where it is used, unless it has a name or would make its line too long.
"""

import functools
import math
from collections.abc import Callable
from typing import assert_never

from jaxevo.export import printing
from jaxevo.export.printing import SUM, Phrase
from jaxevo.export.program import (
    Apply,
    AsNumber,
    Constant,
    Indicator,
    IsNonzero,
    Limit,
    Program,
    Read,
    Recall,
    Remember,
    Truth,
    WeightedSum,
)

_MAX_NESTING = 24  # well within what Python's parser takes
_MAX_LINE = 400
_TERMS_IN_A_LINE = 100  # Python's compiler recurses once for each term of a sum


def statements(
    program: Program, write_weight: Callable[[float], str] = repr
) -> tuple[list[str], list[str]]:
    """The assignments, and an expression for each output.

    They read the inputs' variables, and read and set the memory as m0, m1, ...
    """
    writer = _Writer(program, write_weight)
    phrases = writer.phrases
    for position, step in enumerate(program.steps):
        match step:
            case Apply():
                phrases[position] = writer.apply(step, program.names.get(position))
            case WeightedSum():
                phrases[position] = writer.weighted_sum(step, position)
            case Constant():
                phrases[position] = printing.number(step.value)
            case Read() | Indicator():
                phrases[position] = Phrase(printing.variable(step))
            case Truth(value):
                phrases[position] = Phrase(str(value))
            case IsNonzero(source):
                name = phrases[source].text
                phrases[position] = writer.assign(name, f"{name} != 0")
            case AsNumber(source):
                phrases[position] = Phrase(f"int({phrases[source].text})")
            case Limit(source, low, high):
                phrases[position] = _limited(phrases[source], low, high)
            case Recall(slot):
                phrases[position] = Phrase(f"m{slot}")
            case Remember(slot, source):
                writer.assign(f"m{slot}", phrases[source].text)
            case _:
                assert_never(step)
    return writer.lines, [phrases[output].text for output in program.outputs]


class _Writer:
    """Keeps the lines so far, and the expression that stands for each step."""

    def __init__(self, program: Program, write_weight: Callable[[float], str]) -> None:
        self.lines: list[str] = []
        self.phrases: dict[int, Phrase] = {}
        self._write_weight = write_weight
        self._steps = program.steps
        self._temporaries: dict[str, Phrase] = {}  # t0, t1, ..., by the text that each stands for
        self._sums = 0

    def assign(self, name: str, text: str) -> Phrase:
        self.lines.append(f"{name} = {text}")
        return Phrase(name)

    def apply(self, step: Apply, name: str | None) -> Phrase:
        arguments = [self.phrases[source] for source in step.sources]
        phrase = printing.combine(step.function.python, step.function.binding, arguments)
        if name is not None:
            return self.assign(name, phrase.text)
        if phrase.nesting < _MAX_NESTING and len(phrase.text) < _MAX_LINE:
            return phrase
        if phrase.text not in self._temporaries:
            self._temporaries[phrase.text] = self.assign(f"t{len(self._temporaries)}", phrase.text)
        return self._temporaries[phrase.text]

    def weighted_sum(self, step: WeightedSum, position: int) -> Phrase:
        """The nth sum is zn, where it needs a variable. A long one is added up in that."""
        name = f"z{self._sums}"
        self._sums += 1
        terms = [
            f"{self._write_weight(weight)} * {self.phrases[source].text}"
            for source, weight in zip(step.sources, step.weights, strict=True)
        ]
        if step.bias is not None:
            terms.append(self._write_weight(step.bias))
        while len(terms) > _TERMS_IN_A_LINE:
            self.assign(name, _added(terms[:_TERMS_IN_A_LINE]))
            terms[:_TERMS_IN_A_LINE] = [name]
        if position in self._needing_variables:
            return self.assign(name, _added(terms))
        return Phrase(_added(terms), SUM)

    @functools.cached_property
    def _needing_variables(self) -> set[int]:
        """The terms of sums, and the arguments of users' functions, which may repeat them."""
        sources: set[int] = set()
        for step in self._steps:
            if isinstance(step, Apply) and step.function.built_in:
                continue
            if isinstance(step, (Apply, WeightedSum)):
                sources.update(step.sources)
        return sources


def _added(terms: list[str]) -> str:
    return " + ".join(terms).replace("+ -", "- ")


def _limited(phrase: Phrase, low: float, high: float) -> Phrase:
    if low > -math.inf:
        phrase = Phrase(f"max({phrase.text}, {low!r})")
    if high < math.inf:
        phrase = Phrase(f"min({phrase.text}, {high!r})")
    return phrase
