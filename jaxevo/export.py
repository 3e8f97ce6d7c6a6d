"""Pieces of exported and printed text."""

import keyword
import math
from collections.abc import Iterable

from jaxevo.labels import Labels


def input_names(count: int) -> list[str]:
    return [f"x{index}" for index in range(count)]


def quoted(name: str) -> str:
    """A column's name as it stands in a printed formula: quoted, unless it cannot mislead."""
    is_word = name.isidentifier() and not keyword.iskeyword(name)
    return name if is_word and not callable(getattr(math, name, None)) else repr(name)


def python_module(
    inputs: int,
    labels: Labels,
    statements: Iterable[str],
    results: list[str],
    memory: int | None = None,
) -> str:
    """The source of `model`, which returns a number for one result and a tuple for several.

    With a `memory`, whose parts the statements read and set as m0, m1, ..., it is the source of
    `initial_state` and `step` instead. A policy also has `action`.
    """
    # `ascii` escapes every kind of line break, so the user's words cannot leave their comment.
    notes = [f"# x{index} is {name!a}" for index, name in enumerate(labels.inputs or ())]
    if labels.classes and len(results) == 1:
        notes.append(f"# the log-odds of {labels.classes[1]!a} against {labels.classes[0]!a}")
    elif labels.classes:
        notes.append(f"# the log-odds of each of {labels.classes!a} against the rest")
    functions: dict[str, list[str]] = {}
    if labels.actions:
        results, action = labels.actions.python(results)
        functions["action(outputs)"] = [f"return {action}"]
    comments = [" ".join(note.splitlines()) for note in notes]
    arguments, returned = ", ".join(input_names(inputs)), ", ".join(results)
    if memory is None:
        functions = {
            f"model({arguments})": [*comments, *statements, f"return {returned}"]
        } | functions
    else:
        state = str(tuple(f"m{n}" for n in range(memory))).replace("'", "")
        returned = returned if len(results) == 1 else f"({returned})"
        step = [*comments, f"{state} = state", *statements, f"return {state}, {returned}"]
        start = [f"return {(0.0,) * memory}"]
        functions = {"initial_state()": start, f"step(state, {arguments})": step} | functions
    parts = ("\n    ".join([f"def {name}:", *body]) for name, body in functions.items())
    return "\n\n\n".join(["import math", *parts]) + "\n"
