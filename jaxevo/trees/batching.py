"""What lets trees that were scored on a table be called as one `Batch`."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax

from jaxevo.trees.evaluation.registers.interpreter import PaddedTrees
from jaxevo.trees.expression.primitives import BUILT_IN, Primitive
from jaxevo.trees.expression.symbols import expressions
from jaxevo.trees.genome.encoding import encode
from jaxevo.trees.genome.forest import MAX_SIZE, Forest, forest_of
from jaxevo.trees.genome.language import Language
from jaxevo.trees.tree import Tree

_SCALING = tuple(BUILT_IN[name] for name in ("add", "sub", "mul", "div", "square"))


def written_out(
    champions: Sequence[Tree], primitives: tuple[Primitive, ...] = ()
) -> tuple[Forest, Language]:
    """Real formulas as they stand, scaling and all.

    The language has `primitives` whether or not they are used, so that it seldom changes, and
    with it the compiled code.
    """
    parts = [part for champion in champions for part in expressions(champion.symbols)]
    symbols = (symbol for part in parts for symbol in part)
    by_name = {symbol.name: symbol for symbol in symbols if isinstance(symbol, Primitive)}
    used = [by_name[name] for name in sorted(by_name)]
    everything = dict.fromkeys([*primitives, *_SCALING, *used])  # each once, in this order
    language = Language(tuple(everything), champions[0].inputs, MAX_SIZE)
    return forest_of([encode(part, language) for part in parts]), language


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class OnNumbers:
    """Boolean trees that read all but 0 as true, and give 0 or 1, as their champions do."""

    trees: PaddedTrees

    @property
    def memory(self) -> int:
        return 0

    def step(self, memory: Any, x: jax.Array, gpu_schedule: bool = False) -> tuple[Any, jax.Array]:
        return memory, self.trees.step(memory, x != 0, gpu_schedule)[1].astype(x.dtype)
