"""The settings of `SumOfBlocks`, which its searches read."""

import dataclasses
from typing import Annotated

from jaxevo.algorithms.sums.codes import NAMES
from jaxevo.algorithms.sums.proposals import LONGEST_BLOCK
from jaxevo.settings import Between, Count, Settings, Share, Size
from jaxevo.trees.expression.primitives import resolve

NODES_FOR_AN_OUTPUT = 5  # the least: a constant plus one weighted input
LARGEST_SUM = 2000


@dataclasses.dataclass(frozen=True, kw_only=True)
class SumSettings(Settings):
    """A block is a candidate for a term of the sum.

    Args:
        population: the blocks that are tried in each generation.
        primitives: the names of those that blocks may use; any of the default ones.
        max_size: the most nodes in the formula, which the outputs share equally.
        block_size: the most nodes in a new block. One that earns its place may grow further.
        penalty: what each node must gain, in -2 log-likelihood.
        patience: the generations of little gain that end a climb.
        restart_rate: the chance that a climb starts from nothing, rather than from the best sum.
        drop_rate: the share of the best sum's terms that a climb from that sum goes without.
        max_rows: a longer table is searched on a sample of this many. Weights are fitted on all.
    """

    population: Annotated[int, Between(2, 65_536)] = 256
    primitives: tuple[str, ...] = NAMES
    max_size: Annotated[int, Between(NODES_FOR_AN_OUTPUT, LARGEST_SUM)] = 100
    block_size: Annotated[int, Between(1, LONGEST_BLOCK)] = 15
    penalty: Size = 2.5
    patience: Count = 6
    restart_rate: Share = 0.25
    drop_rate: Share = 0.3
    max_rows: Annotated[int, Between(32)] = 8192

    def __post_init__(self) -> None:
        super().__post_init__()
        names = tuple(primitive.name for primitive in resolve(self.primitives))
        for name in names:
            if name not in NAMES:
                raise ValueError(f"SumOfBlocks can use only {', '.join(NAMES)}; for {name} use GP")
        object.__setattr__(self, "primitives", names)
