"""The one table of primitives: each one's name, arity, computation and printed form."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Annotated, ClassVar

from jaxevo.core.functions import NamedFunction, look_up
from jaxevo.export.printing import ATOM, LOOSE, POWER, PRODUCT, SUM
from jaxevo.settings import Between

MAX_ARITY = 4


@dataclasses.dataclass(frozen=True)
class Primitive(NamedFunction):
    """An operator of your own, to list among an algorithm's `primitives`.

    Args:
        name: an identifier, by which saved trees refer to it.
        arity: the number of arguments.
        function: an elementwise JAX function.
        python: the same as a Python expression that needs only `math`, with {0}, {1}, ... for the
            arguments.
        boolean: whether it is for truth tables. Its function then gets many rows packed into
            each integer, so it must use only `&`, `|`, `^` and `~`.

    >>> majority = Primitive(
    ...     "majority", 3, lambda a, b, c: a & b | c & (a | b), "{0} + {1} + {2} > 1", boolean=True
    ... )
    """

    noun: ClassVar[str] = "primitive"
    name: str
    arity: Annotated[int, Between(1, MAX_ARITY)]
    function: Callable = dataclasses.field(repr=False)
    python: str = dataclasses.field(repr=False)
    boolean: bool = dataclasses.field(default=False, repr=False)

    @property
    def binding(self) -> int:
        return LOOSE


@dataclasses.dataclass(frozen=True)
class _BuiltIn(Primitive):
    """Its function takes the module first, so that one definition serves JAX, NumPy and SymPy."""

    built_in: ClassVar[bool] = True
    binding: int = dataclasses.field(default=ATOM, repr=False)

    def __reduce__(self) -> tuple:
        return _built_in, (self.name,)


def _gate(name: str, arity: int, function: Callable, python: str) -> Primitive:
    return _BuiltIn(name, arity, function, python, boolean=True, binding=LOOSE)


BUILT_IN = {
    primitive.name: primitive
    for primitive in (
        _gate("and", 2, lambda _, a, b: a & b, "{0} and {1}"),
        _gate("or", 2, lambda _, a, b: a | b, "{0} or {1}"),
        _gate("nand", 2, lambda _, a, b: ~(a & b), "not ({0} and {1})"),
        _gate("nor", 2, lambda _, a, b: ~(a | b), "not ({0} or {1})"),
        _gate("xor", 2, lambda _, a, b: a ^ b, "{0} != {1}"),
        _gate("not", 1, lambda _, a: ~a, "not {0}"),
        _gate("if", 3, lambda _, a, b, c: a & b | ~a & c, "{1} if {0} else {2}"),
        _BuiltIn("add", 2, lambda _, a, b: a + b, "{0} + {1}", binding=SUM),
        _BuiltIn("sub", 2, lambda _, a, b: a - b, "{0} - {1}", binding=SUM),
        _BuiltIn("mul", 2, lambda _, a, b: a * b, "{0} * {1}", binding=PRODUCT),
        _BuiltIn("div", 2, lambda _, a, b: a / b, "{0} / {1}", binding=PRODUCT),
        _BuiltIn("square", 1, lambda _, a: a * a, "{0}**2", binding=POWER),
        _BuiltIn("sqrt", 1, lambda m, a: m.sqrt(a), "math.sqrt({0})"),
        _BuiltIn("exp", 1, lambda m, a: m.exp(a), "math.exp({0})"),
        _BuiltIn("log", 1, lambda m, a: m.log(a), "math.log({0})"),
        _BuiltIn("sin", 1, lambda m, a: m.sin(a), "math.sin({0})"),
        _BuiltIn("cos", 1, lambda m, a: m.cos(a), "math.cos({0})"),
        _BuiltIn("tanh", 1, lambda m, a: m.tanh(a), "math.tanh({0})"),
        _BuiltIn("abs", 1, lambda _, a: abs(a), "abs({0})"),
    )
}
BOOLEAN_DEFAULTS = "and", "or", "nand", "nor"
REAL_DEFAULTS = "add", "sub", "mul", "div", "square", "sqrt", "exp", "log", "sin", "cos"
# Without a table, nothing checks that a tree is defined wherever it is used. These always are.
TOTAL_DEFAULTS = "add", "sub", "mul", "tanh", "sin", "abs"


def _built_in(name: str) -> Primitive:
    return BUILT_IN[name]


def resolve(primitives: Iterable[str | Primitive]) -> tuple[Primitive, ...]:
    """Looks names up, and checks that the primitives can be used together."""
    found = look_up(primitives, Primitive, BUILT_IN)
    if not 1 <= len(found) <= 100:
        raise ValueError(f"there must be from 1 to 100 primitives, not {len(found)}")
    if len({primitive.boolean for primitive in found}) > 1:
        names = ", ".join(primitive.name for primitive in found)
        raise ValueError(f"primitives must be all Boolean or all real, not {names}")
    return found
