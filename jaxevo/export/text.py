"""Prints a program for people to read. An action's limits are left out."""

from jaxevo.export import printing
from jaxevo.export.printing import Phrase
from jaxevo.export.program import (
    Apply,
    AsNumber,
    Constant,
    Indicator,
    IsNonzero,
    Limit,
    Program,
    Read,
    Truth,
    input_steps,
)
from jaxevo.export.statements import statements


def to_text(program: Program, title: str) -> str:
    """Equations under the title if the program names its values, or else a formula an output."""
    if program.names:
        return "\n  ".join([title, *_legend(program), *_equations(program)])
    return "\n".join(_formulas(program))


def _legend(program: Program) -> list[str]:
    """What each input's variable stands for, if the user has said."""
    if not (program.has_column_names or any(program.levels)):
        return []
    lines = []
    for step in input_steps(program.levels):
        column = program.columns[step.column]
        if isinstance(step, Indicator):
            meaning = printing.indicator_name(column, step.level)
        else:
            meaning = repr(column)
        lines.append(f"{printing.variable(step)} is {meaning}")
    return lines


def _equations(program: Program) -> list[str]:
    lines, _ = statements(program, write_weight="{:.4g}".format)
    return [_without_module(line) for line in lines]


def _formulas(program: Program) -> list[str]:
    """In the user's own names, with every digit of each constant."""
    steps = program.steps
    phrases: dict[int, Phrase] = {}

    def take(source: int) -> Phrase:
        """To keep every subtree's text would take memory in the square of a tree's depth."""
        return phrases.pop(source) if isinstance(steps[source], Apply) else phrases[source]

    for position, step in enumerate(steps):
        match step:
            case Apply():
                phrases[position] = _applied(step, [take(source) for source in step.sources])
            case Constant():
                phrases[position] = printing.number(step.value)
            case Truth(value):
                phrases[position] = Phrase("1" if value else "0")
            case Read(column):
                phrases[position] = Phrase(printing.quoted(program.columns[column]))
            case Indicator(column, level=level):
                phrases[position] = Phrase(printing.indicator_name(program.columns[column], level))
            case IsNonzero(source) | AsNumber(source) | Limit(source):
                phrases[position] = take(source)
    return [phrases[output].text for output in program.outputs]


def _applied(step: Apply, arguments: list[Phrase]) -> Phrase:
    function = step.function
    if function.boolean:  # nand(a, b) reads better than its Python form
        return Phrase(f"{function.name}({', '.join(each.text for each in arguments)})")
    return printing.combine(_without_module(function.python), function.binding, arguments)


def _without_module(python: str) -> str:
    return python.replace("math.", "")
