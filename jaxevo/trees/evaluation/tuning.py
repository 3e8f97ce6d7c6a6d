"""Gradient steps on trees' constants.

Each constant becomes one more input of the lockstep interpreter. Trees are independent, so one
forward derivative gives the slope for the k-th constant of them all.
"""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxevo.core.learning import Training, descend
from jaxevo.device.backend import Backend
from jaxevo.device.dispatch import Call, run_jobs
from jaxevo.device.summing import summer_for
from jaxevo.device.tiling import in_runs
from jaxevo.host.sizes import longest_first, round_up
from jaxevo.tables.losses import Loss
from jaxevo.tables.newton import fit_line
from jaxevo.tables.real import BATCH, RealTable
from jaxevo.trees.evaluation.lockstep import packing
from jaxevo.trees.evaluation.lockstep.interpreter import blank_values, run_lockstep
from jaxevo.trees.expression.primitives import Primitive
from jaxevo.trees.genome.forest import CONSTANT, FIRST_INPUT, Forest, sizes_of
from jaxevo.trees.genome.language import Language

MOST_CONSTANTS = 8  # of a tree, counted in prefix order; any others keep their values
_FEWEST_POSITIONS = 64


def tune(
    forest: Forest,
    language: Language,
    training: Training,
    table: RealTable,
    output: int,
    backend: Backend,
) -> None:
    """Changes the constants in place."""
    sizes = sizes_of(forest)
    width = backend.widths.tuned_together
    x, y, weights = table.on(backend, table.formula_training_batches)
    batches = x, y[:, output], weights
    function = _Tune(language.primitives, table.loss, training.steps, backend.gpu_schedule)

    def prepare(members: np.ndarray) -> Call:
        longest = int(sizes[members[0]])
        room = round_up(longest, _FEWEST_POSITIONS)
        chunk = packing.Chunk(members, starts=np.array([0, longest]), positions=room, width=width)
        packed = packing.pack(forest, chunk, language.arity, clear=True)
        # Each constant that is tuned has a position, a lane, and an ordinal within its tree.
        is_constant = packed[..., 0] == CONSTANT
        ordinals = is_constant.cumsum(0) - 1
        positions, lanes = np.nonzero(is_constant & (ordinals < MOST_CONSTANTS))
        ordinals = ordinals[positions, lanes]
        constants = np.zeros((MOST_CONSTANTS, width), np.float32)
        constants[ordinals, lanes] = packed[positions, lanes, 1].view(np.float32)
        # Its node now reads a row of the values that comes after the table's inputs.
        first_row = room * width + language.inputs
        packed[positions, lanes, 0] = FIRST_INPUT
        packed[positions, lanes, 1] = first_row + ordinals * width + lanes

        def collect(tuned: np.ndarray) -> None:
            values = forest.nodes.view(np.float32)[1::2]  # each node's top half
            values[forest.roots[members[lanes]] + positions] = tuned[ordinals, lanes]

        most_constants = ordinals.max(initial=-1) + 1
        counts = np.array([longest, most_constants, training.first_batch], np.int32)
        return Call(function, (packed, counts, constants), collect)

    chunks = in_runs(longest_first(sizes), width)
    largest = 16 * BATCH * width * round_up(int(sizes.max()), _FEWEST_POSITIONS)
    run_jobs(chunks, prepare, (batches, np.float32(training.rate)), backend, largest)


@dataclasses.dataclass(frozen=True)
class _Tune:
    primitives: tuple[Primitive, ...]
    loss: Loss
    steps: int
    gpu_schedule: bool

    def __call__(
        self, packed: jax.Array, counts: jax.Array, constants: jax.Array, batches: Any, rate: Any
    ) -> jax.Array:
        """`counts` are the positions in use, the most constants in a tree, and the first batch."""
        positions, width, _ = packed.shape
        # A GPU needs to know a loop's length.
        used = positions if self.gpu_schedule else counts[0]
        most = MOST_CONSTANTS if self.gpu_schedule else counts[1]
        sums = summer_for(self.gpu_schedule)

        def losses(constants: jax.Array, batch: tuple) -> jax.Array:
            x, y, weights = batch
            weights /= sums(lambda w: (w,), weights)[0]
            as_inputs = jnp.broadcast_to(constants.reshape(-1, 1), (constants.size, len(y)))
            inputs = jnp.concatenate([x, as_inputs])
            blank = blank_values(packed, inputs)
            outputs = run_lockstep(self.primitives, packed, used, inputs, blank)[:width]
            return jax.vmap(lambda f: fit_line(jnp, sums, self.loss, f, y, weights)[2])(outputs)

        def gradient(constants: jax.Array, batch: tuple) -> jax.Array:
            def add_slope(k: jax.Array, slopes: jax.Array) -> jax.Array:
                is_kth = lax.broadcasted_iota(jnp.int32, constants.shape, 0) == k
                along = is_kth.astype(constants.dtype)
                slope = jax.jvp(lambda c: losses(c, batch), [constants], [along])[1]
                return jnp.where(is_kth, slope, slopes)

            return lax.fori_loop(0, most, add_slope, jnp.zeros_like(constants))

        rates = rate * (jnp.abs(constants) + 0.1)  # constants differ widely in size
        return descend(gradient, constants, batches, self.steps, counts[2], rates)
