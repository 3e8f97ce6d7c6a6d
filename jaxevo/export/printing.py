"""What the printers share: expressions with only the parentheses that they need, and names."""

import dataclasses
import keyword
import math

from jaxevo.data.labels import Level
from jaxevo.export.program import Indicator, InputStep

# How tightly a printed form binds, as in Python.
ENCLOSING = 0  # it may be any expression, but has its own parentheses around its arguments
LOOSE = 1  # it may be any expression, so both it and its arguments are parenthesised
SUM = 2
PRODUCT = 3
POWER = 4
ATOM = 5  # a name, a number or a call


@dataclasses.dataclass(slots=True)
class Phrase:
    """A printed expression."""

    text: str
    binding: int = ATOM
    nesting: int = 0  # the depth of the functions in it


def number(value: float) -> Phrase:
    """With every digit that it has, so that the text computes what the model does."""
    text = repr(value).removesuffix(".0")
    return Phrase(text, PRODUCT if text.startswith("-") else ATOM)


def combine(form: str, binding: int, arguments: list[Phrase]) -> Phrase:
    """Fills in a form. Python computes the text in the model's order, so it rounds alike."""
    if binding in (ENCLOSING, ATOM):
        needed = needed_later = ENCLOSING  # any argument will do
    elif binding in (LOOSE, POWER):
        needed = needed_later = ATOM
    else:  # a - b - c is (a - b) - c
        needed = binding
        needed_later = binding + 1

    texts = []
    nesting = 0
    for argument in arguments:
        texts.append(argument.text if argument.binding >= needed else f"({argument.text})")
        if argument.nesting > nesting:
            nesting = argument.nesting
        needed = needed_later
    return Phrase(form.format(*texts), binding, nesting + 1)


def variable(step: InputStep) -> str:
    """An input's name in code: x2 for column 2, or x2_0 for its first category."""
    return f"x{step.column}_{step.position}" if isinstance(step, Indicator) else f"x{step.column}"


def quoted(column: str) -> str:
    """A column's name as it stands in a printed formula: quoted, unless it cannot mislead."""
    is_word = column.isidentifier() and not keyword.iskeyword(column)
    is_function = callable(getattr(math, column, None))
    return column if is_word and not is_function else repr(column)


def indicator_name(column: str, level: Level) -> str:
    """A category as people read it, such as (site == 'north')."""
    return f"({quoted(column)} == {level!r})"
