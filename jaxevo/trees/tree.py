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
from jaxevo.export import printing
from jaxevo.export import python as export
from jaxevo.schema import saved_as
from jaxevo.settings import Between, Finite, check
from jaxevo.trees.expression.primitives import BUILT_IN, Primitive
from jaxevo.trees.expression.symbols import Input, Symbol, Symbols, fold


@saved_as("tree", "inputs", "symbols", "boolean", "labels")
@dataclasses.dataclass(frozen=True, repr=False)
class Tree(Model):
    """An expression in prefix order for each output. A Boolean one reads all but 0 as true."""

    kind: ClassVar[str] = "tree"
    inputs: int
    symbols: Symbols
    boolean: bool = False
    labels: Labels = Labels()  # noqa: RUF009

    @functools.cached_property
    def outputs(self) -> int:  # type: ignore[override]
        return self.size - sum(s.arity for s in self.symbols if isinstance(s, Primitive))

    @property
    def size(self) -> int:
        """Operators, variables and constants."""
        return len(self.symbols)

    def used_inputs(self) -> set[int]:
        return {symbol.column for symbol in self.symbols if isinstance(symbol, Input)}

    def factors(self) -> list[float]:
        return [symbol for symbol in self.symbols if isinstance(symbol, float)]

    def compute(
        self, columns: list[Any], watch: Callable[[Any], None] = lambda _: None
    ) -> list[Any]:
        """`watch` is shown each subtree's value, from the last symbol to the first."""
        xp, dtype = columns[0].__array_namespace__(), columns[0].dtype

        def seen(value: Any) -> Any:
            watch(value)
            return value

        def apply(primitive: Primitive, arguments: list[Any]) -> Any:
            value = primitive.apply(xp, *arguments)
            if self.boolean or (xp is np and np.isfinite(value).all()):
                return seen(value)
            return seen(value + 0 * value)  # infinite is undefined

        with np.errstate(all="ignore"):
            results = fold(
                self.symbols,
                lambda column: seen(columns[column] != 0 if self.boolean else columns[column]),
                lambda value: seen(xp.asarray(value, bool if self.boolean else dtype)),
                apply,
            )
        return [xp.asarray(result, dtype) for result in results]

    def to_python(self) -> str:
        names, writer = export.variables(self.inputs, self.labels), printing.PythonWriter()
        constant = printing.truth if self.boolean else printing.number
        phrases = fold(self.symbols, lambda c: printing.atom(names[c]), constant, writer.apply)
        results = [phrase.text for phrase in phrases]
        used = self.used_inputs()
        if self.boolean:
            writer.statements[:0] = [f"{names[n]} = {names[n]} != 0" for n in sorted(used)]
            results = [f"int({result})" for result in results]
        return export.python_module(self.inputs, self.labels, used, writer.statements, results)

    @printing.within_sympys_depth()
    def to_sympy(self) -> Any:
        """A SymPy expression in the user's column names, or a tuple of one for each output.

        A primitive of the user's own appears as an undefined function. A category is a symbol
        that stands for 1 or 0, with a name such as (site == 'north').
        """
        import sympy

        def constant(value: float) -> Any:
            if self.boolean:
                return sympy.true if value else sympy.false
            return (
                sympy.Integer(int(value))
                if value.is_integer() and abs(value) < 1e6
                else sympy.Float(repr(value), 17)
            )

        def apply(primitive: Primitive, arguments: list[Any]) -> Any:
            if primitive.name in BUILT_IN:
                return primitive.apply(sympy, *arguments)
            return sympy.Function(primitive.name)(*arguments)

        names = self.input_names
        results = fold(self.symbols, lambda c: sympy.Symbol(names[c]), constant, apply)
        return results[0] if self.outputs == 1 else sympy.Tuple(*results)

    @printing.within_sympys_depth()
    def to_latex(self) -> str:
        """The SymPy form as LaTeX, in which the user's column names are text."""
        import sympy

        names, columns = {}, self.columns
        sources = self.labels.sources(self.inputs)
        for name, (column, level) in zip(self.input_names, sources, strict=True):
            text = printing.latex_text(columns[column])
            if level is not None:  # Iverson's bracket
                text = f"\\left[{text} = {printing.latex_text(str(level))}\\right]"
            if level is not None or self.labels.inputs:
                names[sympy.Symbol(name)] = text
        short = {n: sympy.Float(repr(float(n)), "") for n in self.to_sympy().atoms(sympy.Float)}
        return sympy.latex(self.to_sympy().xreplace(short), symbol_names=names)

    def __str__(self) -> str:
        names = export.input_names(self.inputs, self.labels, quote=True)
        if self.boolean:
            return "\n".join(
                fold(
                    self.symbols,
                    lambda column: names[column],
                    lambda value: str(int(value)),
                    lambda primitive, arguments: f"{primitive.name}({', '.join(arguments)})",
                )
            )
        phrases = fold(
            self.symbols, lambda c: printing.atom(names[c]), printing.number, printing.display
        )
        return "\n".join(phrase.text for phrase in phrases)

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
        inputs, boolean = record["inputs"], record["boolean"]
        check("inputs", inputs, Width)
        check("boolean", boolean, bool)
        named = name_reader(own, Primitive, BUILT_IN)

        def read(plain: Any) -> Symbol:
            if isinstance(plain, dict):
                check("an input", plain["input"], Annotated[int, Between(0, inputs - 1)])
                return Input(plain["input"])
            if not isinstance(plain, str):
                check("a constant", plain, Finite)
                return float(plain)
            if named(plain).boolean != boolean:
                raise ValueError(f"{plain} cannot be in a {'Boolean' if boolean else 'real'} tree")
            return named(plain)

        symbols = tuple(map(read, record["symbols"]))
        arities = [symbol.arity if isinstance(symbol, Primitive) else 0 for symbol in symbols]
        stack_heights = np.cumsum(1 - np.array(arities[::-1], int))
        if not symbols or stack_heights.min() < 1 or stack_heights[-1] != record["outputs"]:
            raise ValueError("its symbols do not form a whole tree for each output")
        return cls(inputs, symbols, boolean)
