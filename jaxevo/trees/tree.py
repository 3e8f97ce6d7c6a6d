"""One tree, as users keep it. Nothing here recurses, so a tree may have any depth."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Annotated, Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from jaxevo import export
from jaxevo.models import Model
from jaxevo.settings import Between, Finite, check
from jaxevo.task import Width
from jaxevo.trees import printing
from jaxevo.trees.primitives import BUILT_IN, Primitive, resolve

Value = TypeVar("Value")


class Input(NamedTuple):
    column: int


Symbol = Primitive | Input | float


@dataclasses.dataclass(frozen=True, repr=False)
class Tree(Model):
    """An expression in prefix order. A Boolean one reads any input other than 0 as true."""

    kind: ClassVar[str] = "tree"
    inputs: int
    symbols: tuple[Symbol, ...]
    boolean: bool = False

    @property
    def outputs(self) -> int:  # type: ignore[override]
        return 1

    @property
    def size(self) -> int:
        """Operators, variables and constants."""
        return len(self.symbols)

    def fold(
        self,
        variable: Callable[[int], Value],
        constant: Callable[[float], Value],
        apply: Callable[[Primitive, list[Value]], Value],
    ) -> list[Value]:
        """Computes from the leaves up, and returns the result of each output."""
        stack: list[Value] = []
        for symbol in reversed(self.symbols):
            if isinstance(symbol, Primitive):
                stack.append(apply(symbol, [stack.pop() for _ in range(symbol.arity)]))
            else:
                stack.append(
                    variable(symbol.column) if isinstance(symbol, Input) else constant(symbol)
                )
        return stack[::-1]

    def compute(self, columns: list[Any]) -> list[Any]:
        xp, dtype = columns[0].__array_namespace__(), columns[0].dtype
        results = self.fold(
            lambda column: columns[column] != 0,
            lambda value: np.bool_(value),
            lambda primitive, arguments: primitive.apply(xp, *arguments),
        )
        return [xp.asarray(result, dtype) for result in results]

    def to_python(self) -> str:
        names, writer = export.input_names(self.inputs), printing.PythonWriter()
        used = sorted({symbol.column for symbol in self.symbols if isinstance(symbol, Input)})
        writer.statements += [f"{names[column]} = {names[column]} != 0" for column in used]
        results = self.fold(
            lambda column: printing.atom(names[column]),
            lambda value: printing.atom(str(bool(value))),
            writer.apply,
        )
        return export.python_module(
            self.inputs, writer.statements, [f"int({result.text})" for result in results]
        )

    def __str__(self) -> str:
        return self.fold(
            lambda column: f"x{column}",
            lambda value: str(int(value)),
            lambda primitive, arguments: f"{primitive.name}({', '.join(arguments)})",
        )[0]

    def __repr__(self) -> str:
        return f"Tree(inputs={self.inputs}, size={self.size})"

    def to_record(self) -> dict[str, Any]:
        def plain(symbol: Symbol) -> Any:
            if isinstance(symbol, Primitive):
                return symbol.name
            return {"input": symbol.column} if isinstance(symbol, Input) else symbol

        symbols = [plain(symbol) for symbol in self.symbols]
        return {"inputs": self.inputs, "boolean": self.boolean, "symbols": symbols}

    @classmethod
    def from_record(cls, record: dict[str, Any], own: Iterable[Primitive]) -> "Tree":
        inputs, boolean = record["inputs"], record["boolean"]
        check("inputs", inputs, Width)
        check("boolean", boolean, bool)
        known = BUILT_IN | {p.name: p for given in own for p in resolve([given])}

        def read(plain: Any) -> Symbol:
            if isinstance(plain, dict):
                check("an input", plain["input"], Annotated[int, Between(0, inputs - 1)])
                return Input(plain["input"])
            if not isinstance(plain, str):
                check("a constant", plain, Finite)
                return float(plain)
            if plain not in known:
                raise LookupError(
                    f"uses the primitive {plain!r}; pass it as load(primitives=[...])"
                )
            if known[plain].boolean != boolean:
                raise ValueError(f"{plain} cannot be in a {'Boolean' if boolean else 'real'} tree")
            return known[plain]

        symbols = tuple(map(read, record["symbols"]))
        arities = [symbol.arity if isinstance(symbol, Primitive) else 0 for symbol in symbols]
        stack_heights = np.cumsum(1 - np.array(arities[::-1], int))
        if not symbols or stack_heights.min() < 1 or stack_heights[-1] != 1:
            raise ValueError("its symbols do not form a whole tree")
        return cls(inputs, symbols, boolean)
