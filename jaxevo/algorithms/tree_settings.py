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
from jaxevo.trees.genome.forest import MAX_INPUTS, MAX_SIZE, Forest, forest_of, join_forests, select
from jaxevo.trees.genome.growth import Depth, ramped_trees
from jaxevo.trees.genome.language import Language

TreeSize = Annotated[int, Between(1, MAX_SIZE)]

REAL_MAX_SIZE = 64
_BYTES_A_MODEL = 200  # on the host, for all that a generation needs beside its nodes
_BYTES_A_NODE = 24


@dataclasses.dataclass(frozen=True, kw_only=True)
class TreeSettings(Settings):
    """What all methods for trees have. None leaves a choice to the kind of task.

    Args:
        population: the models in a generation. Each has one tree for each output.
        primitives: names and `Primitive`s, all Boolean or all real; at most 100.
        constants: whether leaves may be constants.
        max_size: the most nodes in a tree. By default it is 64 for real values, and for truth
            tables 2,048 in `GP` and 16,384 in `LearningGP`.
        min_depth, max_depth: of the first trees, of which half are full and half are grown.
        mutation_depth: of a tree that is grown for a mutation.
    """

    population: PopulationSize
    primitives: Any = None
    constants: bool = True
    max_size: TreeSize | None = None
    min_depth: Depth = 2
    max_depth: Depth = 6
    mutation_depth: Depth = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.primitives is not None:
            object.__setattr__(self, "primitives", resolve(self.primitives))
        if self.min_depth > self.max_depth:
            raise ValueError(f"min_depth must be at most max_depth, which is {self.max_depth}")

    def bytes_each(self, task: Task) -> int:
        nodes = min(self.max_size or REAL_MAX_SIZE, REAL_MAX_SIZE) * task.outputs
        return _BYTES_A_MODEL + _BYTES_A_NODE * nodes

    def first_trees(
        self, task: Task, seed: int, champions: Sequence[Model], boolean_max_size: int
    ) -> tuple[Forest, Language]:
        """The champions' trees, then random ones."""
        parts = [part for model in champions for part in formulas.for_search(model, task)]
        language = self._language(task, parts, boolean_max_size)
        rng = generator(seed, 0)
        count = self.population * task.outputs
        forest = ramped_trees(rng, count, language.grammar, self.min_depth, self.max_depth)
        if parts:
            own = forest_of([encode(part, language) for part in parts])
            forest = join_forests([own, select(forest, np.s_[len(parts) :])])
        return forest, language

    def _language(self, task: Task, parts: list[Symbols], boolean_max_size: int) -> Language:
        """What is left to the task is widened to hold the parts."""
        check("inputs", task.inputs, Annotated[int, Between(1, MAX_INPUTS)])
        boolean = task.kind == "boolean"
        defaults = _default_primitives(task)
        used = [symbol for part in parts for symbol in part if isinstance(symbol, Primitive)]
        primitives = self.primitives or resolve([*defaults, *used])
        if primitives[0].boolean != boolean:
            raise ValueError(
                f"this problem needs {'Boolean' if boolean else 'real'} primitives, such as"
                f" {', '.join(defaults)}, not {', '.join(p.name for p in primitives)}"
            )
        missing = [primitive.name for primitive in used if primitive not in primitives]
        if missing:
            raise ValueError(f"an initial tree needs {missing[0]}, so add it to primitives")
        longest = max(map(len, parts), default=0)
        usual_size = boolean_max_size if boolean else REAL_MAX_SIZE
        max_size = self.max_size or max(usual_size, longest)
        check("max_size", max_size, TreeSize)
        if longest > min(max_size, MAX_SIZE):
            raise ValueError(f"an initial tree needs a max_size of {longest:,}")
        return Language(primitives, task.inputs, max_size, self.constants)


def _default_primitives(task: Task) -> tuple[str, ...]:
    if task.kind == "boolean":
        return BOOLEAN_DEFAULTS
    return TOTAL_DEFAULTS if task.table is None else REAL_DEFAULTS
