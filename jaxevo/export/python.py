"""Prints a program as a Python module that needs only `math`."""

from jaxevo.export.printing import variable
from jaxevo.export.program import ContinuousAction, DiscreteAction, Indicator, LogOdds, Program
from jaxevo.export.statements import statements


def to_python(program: Program) -> str:
    """The source of `model`, or with a memory of `initial_state` and `step`.

    They take the user's columns, and give a number for one output and a tuple for several.
    A policy also has `action`.
    """
    lines, outputs = statements(program)
    comments = _comments(program)
    body = [*_indicators(program), *lines]
    arguments = ", ".join(f"x{column}" for column in range(len(program.columns)))

    parts = ["import math"]
    if program.memory is None:
        returned = ", ".join(outputs)
        parts.append(_function(f"model({arguments})", [*comments, *body], returned))
    else:
        zeros = _tuple(["0.0"] * program.memory)
        state = _tuple([f"m{slot}" for slot in range(program.memory)])
        returned = outputs[0] if len(outputs) == 1 else _tuple(outputs)
        body = [*comments, f"{state} = state", *body]
        parts.append(_function("initial_state()", [], zeros))
        parts.append(_function(f"step(state, {arguments})", body, f"{state}, {returned}"))
    for verdict in program.verdicts:
        if not isinstance(verdict, LogOdds):
            parts.append(_function("action(outputs)", [], _action(verdict)))
    return "\n\n\n".join(parts) + "\n"


def _function(signature: str, body: list[str], returned: str) -> str:
    return "\n    ".join([f"def {signature}:", *body, f"return {returned}"])


def _tuple(items: list[str]) -> str:
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


def _comments(program: Program) -> list[str]:
    """What the arguments and the outputs stand for."""
    notes = []
    if program.has_column_names:
        notes = [f"x{column} is {name!a}" for column, name in enumerate(program.columns)]
    for verdict in program.verdicts:
        match verdict:
            case LogOdds([_], classes):
                notes.append(f"the log-odds of {classes[1]!a} against {classes[0]!a}")
            case LogOdds(_, classes):
                notes.append(f"the log-odds of each of {classes!a} against the rest")
    # `!a` escapes every kind of line break in text, but a class may be an object with any repr.
    return [f"# {' '.join(note.splitlines())}" for note in notes]


def _indicators(program: Program) -> list[str]:
    """Statements that refuse an unknown category, and turn a known one into ones and zeros."""
    if not any(program.levels):
        return []
    indicators = [step for step in program.steps if isinstance(step, Indicator)]
    lines = []
    for column in sorted({step.column for step in indicators}):
        lines += [
            f"if x{column} not in {program.levels[column]!a}:",
            f'    raise ValueError(f"x{column} is {{x{column}!r}}, which is no known category")',
        ]
    for step in indicators:
        lines.append(f"{variable(step)} = float(x{step.column} == {step.level!a})")
    return lines


def _action(verdict: DiscreteAction | ContinuousAction) -> str:
    """An expression of `outputs`, which is a bare number if there is only one."""
    several = len(verdict.sources) > 1
    if isinstance(verdict, ContinuousAction):
        return "list(outputs)" if several else "[outputs]"
    largest = "outputs.index(max(outputs))" if several else "0"
    return f"{verdict.first} + {largest}" if verdict.first else largest
