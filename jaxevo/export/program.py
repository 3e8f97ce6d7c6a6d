"""The straight-line program: what a model computes, in no particular language.

A step refers to an earlier one by its position, which is called a source. So a printer is one loop
over the steps, however deep the model. Each value is a float64, unless it is said to be a truth.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from jaxevo.data.labels import Level


class Function(Protocol):
    """What printers know of a primitive or an activation."""

    @property
    def name(self) -> str:
        """Built-in functions of one name compute the same. A user's own may have any name."""

    @property
    def built_in(self) -> bool: ...

    @property
    def boolean(self) -> bool:
        """Whether it takes and gives truths."""

    @property
    def python(self) -> str:
        """An expression that needs only `math`, with {0}, {1}, ... for the arguments."""

    @property
    def binding(self) -> int:
        """How tightly that expression binds, on the scale in `printing`."""

    def apply(self, maths: Any, *arguments: Any) -> Any:
        """A built-in function computes with the module `maths`, such as `sympy`."""


# Nothing changes a step. They are not frozen, since that would double the cost of making one.


@dataclasses.dataclass(slots=True)
class Read:
    """The number in one of the user's columns."""

    column: int


@dataclasses.dataclass(slots=True)
class Indicator:
    """1 where a column holds this level, and 0 where it holds another. Any other is an error."""

    column: int
    position: int  # among the column's levels
    level: Level


@dataclasses.dataclass(slots=True)
class Recall:
    """What a slot of the memory held when the program began. An episode starts with zeros."""

    slot: int


@dataclasses.dataclass(slots=True)
class Constant:
    value: float


@dataclasses.dataclass(slots=True)
class Truth:
    """A constant truth."""

    value: bool


@dataclasses.dataclass(slots=True)
class IsNonzero:
    """A truth. The source is an input, which no other step reads."""

    source: int


@dataclasses.dataclass(slots=True)
class AsNumber:
    """1 or 0, from a truth."""

    source: int


@dataclasses.dataclass(slots=True)
class WeightedSum:
    """Σ weight × source, added from left to right, and then the bias if there is one.

    Each source is an input, a memory, a named value or another weighted sum.
    """

    sources: Sequence[int]
    weights: Sequence[float]
    bias: float | None


@dataclasses.dataclass(slots=True)
class Apply:
    """A function of its sources. Unless the result has a name, it is used only once."""

    function: Function
    sources: Sequence[int]


@dataclasses.dataclass(slots=True)
class Limit:
    """An output, held within an action's limits. Either may be infinite."""

    source: int
    low: float
    high: float


@dataclasses.dataclass(slots=True)
class Remember:
    """Writes a slot of the memory for the next run of the program. It has no value itself.

    Each slot is written once, and no later step needs what it held, so it may be overwritten.
    """

    slot: int
    source: int


@dataclasses.dataclass(slots=True)
class DiscreteAction:
    """The action is `first` plus the position of the largest output. The first of equals wins."""

    sources: Sequence[int]
    first: int
    dtype: str | None  # of the environment's actions, where that is known


@dataclasses.dataclass(slots=True)
class ContinuousAction:
    """The action is the vector of the outputs."""

    sources: Sequence[int]
    dtype: str | None


@dataclasses.dataclass(slots=True)
class LogOdds:
    """Each output is the log-odds of its class against the rest.

    A single output is that of the second of two classes against the first.
    """

    sources: Sequence[int]
    classes: tuple[Any, ...]


InputStep = Read | Indicator
Verdict = DiscreteAction | ContinuousAction | LogOdds
Step = (
    InputStep
    | Recall
    | Constant
    | Truth
    | IsNonzero
    | AsNumber
    | WeightedSum
    | Apply
    | Limit
    | Remember
)


@dataclasses.dataclass(frozen=True)
class Program:
    """Maps the user's columns and a memory to outputs and the next memory.

    The names of columns, levels and classes are the user's text, which a printer must escape.
    """

    columns: Sequence[str]  # every one that a caller passes, whether it is read or not
    has_column_names: bool  # if not, they are x0, x1, ...
    levels: Sequence[tuple[Level, ...]]  # each column's categories; () for numbers
    memory: int | None  # the number of slots; None unless the model is recurrent
    steps: Sequence[Step]  # each input that is used is read once, at the start
    outputs: Sequence[int]
    verdicts: Sequence[Verdict]  # last steps, which make an action or a class of the outputs
    names: Mapping[int, str]  # of the steps that people know by a name, such as a network's h0


def input_steps(levels: Sequence[tuple[Level, ...]]) -> list[InputStep]:
    """The step that reads each numeric input, given the levels of each column."""
    steps: list[InputStep] = []
    for column, own in enumerate(levels):
        if own:
            steps += [Indicator(column, position, level) for position, level in enumerate(own)]
        else:
            steps.append(Read(column))
    return steps
