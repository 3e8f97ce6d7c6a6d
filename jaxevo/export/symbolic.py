"""Prints a tree's program as a SymPy expression, and that as LaTeX. Limits are left out.

SymPy is imported only here and on demand, since it is slow to load.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from jaxevo.export.printing import indicator_name
from jaxevo.export.program import (
    Apply,
    AsNumber,
    Constant,
    Function,
    Indicator,
    InputStep,
    IsNonzero,
    Limit,
    Program,
    Read,
    Truth,
    input_steps,
)

_LARGEST_INTEGER = 1e6  # a whole number beyond this reads better with an exponent
_FLOAT64_DIGITS = 17
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
)


@contextlib.contextmanager
def _within_sympys_depth() -> Iterator[None]:
    """SymPy recurses, unlike our own printers."""
    try:
        yield
    except RecursionError:
        raise ValueError("this tree is too deep for SymPy; print it, or use to_python()") from None


@_within_sympys_depth()
def to_sympy(program: Program) -> Any:
    """An expression in the user's column names, or a tuple of one for each output."""
    import sympy

    values: dict[int, Any] = {}
    for position, step in enumerate(program.steps):
        match step:
            case Apply(function, sources):
                arguments = [values[source] for source in sources]
                if function.built_in:
                    values[position] = function.apply(sympy, *arguments)
                else:
                    values[position] = _undefined(function)(*arguments)
            case Constant(value) if value.is_integer() and abs(value) < _LARGEST_INTEGER:
                values[position] = sympy.Integer(int(value))
            case Constant(value):
                values[position] = sympy.Float(repr(value), _FLOAT64_DIGITS)
            case Truth(truth):
                values[position] = sympy.true if truth else sympy.false
            case Read() | Indicator():
                values[position] = sympy.Symbol(_symbol_name(program, step))
            case IsNonzero(source) | AsNumber(source) | Limit(source):
                values[position] = values[source]
    outputs = [values[output] for output in program.outputs]
    return outputs[0] if len(outputs) == 1 else sympy.Tuple(*outputs)


@_within_sympys_depth()
def to_latex(program: Program) -> str:
    """The SymPy form as LaTeX, in which the user's column names are text."""
    import sympy

    typeset = {}
    for step in input_steps(program.levels):
        symbol = sympy.Symbol(_symbol_name(program, step))
        column = _latex_text(program.columns[step.column])
        if isinstance(step, Indicator):  # Iverson's bracket
            typeset[symbol] = rf"\left[{column} = {_latex_text(str(step.level))}\right]"
        elif program.has_column_names:
            typeset[symbol] = column

    expression = to_sympy(program)
    # A precision of "" keeps only the digits of the text, so 0.1 is not 0.10000000000000001.
    short = {each: sympy.Float(repr(float(each)), "") for each in expression.atoms(sympy.Float)}
    return sympy.latex(expression.xreplace(short), symbol_names=typeset)


def _undefined(function: Function) -> Any:
    """A user's own function, of which SymPy knows only the name and whether it gives a truth."""
    import sympy
    from sympy.core.function import AppliedUndef
    from sympy.logic.boolalg import Boolean

    if function.boolean:  # or else it could not be an argument of &, | and ~
        return sympy.Function(function.name, bases=(AppliedUndef, Boolean))
    return sympy.Function(function.name)


def _symbol_name(program: Program, step: InputStep) -> str:
    column = program.columns[step.column]
    return indicator_name(column, step.level) if isinstance(step, Indicator) else column


def _latex_text(name: str) -> str:
    one_line = " ".join(name.split())
    return rf"\text{{{one_line.translate(_LATEX_ESCAPES)}}}"
