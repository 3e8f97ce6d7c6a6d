"""What one run's trees are made of."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from jaxevo.schema import saved_as
from jaxevo.trees.expression.primitives import Primitive


class Grammar(NamedTuple):
    """A language as kernels read it."""

    arities: np.ndarray  # [primitives] int64
    inputs: int
    boolean: bool
    max_size: int
    constants: bool


@saved_as("language", "primitives", "inputs", "max_size", "constants")
@dataclasses.dataclass(frozen=True)
class Language:
    """The nodes that a tree may have, and how many. A primitive's code is its index here."""

    primitives: tuple[Primitive, ...]
    inputs: int
    max_size: int
    constants: bool = True  # whether new leaves may be constants

    @property
    def boolean(self) -> bool:
        return self.primitives[0].boolean

    @functools.cached_property
    def codes(self) -> dict[str, int]:
        return {primitive.name: code for code, primitive in enumerate(self.primitives)}

    @functools.cached_property
    def arity(self) -> int:
        """The most arguments that any primitive takes."""
        return max(primitive.arity for primitive in self.primitives)

    @functools.cached_property
    def grammar(self) -> Grammar:
        return Grammar(  # one set of types, so that each kernel compiles once
            arities=np.array([primitive.arity for primitive in self.primitives], np.int64),
            inputs=int(self.inputs),
            boolean=self.boolean,
            max_size=int(self.max_size),
            constants=bool(self.constants),
        )
