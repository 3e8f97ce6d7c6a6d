"""Learning GP's settings: the paper's, and those that we add."""

import dataclasses
from typing import Annotated, Any, Self

from jaxevo.algorithms.tree_settings import TreeSettings
from jaxevo.settings import Between, Count, PopulationSize, Share


@dataclasses.dataclass(frozen=True, kw_only=True)
class LearningGPSettings(TreeSettings):
    """A learner's building block is its best subtree.

    Args:
        batch: the pairs that MGG scores at once; by default, half the population.
        learners: their share of the first population. With 0 this is standard GP under MGG.
        mutation_rate: the chance that a child mutates after crossover.
        cost_variance: σ² in the cost of learning, which multiplies a learner's error by
            exp(block size² / σ²). None turns the cost off.
        cost_patience: σ² doubles after this many generations without a lower error; None for never.
        protection: the chance that a child's variation spares building blocks. By default it is
            0.25 on truth tables, and 0 on real values.
        root_blocks: whether a learner's block may be its whole tree.
        join_blocks: whether a tree with no free node is joined to the donor's part under a random
            primitive, rather than replaced by it.
        keep_introns: whether a learner keeps its nodes outside the block.
        reject_duplicates: whether a child is rejected if some member already has its outputs.
        library_size: on truth tables, the entries in a library of the shortest tree for each set
            of outputs. It shortens blocks and supplies mutations. 0 turns it off.
        entry_draws: a mutation grafts the shortest of this many random entries of the library.
    """

    # The paper's
    population: PopulationSize = 256
    batch: Count | None = None
    learners: Share = 1.0
    mutation_rate: Share = 1.0
    cost_variance: Annotated[float, Between(1e-6)] | None = 2000.0
    cost_patience: Count | None = 8  # which it only proposes

    # Our additions, all of which `paper()` undoes
    protection: Share | None = None
    root_blocks: bool = True
    join_blocks: bool = True
    keep_introns: bool = False
    reject_duplicates: bool = True
    library_size: Annotated[int, Between(0, 2**28)] = 500_000
    entry_draws: Annotated[int, Between(1, 100)] = 16

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """The published method, as far as its text and its results pin it down.

        `changes` are any settings.
        """
        published: dict[str, Any] = {
            "population": 4000,
            "batch": 250,
            "max_size": 2048,
            "mutation_rate": 0.1,
            "learners": 0.5,
            "root_blocks": False,
            "protection": 1.0,
            "join_blocks": False,
            "keep_introns": True,
            "cost_variance": 50_000.0,
            "cost_patience": None,
            "reject_duplicates": False,
            "library_size": 0,
        }
        return cls(**published | changes)
