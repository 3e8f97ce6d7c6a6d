"""An estimate of the least time that this machine's CPU could take over an individual."""

import dataclasses
import timeit

import numpy as np

from jaxevo.host import threads

BYTES_A_PART = 10  # a node takes 8, and a gene 12


@dataclasses.dataclass(frozen=True)
class Hardware:
    operations: float  # float32 multiply-adds a second, in a matrix product on all cores
    bandwidth: float  # bytes copied a second, beyond the caches

    @classmethod
    def measured(cls) -> "Hardware":
        square, (source, target) = np.ones((2048, 2048), np.float32), np.ones((2, 64, 2**19))

        def copy() -> None:
            threads.in_threads(lambda n: np.copyto(target[n], source[n]), range(len(source)))

        product, copying = (
            min(timeit.repeat(work, number=1, repeat=5)) for work in (lambda: square @ square, copy)
        )
        return cls(len(square) ** 3 / product, source.nbytes / copying)

    def least_seconds(self, size: float, calls: float, physics: int) -> float:
        """One copy of the genome, then one operation for each node or link on each row or step."""
        return size * BYTES_A_PART / self.bandwidth + (size + physics) * calls / self.operations
