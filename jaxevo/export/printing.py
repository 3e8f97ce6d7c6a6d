"""Expressions as Python text, with only the parentheses that they need."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple, Protocol

# How tightly a printed form binds, as in Python. LOOSE is always parenthesised.
LOOSE, SUM, PRODUCT, POWER, ATOM = range(5)

MAX_NESTING = 24  # well within what Python's parser takes
MAX_LINE = 400


class Primitive(Protocol):
    """An operator with a printed form."""

    @property
    def python(self) -> str: ...

    @property
    def binding(self) -> int: ...


class Phrase(NamedTuple):
    text: str
    binding: int
    nesting: int


def atom(text: str) -> Phrase:
    return Phrase(text, ATOM, 0)


def number(value: float) -> Phrase:
    """With every digit that it has, so that the text computes what the tree does."""
    text = repr(value).removesuffix(".0")
    return Phrase(text, PRODUCT if text.startswith("-") else ATOM, 0)


def truth(value: float) -> Phrase:
    return atom(str(bool(value)))


@contextlib.contextmanager
def within_sympys_depth() -> Iterator[None]:
    """SymPy recurses, unlike our own printers."""
    try:
        yield
    except RecursionError:
        raise ValueError("this tree is too deep for SymPy; print it, or use to_python()") from None


def latex_text(name: str) -> str:
    def escape(character: str) -> str:
        if character in "#$%&_{}":
            return f"\\{character}"
        words = {"\\": "textbackslash", "^": "textasciicircum", "~": "textasciitilde"}
        return f"\\{words[character]}{{}}" if character in words else character

    return f"\\text{{{''.join(map(escape, ' '.join(name.split())))}}}"


def display(primitive: Primitive, arguments: list[Phrase]) -> Phrase:
    """As for people: without the prefix of `math`."""
    return combine(primitive, arguments, primitive.python.replace("math.", ""))


def combine(primitive: Primitive, arguments: list[Phrase], form: str) -> Phrase:
    """Python will compute the text in the order of the tree, so it rounds as the tree does."""

    def needs_parentheses(place: int, binding: int) -> bool:
        if primitive.binding == ATOM:  # a call
            return False
        if primitive.binding in (LOOSE, POWER):
            return binding != ATOM
        return binding < primitive.binding or (binding == primitive.binding and place > 0)

    texts = [
        f"({argument.text})" if needs_parentheses(place, argument.binding) else argument.text
        for place, argument in enumerate(arguments)
    ]
    nesting = 1 + max(argument.nesting for argument in arguments)
    return Phrase(form.format(*texts), primitive.binding, nesting)


class PythonWriter:
    """Moves each part that grows too deep or too long into a statement of its own."""

    def __init__(self) -> None:
        self.statements: list[str] = []
        self._names: dict[str, str] = {}

    def apply(self, primitive: Primitive, arguments: list[Phrase]) -> Phrase:
        phrase = combine(primitive, arguments, primitive.python)
        if phrase.nesting < MAX_NESTING and len(phrase.text) < MAX_LINE:
            return phrase
        if phrase.text not in self._names:
            self._names[phrase.text] = f"t{len(self._names)}"
            self.statements.append(f"{self._names[phrase.text]} = {phrase.text}")
        return atom(self._names[phrase.text])
