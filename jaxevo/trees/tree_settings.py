"""The settings that GP and Learning GP share."""

import dataclasses
from typing import Annotated, Any

import numpy as np

from jaxevo.settings import Between, PopulationSize, Settings, check
from jaxevo.task import Task
from jaxevo.trees.forest import MAX_INPUTS, MAX_SIZE, Forest
from jaxevo.trees.growth import MAX_DEPTH, ramped_trees
from jaxevo.trees.language import Language
from jaxevo.trees.primitives import BOOLEAN_DEFAULTS, REAL_DEFAULTS, resolve

Depth = Annotated[int, Between(0, MAX_DEPTH)]
TreeSize = Annotated[int, Between(1, MAX_SIZE)]


@dataclasses.dataclass(frozen=True, kw_only=True)
class TreeSettings(Settings):
    """None leaves a choice to the kind of task."""

    population: PopulationSize
    primitives: Any = None  # names and `Primitive`s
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

    def first_trees(self, rng: np.random.Generator, language: Language, outputs: int) -> Forest:
        return ramped_trees(
            rng, self.population * outputs, language.grammar, self.min_depth, self.max_depth
        )

    def language(self, task: Task, default_size: int) -> Language:
        check("inputs", task.inputs, Annotated[int, Between(1, MAX_INPUTS)])
        boolean = task.kind == "boolean"
        defaults = BOOLEAN_DEFAULTS if boolean else REAL_DEFAULTS
        primitives = self.primitives or resolve(defaults)
        if primitives[0].boolean != boolean:
            raise ValueError(
                f"this problem needs {'Boolean' if boolean else 'real'} primitives, such as"
                f" {', '.join(defaults)}, not {', '.join(p.name for p in primitives)}"
            )
        return Language(primitives, task.inputs, self.max_size or default_size)
