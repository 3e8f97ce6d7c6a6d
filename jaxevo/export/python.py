"""Pieces of exported and printed text."""

import keyword
import math
from collections.abc import Iterable

from jaxevo.data.labels import Labels, Level


def input_names(inputs: int, labels: Labels, quote: bool = False) -> list[str]:
    """Each numeric input as people read it. With `quote`, as it stands in a printed formula."""
    columns = labels.columns(inputs)

    def name(column: str, level: Level | None) -> str:
        if level is not None:
            return f"({quoted(column)} == {level!r})"
        return quoted(column) if quote else column

    return [name(columns[column], level) for column, level in labels.sources(inputs)]


def variables(inputs: int, labels: Labels) -> list[str]:
    """Each numeric input in exported code: x2 for column 2, or x2_0 for its first category."""
    return [
        f"x{column}{suffix}"
        for column, levels in enumerate(labels.levels(inputs))
        for suffix in [f"_{n}" for n in range(len(levels))] or [""]
    ]


def quoted(name: str) -> str:
    """A column's name as it stands in a printed formula: quoted, unless it cannot mislead."""
    is_word = name.isidentifier() and not keyword.iskeyword(name)
    return name if is_word and not callable(getattr(math, name, None)) else repr(name)


def python_module(
    inputs: int,
    labels: Labels,
    used: set[int],
    statements: Iterable[str],
    results: list[str],
    memory: int | None = None,
) -> str:
    """The source of `model`, which returns a number for one result and a tuple for several.

    It takes the user's columns; `used` are the numeric inputs that the statements read.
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
    statements = [*_indicators(inputs, labels, used), *statements]
    arguments = ", ".join(f"x{column}" for column in range(len(labels.levels(inputs))))
    returned = ", ".join(results)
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


def _indicators(inputs: int, labels: Labels, used: set[int]) -> list[str]:
    """Statements that refuse an unknown category, and turn a known one into ones and zeros."""
    sources, names = labels.sources(inputs), variables(inputs, labels)
    indicators = [index for index in sorted(used) if sources[index].level is not None]
    statements = []
    for column in sorted({sources[index].column for index in indicators}):
        statements += [
            f"if x{column} not in {labels.levels(inputs)[column]!a}:",
            f'    raise ValueError(f"x{column} is {{x{column}!r}}, which is no known category")',
        ]
    for index in indicators:
        column, level = sources[index]
        statements.append(f"{names[index]} = float(x{column} == {level!a})")
    return statements
