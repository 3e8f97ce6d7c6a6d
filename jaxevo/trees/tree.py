"""One tree, as users keep it. Nothing here recurses, so a tree may have any depth."""

import dataclasses
import functools
from collections.abc import Callable, Iterable
from typing import Annotated, Any, ClassVar

import numpy as np

from jaxevo.core.functions import name_reader
from jaxevo.core.model import Model
from jaxevo.core.task import Width
from jaxevo.data.labels import Labels
from jaxevo.export import symbolic
from jaxevo.export.lowering import Lowering
from jaxevo.export.program import Apply, AsNumber, Constant, IsNonzero, Program, Truth
from jaxevo.schema import saved_as
from jaxevo.settings import Between, Finite, check
from jaxevo.trees.expression.primitives import BUILT_IN, Primitive
from jaxevo.trees.expression.symbols import Input, Symbol, Symbols, arity, fold


@saved_as("tree", "inputs", "symbols", "boolean", "labels")
@dataclasses.dataclass(frozen=True, repr=False)
class Tree(Model):
    """An evolved formula. Call it on rows of inputs, print it, export it or save it.

    A run gives one as `result.best`, and `jaxevo.load` reads one from a file.

    Args:
        inputs: the number of numeric inputs. A column of categories gives one for each level.
        symbols: primitives, inputs and constants: an expression in prefix order for each output.
        boolean: whether it computes with truths. It then reads all but 0 as true, and gives 1 or 0.
        labels: what the inputs and outputs mean: columns, categories, classes and actions.
    """

    kind: ClassVar[str] = "tree"
    inputs: int
    symbols: Symbols
    boolean: bool = False
    labels: Labels = Labels()  # noqa: RUF009

    @functools.cached_property
    def outputs(self) -> int:  # type: ignore[override]
        """The number of expressions. Each symbol is the root of one, or else an argument."""
        return self.size - sum(s.arity for s in self.symbols if isinstance(s, Primitive))

    @property
    def size(self) -> int:
        """The number of operators, variables and constants."""
        return len(self.symbols)

    def used_inputs(self) -> set[int]:
        return {symbol.column for symbol in self.symbols if isinstance(symbol, Input)}

    def factors(self) -> list[float]:
        return [symbol for symbol in self.symbols if isinstance(symbol, float)]

    def compute(
        self, columns: list[Any], watch: Callable[[Any], None] = lambda _: None
    ) -> list[Any]:
        """The bare arithmetic of a call, which gives an array for each output.

        Args:
            columns: an array for each input. All are NumPy's, or all are JAX's.
            watch: is shown each subtree's value, from the last symbol to the first.
        """
        xp = columns[0].__array_namespace__()
        dtype = columns[0].dtype

        def seen(value: Any) -> Any:
            watch(value)
            return value

        def variable(column: int) -> Any:
            return seen(columns[column] != 0 if self.boolean else columns[column])

        def constant(value: float) -> Any:
            return seen(xp.asarray(value, bool if self.boolean else dtype))

        def apply(primitive: Primitive, arguments: list[Any]) -> Any:
            value = primitive.apply(xp, *arguments)
            if self.boolean or (xp is np and np.isfinite(value).all()):
                return seen(value)
            return seen(value + 0 * value)  # turns infinity into NaN, since both are undefined

        with np.errstate(all="ignore"):
            results = fold(self.symbols, variable, constant, apply)
        return [xp.asarray(result, dtype) for result in results]

    def to_program(self) -> Program:
        program = Lowering(self.inputs, self.labels)
        inputs = program.read(self.used_inputs())
        if self.boolean:
            inputs = {index: program.add(IsNonzero(step)) for index, step in inputs.items()}

        def constant(value: float) -> int:
            return program.add(Truth(bool(value)) if self.boolean else Constant(value))

        def apply(primitive: Primitive, sources: list[int]) -> int:
            return program.add(Apply(primitive, sources))

        outputs = fold(self.symbols, inputs.__getitem__, constant, apply)
        if self.boolean:
            outputs = [program.add(AsNumber(output)) for output in outputs]
        return program.finish(outputs)

    def to_sympy(self) -> Any:
        """A SymPy expression in the user's column names, or a tuple of one for each output.

        A primitive of the user's own appears as an undefined function. A category is a symbol
        that stands for 1 or 0, with a name such as (site == 'north').
        Raises ValueError if the tree is too deep for SymPy.
        """
        return symbolic.to_sympy(self.to_program())

    def to_latex(self) -> str:
        """The SymPy form as LaTeX, in which the user's column names are text."""
        return symbolic.to_latex(self.to_program())

    def __repr__(self) -> str:
        return f"Tree(inputs={self.inputs}, outputs={self.outputs}, size={self.size})"

    def to_record(self) -> dict[str, Any]:
        def plain(symbol: Symbol) -> Any:
            if isinstance(symbol, Primitive):
                return symbol.name
            return {"input": symbol.column} if isinstance(symbol, Input) else symbol

        symbols = [plain(symbol) for symbol in self.symbols]
        return {"boolean": self.boolean, "symbols": symbols}

    @classmethod
    def from_record(cls, record: dict[str, Any], own: Iterable[Primitive]) -> "Tree":
        """The reverse of `to_record`, as `jaxevo.load` uses it. The labels are not read.

        Args:
            record: a saved file's contents, every part of which is checked.
            own: the user's own primitives, which it may name.
        """
        inputs = record["inputs"]
        boolean = record["boolean"]
        check("inputs", inputs, Width)
        check("boolean", boolean, bool)
        primitive_named = name_reader(own, Primitive, BUILT_IN)

        def read(plain: Any) -> Symbol:
            if isinstance(plain, dict):
                check("an input", plain["input"], Annotated[int, Between(0, inputs - 1)])
                return Input(plain["input"])
            if not isinstance(plain, str):
                check("a constant", plain, Finite)
                return float(plain)
            primitive = primitive_named(plain)
            if primitive.boolean != boolean:
                raise ValueError(f"{plain} cannot be in a {'Boolean' if boolean else 'real'} tree")
            return primitive

        symbols = tuple(map(read, record["symbols"]))
        # In `fold`, each symbol takes its arguments from a stack, and leaves one value there.
        stack_heights = np.cumsum([1 - arity(symbol) for symbol in reversed(symbols)])
        if not symbols or stack_heights.min() < 1 or stack_heights[-1] != record["outputs"]:
            raise ValueError("its symbols do not form a whole tree for each output")
        return cls(inputs, symbols, boolean)
