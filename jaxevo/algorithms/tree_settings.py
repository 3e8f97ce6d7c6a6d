"""The settings that GP and Learning GP share, and the first population that they lead to."""

import dataclasses
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from jaxevo.core.model import Model
from jaxevo.core.task import Task
from jaxevo.host.streams import generator
from jaxevo.settings import Between, PopulationSize, Settings, check
from jaxevo.trees import formulas
from jaxevo.trees.expression.primitives import (
    BOOLEAN_DEFAULTS,
    REAL_DEFAULTS,
    TOTAL_DEFAULTS,
    Primitive,
    resolve,
)
from jaxevo.trees.expression.symbols import Symbols
from jaxevo.trees.genome.encoding import encode
from jaxevo.trees.genome.forest import MAX_INPUTS, MAX_SIZE, Forest, forest_of
from jaxevo.trees.genome.growth import Depth, ramped_trees
from jaxevo.trees.genome.language import Language

TreeSize = Annotated[int, Between(1, MAX_SIZE)]

REAL_MAX_SIZE = 64


@dataclasses.dataclass(frozen=True, kw_only=True)
class TreeSettings(Settings):
    """None leaves a choice to the kind of task."""

    population: PopulationSize
    primitives: Any = None  # names and `Primitive`s
    constants: bool = True
    max_size: TreeSize | None = None
    min_depth: Depth = 2  # of the first trees
    max_depth: Depth = 6
    mutation_depth: Depth = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.primitives is not None:
            object.__setattr__(self, "primitives", resolve(self.primitives))
        if self.min_depth > self.max_depth:
            raise ValueError(f"min_depth must be at most max_depth, which is {self.max_depth}")

    def bytes_each(self, task: Task) -> int:
        return 200 + 24 * min(self.max_size or REAL_MAX_SIZE, REAL_MAX_SIZE) * task.outputs

    def first_trees(
        self, task: Task, seed: int, champions: Sequence[Model], boolean_max_size: int
    ) -> tuple[Forest, Language]:
        """The champions' trees, then random ones."""
        parts = [part for model in champions for part in formulas.for_search(model, task)]
        language = self._language(task, parts, boolean_max_size)
        rng, count = generator(seed, 0), self.population * task.outputs
        forest = ramped_trees(rng, count, language.grammar, self.min_depth, self.max_depth)
        if parts:
            own = forest_of([encode(part, language) for part in parts])
            forest.roots[: len(parts)] = len(forest.nodes) + own.roots
            forest = Forest(np.concatenate([forest.nodes, own.nodes]), forest.roots)
        return forest, language

    def _language(self, task: Task, parts: list[Symbols], boolean_max_size: int) -> Language:
        """What is left to the task is widened to hold the parts."""
        check("inputs", task.inputs, Annotated[int, Between(1, MAX_INPUTS)])
        boolean = task.kind == "boolean"
        defaults = (
            BOOLEAN_DEFAULTS if boolean else TOTAL_DEFAULTS if task.table is None else REAL_DEFAULTS
        )
        used = [symbol for part in parts for symbol in part if isinstance(symbol, Primitive)]
        primitives = self.primitives or resolve([*defaults, *used])
        if primitives[0].boolean != boolean:
            raise ValueError(
                f"this problem needs {'Boolean' if boolean else 'real'} primitives, such as"
                f" {', '.join(defaults)}, not {', '.join(p.name for p in primitives)}"
            )
        if missing := [primitive.name for primitive in used if primitive not in primitives]:
            raise ValueError(f"an initial tree needs {missing[0]}, so add it to primitives")
        longest = max(map(len, parts), default=0)
        max_size = self.max_size or max(boolean_max_size if boolean else REAL_MAX_SIZE, longest)
        check("max_size", max_size, TreeSize)
        if longest > min(max_size, MAX_SIZE):
            raise ValueError(f"an initial tree needs a max_size of {longest:,}")
        return Language(primitives, task.inputs, max_size, self.constants)
