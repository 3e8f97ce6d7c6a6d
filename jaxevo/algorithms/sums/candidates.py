"""A batch of blocks, which are scored by what they would do for a sum."""

import dataclasses

import numpy as np

from jaxevo.algorithms.sums.fitting import Sum
from jaxevo.algorithms.sums.goals import Goal
from jaxevo.algorithms.sums.moves import Moves
from jaxevo.core.scores import Scores
from jaxevo.device.backend import Backend
from jaxevo.tables.real import RealTable
from jaxevo.tables.table import Table
from jaxevo.trees.evaluation.schedules import measure_trees
from jaxevo.trees.population import Trees


@dataclasses.dataclass(frozen=True)
class BlockScores(Scores):
    """A block's fitness is the share of the sum's squared residual that adding it would remove."""

    ratios: np.ndarray  # [blocks, 1 + terms], of the squared residual after each move to before


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Blocks(Trees):
    """Candidates for a term of the sum `total`."""

    total: Sum
    rows: Goal  # any goal on the same rows, whose inputs are then sent to the device only once
    bred_for: RealTable

    def score_table(self, table: Table, backend: Backend) -> BlockScores:
        if table is not self.bred_for:
            raise ValueError("these blocks were bred for another table")
        on_device = self.rows.on_device, self.total.geometry
        (ratios,) = measure_trees(self.forest, self.language, Moves(), on_device, backend)
        removed = np.fmax(1 - ratios[:, 0], 0)  # nothing, for a block that cannot be used
        return BlockScores(removed, solved=np.zeros(len(self), bool), ratios=ratios)
