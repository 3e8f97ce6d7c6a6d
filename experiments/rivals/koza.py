"""Standard GP with Koza's settings, as ECJ has them: the baseline that the tree rivals extend.

From there: 90% crossover and no mutation, 90% of cuts at inner nodes, first depths of 2 to 6, and
tournaments of 7. Ours: a limit in nodes rather than in depth, and one elite.
"""

import dataclasses

from jaxevo import GP, parts


@dataclasses.dataclass(frozen=True, kw_only=True)
class Koza(GP):
    population: parts.Count = 4000
    constants: bool = False
    parsimony: parts.Share = 0.0
    crossover_rate: parts.Share = 0.9
    inner_bias: parts.Share = 0.8  # the other cuts are uniform, and half of those are inner too
    subtree_rate: parts.Share = 0.0
    point_rate: parts.Share = 0.0
    hoist_rate: parts.Share = 0.0
