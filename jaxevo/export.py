"""Pieces of exported and printed text."""

import keyword
import math
from collections.abc import Iterable, Sequence

from jaxevo.labels import Labels


def input_names(count: int) -> list[str]:
    return [f"x{index}" for index in range(count)]


def quoted(name: str) -> str:
    """A column's name as it stands in a printed formula: quoted, unless it cannot mislead."""
    is_word = name.isidentifier() and not keyword.iskeyword(name)
    return name if is_word and not callable(getattr(math, name, None)) else repr(name)


def python_module(
    inputs: int, labels: Labels, statements: Iterable[str], results: Sequence[str]
) -> str:
    """The source of `model`, which returns a number for one result and a tuple for several."""
    # `ascii` escapes every kind of line break, so the user's words cannot leave their comment.
    notes = [f"# x{index} is {name!a}" for index, name in enumerate(labels.inputs or ())]
    if labels.classes and len(results) == 1:
        notes.append(f"# the log-odds of {labels.classes[1]!a} against {labels.classes[0]!a}")
    elif labels.classes:
        notes.append(f"# the log-odds of each of {labels.classes!a} against the rest")
    body = [
        *(" ".join(note.splitlines()) for note in notes),
        *statements,
        f"return {', '.join(results)}",
    ]
    lines = ["import math", "", "", f"def model({', '.join(input_names(inputs))}):"]
    return "\n".join(lines + [f"    {line}" for line in body]) + "\n"
