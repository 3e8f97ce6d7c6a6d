"""The numbers in which a CPU's schedule and a GPU's differ.

A CPU wants small steps whose arrays stay in its cache, and a GPU few and wide ones. These numbers
set the compiled shapes, so a change to one may change the rounding of scores.
"""

import dataclasses
from typing import NamedTuple

from jaxevo.host.sizes import round_down, round_up

UNLIMITED = 2**62


class ChunkSizes(NamedTuple):
    """How many items a chunk may hold: least, least × factor, and so on. Each is compiled anew."""

    least: int
    factor: int = 2
    most: int = UNLIMITED
    most_bytes: int = UNLIMITED

    def fit(self, count: int, bytes_each: int) -> int:
        """The first size that holds `count` items, or else the largest that is allowed."""
        return min(round_up(count, self.least, self.factor), self.most, self.affordable(bytes_each))

    def affordable(self, bytes_each: int) -> int:
        """The largest power of two of items that `most_bytes` holds, or 1."""
        return round_down(self.most_bytes // bytes_each)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Widths:
    """One kind of device's numbers. Where the method itself differs, code asks `gpu_schedule`."""

    # Any work
    chunks_under_way: int  # at once; more would only wait for the device
    fewest_in_bucket: int  # a smaller bucket would not repay its dispatch, so it joins the next
    tiled: ChunkSizes  # of padded models, in `map_models`
    batch_tile: ChunkSizes  # of the models in a tile of a user's `Batch`

    # Networks
    table_rows: int  # that a tile of networks takes at a time
    most_unrolled: int  # weights of a padded network whose sums are written out, with no loop
    layered: ChunkSizes  # of networks, in matrix products
    layered_parts: int  # such a chunk is sized for one of this many parts of its bucket

    # Trees
    trees: ChunkSizes  # of results, on a CPU's tape or in a GPU's register machine
    lockstep: ChunkSizes  # of lanes
    lockstep_growth: int  # the factor between the lengths that lockstep is compiled for
    measured_together: int  # of lockstep's outputs
    tuned_together: int  # trees whose constants take gradient steps
    most_inputs_chosen: int  # with no more inputs, choosing one is faster than gathering it

    # Episodes
    burst: int  # steps between two checks for survivors, for which a GPU waits on the host
    free_state_bytes: int  # a step of this much state takes no longer than one episode's


CPU = Widths(
    chunks_under_way=UNLIMITED,
    fewest_in_bucket=256,
    tiled=ChunkSizes(least=4096, most=4096, most_bytes=2**21),
    batch_tile=ChunkSizes(least=16, most=256),
    table_rows=8,
    most_unrolled=0,
    layered=ChunkSizes(least=4, factor=4, most=32),
    layered_parts=2,
    trees=ChunkSizes(least=64, factor=4, most_bytes=2**23),
    lockstep=ChunkSizes(least=16, most=16, most_bytes=2**22),
    lockstep_growth=4,  # it stops at the last position in use, so padding is free
    # XLA runs a function whose loops have small bodies on the calling thread, where its arguments
    # are still in the cache. Any other has to wait for one of XLA's threads.
    measured_together=64,
    tuned_together=16,
    most_inputs_chosen=32,
    burst=1,
    free_state_bytes=0,
)

GPU = Widths(
    chunks_under_way=4,
    fewest_in_bucket=8192,
    tiled=ChunkSizes(least=1024, factor=8, most=2**16, most_bytes=2**28),
    batch_tile=ChunkSizes(least=64, most=64),
    table_rows=128,
    most_unrolled=256,
    layered=ChunkSizes(least=32, factor=8, most_bytes=2**28),
    layered_parts=1,
    trees=ChunkSizes(least=256, factor=8, most=2**14, most_bytes=2**25),
    lockstep=ChunkSizes(least=256, factor=8, most=2**14, most_bytes=2**29),
    lockstep_growth=2,  # it runs every position
    measured_together=UNLIMITED,
    tuned_together=1024,
    most_inputs_chosen=4,
    burst=32,
    free_state_bytes=2**20,
)


def widths_for(gpu_schedule: bool) -> Widths:
    return GPU if gpu_schedule else CPU
