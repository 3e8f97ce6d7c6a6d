"""The one table of primitives: each one's name, arity, computation, printed form, interval rule."""

import dataclasses
import math
from collections.abc import Callable, Iterable
from typing import Annotated, ClassVar

import numpy as np

from jaxevo.core.functions import NamedFunction, look_up
from jaxevo.export.printing import ATOM, LOOSE, POWER, PRODUCT, SUM
from jaxevo.host.kernels import helper
from jaxevo.settings import Between
from jaxevo.trees.expression.intervals import UNBOUNDED, Interval, Rule

MAX_ARITY = 4
MAX_PRIMITIVES = 100

# Past these limits, an interval rule gives up.
LEAST_EXPONENT = -500
GREATEST_EXPONENT = 30
WIDEST_ANGLE = 30.0  # the radians that a sine may sweep; a faster one only fits noise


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
        """How tightly its printed form binds, which decides where brackets go."""
        return LOOSE

    @property
    def interval(self) -> Rule | None:
        """The rule that bounds its value, if it has one."""
        return None


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class _BuiltIn(Primitive):
    """Its function takes the module first, so that one definition serves JAX, NumPy and SymPy."""

    built_in: ClassVar[bool] = True
    binding: int = dataclasses.field(default=ATOM, repr=False)
    interval: Rule | None = dataclasses.field(default=None, repr=False)

    # There is one of each. A language keys compiled code, and so is hashed in every generation.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"Primitive(name={self.name!r}, arity={self.arity})"

    def __reduce__(self) -> tuple:
        return _built_in, (self.name,)


def _gate(name: str, arity: int, function: Callable, python: str) -> Primitive:
    return _BuiltIn(name, arity, function, python, boolean=True, binding=LOOSE)


@helper
def _add(a: Interval, b: Interval) -> Interval:
    return Interval(a.low + b.low, a.high + b.high)


@helper
def _sub(a: Interval, b: Interval) -> Interval:
    return Interval(a.low - b.high, a.high - b.low)


@helper
def _mul(a: Interval, b: Interval) -> Interval:
    corners = a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high
    return Interval(min(corners), max(corners))


@helper
def _div(a: Interval, b: Interval) -> Interval:
    if b.low <= 0 <= b.high:
        return UNBOUNDED
    return _mul(a, Interval(1 / b.high, 1 / b.low))


@helper
def _abs(a: Interval) -> Interval:
    return Interval(max(0.0, max(a.low, -a.high)), max(-a.low, a.high))


@helper
def _square(a: Interval) -> Interval:
    size = _abs(a)
    return Interval(size.low * size.low, size.high * size.high)


@helper
def _sqrt(a: Interval) -> Interval:
    return Interval(math.sqrt(a.low), math.sqrt(a.high)) if a.low >= 0 else UNBOUNDED


@helper
def _exp(a: Interval) -> Interval:
    is_moderate = a.low >= LEAST_EXPONENT and a.high <= GREATEST_EXPONENT
    return Interval(math.exp(a.low), math.exp(a.high)) if is_moderate else UNBOUNDED


@helper
def _log(a: Interval) -> Interval:
    return Interval(math.log(a.low), math.log(a.high)) if a.low > 0 else UNBOUNDED


@helper
def _sin(a: Interval) -> Interval:
    return _wave(a, lag=0.5)


@helper
def _cos(a: Interval) -> Interval:
    return _wave(a, lag=0.0)


@helper
def _wave(a: Interval, lag: float) -> Interval:
    """In half turns, less the `lag`, the crests are at even numbers and the troughs at odd ones."""
    if not a.high - a.low <= WIDEST_ANGLE:
        return UNBOUNDED
    start = a.low / math.pi - lag
    stop = a.high / math.pi - lag
    ends = math.cos(math.pi * start), math.cos(math.pi * stop)
    has_trough = np.floor((stop - 1) / 2) >= (start - 1) / 2
    has_crest = np.floor(stop / 2) >= start / 2
    return Interval(-1.0 if has_trough else min(ends), 1.0 if has_crest else max(ends))


@helper
def _tanh(a: Interval) -> Interval:
    return Interval(math.tanh(a.low), math.tanh(a.high))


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
        _BuiltIn("add", 2, lambda _, a, b: a + b, "{0} + {1}", binding=SUM, interval=_add),
        _BuiltIn("sub", 2, lambda _, a, b: a - b, "{0} - {1}", binding=SUM, interval=_sub),
        _BuiltIn("mul", 2, lambda _, a, b: a * b, "{0} * {1}", binding=PRODUCT, interval=_mul),
        _BuiltIn("div", 2, lambda _, a, b: a / b, "{0} / {1}", binding=PRODUCT, interval=_div),
        _BuiltIn("square", 1, lambda _, a: a * a, "{0}**2", binding=POWER, interval=_square),
        _BuiltIn("sqrt", 1, lambda m, a: m.sqrt(a), "math.sqrt({0})", interval=_sqrt),
        _BuiltIn("exp", 1, lambda m, a: m.exp(a), "math.exp({0})", interval=_exp),
        _BuiltIn("log", 1, lambda m, a: m.log(a), "math.log({0})", interval=_log),
        _BuiltIn("sin", 1, lambda m, a: m.sin(a), "math.sin({0})", interval=_sin),
        _BuiltIn("cos", 1, lambda m, a: m.cos(a), "math.cos({0})", interval=_cos),
        _BuiltIn("tanh", 1, lambda m, a: m.tanh(a), "math.tanh({0})", interval=_tanh),
        _BuiltIn("abs", 1, lambda _, a: abs(a), "abs({0})", interval=_abs),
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
    if not 1 <= len(found) <= MAX_PRIMITIVES:
        raise ValueError(f"there must be from 1 to {MAX_PRIMITIVES} primitives, not {len(found)}")
    if len({primitive.boolean for primitive in found}) > 1:
        names = ", ".join(primitive.name for primitive in found)
        raise ValueError(f"primitives must be all Boolean or all real, not {names}")
    return found
