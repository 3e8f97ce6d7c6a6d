"""Runs networks on a table, by the pass that suits the work.

Many small networks go node by node, with a tile of them filling the vectors. A few, or large ones,
go layer by layer, with the table's rows filling the vectors. Gradient steps always do.
"""

from collections.abc import Callable

import jax
import numpy as np

from jaxevo.core.learning import Training
from jaxevo.device.backend import TILE, Backend
from jaxevo.device.dispatch import Call, run_jobs
from jaxevo.device.tiling import Paddable, buckets, in_runs, map_models
from jaxevo.host.sizes import round_up
from jaxevo.networks.evaluation import layered, packing
from jaxevo.networks.evaluation.forward import CaseErrors, PaddedNetworks, TableErrors
from jaxevo.networks.genome.genomes import Genomes
from jaxevo.tables.losses import Loss
from jaxevo.tables.real import BATCH, RealTable
from jaxevo.tables.table import Table

_FEWEST_LAYERED_SLOTS = 16  # a narrower matrix product is no faster


def errors(networks: Paddable, table: RealTable, backend: Backend) -> np.ndarray:
    """[P] each network's loss."""
    if len(networks) >= TILE // 2 and networks.slots().mean() < _FEWEST_LAYERED_SLOTS:
        return errors_in_tiles(networks, table, table.loss, backend)[0]
    found = np.empty(len(networks), np.float32)

    def call(members: np.ndarray, padded: PaddedNetworks, depth: int) -> Call:
        def collect(losses: np.ndarray) -> None:
            found[members] = losses[: len(members)]

        return Call(layered.Errors(table.loss, depth), (padded,), collect)

    batches = table.on(backend, table.network_batches)
    _in_layered_chunks(networks, call, (batches,), backend)
    return found


def errors_in_tiles(networks: Paddable, table: Table, loss: Loss, backend: Backend) -> np.ndarray:
    """[2, P] each network's loss, and how many rows it misses by half or more."""
    blocks = table.on(backend, table.for_networks, backend.widths.table_rows)

    def work_bytes(slots: int) -> int:
        if not backend.gpu_schedule:
            return 0  # the sums of so few rows stay in the cache
        _, rows, outputs = blocks[1].shape
        return 4 * rows * (slots + outputs)

    function = TableErrors(loss, backend.gpu_schedule)
    return map_models(function, networks, backend, shared=blocks, work_bytes=work_bytes).T


def case_errors(
    networks: Paddable, table: Table, rows: np.ndarray, loss: Loss, backend: Backend
) -> np.ndarray:
    """[P, rows] each network's loss on each of these rows."""
    x, y = table.network_rows(rows)

    def work_bytes(slots: int) -> int:
        sums = slots + y.shape[1] if backend.gpu_schedule else 0  # a CPU takes a row at a time
        return 4 * len(rows) * (1 + sums)

    function = CaseErrors(loss, backend.gpu_schedule)
    return map_models(function, networks, backend, shared=(x, y), work_bytes=work_bytes)


def train(
    networks: Paddable,
    shares: np.ndarray | None,
    training: Training,
    table: RealTable,
    backend: Backend,
    into: Genomes,
) -> None:
    """Takes gradient steps, and writes the weights that they lead to into a copy of the genomes.

    `shares` is [P], each network's share of the training's rate; None gives each all of it.
    """

    def call(members: np.ndarray, padded: PaddedNetworks, depth: int) -> Call:
        def collect(weights: np.ndarray) -> None:
            packing.unpack(into, members, weights[..., None].copy())

        rates = np.full(len(padded.weights), training.rate, np.float32)
        if shares is not None:
            rates[: len(members)] *= shares[members]
        return Call(layered.Train(table.loss, depth, training.steps), (padded, rates), collect)

    batches = table.on(backend, table.network_training_batches)
    first_batch = np.int32(training.first_batch)
    decay = np.float32(training.decay / table.evidence)
    _in_layered_chunks(networks, call, (batches, first_batch, decay), backend)


def _in_layered_chunks(
    networks: Paddable,
    call: Callable[[np.ndarray, PaddedNetworks, int], Call],
    shared: tuple,
    backend: Backend,
) -> None:
    """Makes each `call(members, padded, depth)`, with the population as the first axis."""

    def prepare(job: tuple[np.ndarray, int, int]) -> Call:
        members, slots, count = job
        one_to_a_tile = networks.pad(members, slots, tiles=count, width=1)
        padded = jax.tree.map(lambda array: array[..., 0], one_to_a_tile)
        padded.weights[len(members) :] = 0
        depth = round_up(packing.depth(padded.weights, slots), least=2)
        return call(members, padded, depth)

    widths = backend.widths
    jobs = []
    for slots, bucket in buckets(networks.slots().clip(_FEWEST_LAYERED_SLOTS), backend):
        bytes_each = 8 * (networks.padded_bytes(slots) + 4 * BATCH * slots)  # gradients included
        count = widths.layered.fit(len(bucket) // widths.layered_parts, bytes_each)
        jobs += [(members, slots, count) for members in in_runs(bucket, count)]
    # A CPU's chunks hold too few networks to count against the budget.
    chunk_bytes = widths.layered.most_bytes if backend.gpu_schedule else 1
    run_jobs(jobs, prepare, shared, backend, chunk_bytes)
