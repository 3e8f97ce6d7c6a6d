"""On the device: each interpreter over all of a table's rows, and then a measure of its outputs."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from jaxevo.compiling import as_one_kernel, items_at, put_at
from jaxevo.summing import Summer, lane_sums, plain_sums
from jaxevo.trees import lockstep, registers, tape
from jaxevo.trees.primitives import Primitive

# A measure maps a summer, one subtree's outputs [rows] and the targets to a list of arrays. It
# keys compiled code, so it is a frozen value. If it has a method `finish`, that gets those arrays
# for a whole chunk, with the targets, and returns the final ones.
Measure = Callable[[Summer, jax.Array, Any], list[jax.Array]]


@dataclasses.dataclass(frozen=True)
class InLockstep:
    primitives: tuple[Primitive, ...]
    measure: Measure
    wide: bool

    def __call__(self, packed: jax.Array, used: Any, roots: Any, x: jax.Array, targets: Any) -> Any:
        positions, _, width = packed.shape
        used = positions if self.wide else used  # a GPU needs to know a loop's length

        def one_block(values: jax.Array, inputs: jax.Array) -> tuple[jax.Array, jax.Array]:
            values = lockstep.interpret(self.primitives, packed, used, inputs, values)
            return values, values if roots is None else items_at(values, roots)

        outputs = lax.scan(one_block, lockstep.blank_values(packed, x[0]), x)[1]
        capacity = positions * width if roots is None else len(roots)
        count = used * width if roots is None else capacity
        stride = capacity if self.wide else min(capacity, 1024)
        measure = functools.partial(self.measure, plain_sums if self.wide else lane_sums)
        results = _measure_rows(measure, outputs, targets, capacity, count, stride)
        return _finish(self.measure, results, targets)


@dataclasses.dataclass(frozen=True)
class OnTape:
    primitives: tuple[Primitive, ...]
    measure: Measure
    slots: int

    def __call__(
        self,
        instructions: jax.Array,
        wanted: jax.Array,
        counts: jax.Array,
        x: jax.Array,
        targets: Any,
    ) -> Any:
        def one_block(values: jax.Array, inputs: jax.Array) -> tuple[jax.Array, jax.Array]:
            values = tape.interpret(self.primitives, instructions, counts[0], inputs, values)
            return values, items_at(values, wanted)

        def interpret_and_measure() -> list[jax.Array]:
            outputs = lax.scan(one_block, jnp.zeros((self.slots, x.shape[2]), x.dtype), x)[1]
            measure = functools.partial(self.measure, lane_sums)
            return _measure_rows(measure, outputs, targets, len(wanted), counts[1], stride=1)

        # This part is one kernel even where `finish` keeps the whole from being one.
        return _finish(self.measure, as_one_kernel(interpret_and_measure)()[0], targets)


@dataclasses.dataclass(frozen=True)
class InRegisters:
    primitives: tuple[Primitive, ...]
    measure: Measure
    registers: int

    def __call__(self, programs: jax.Array, length: Any, x: jax.Array, targets: Any) -> Any:
        programs = jnp.moveaxis(programs, 0, 2)  # [instructions, 1 + arity, trees, 1]
        rows = x.swapaxes(0, 1).reshape(x.shape[1], -1)
        outputs = registers.interpret(self.primitives, programs, rows, self.registers, length, True)
        measure = functools.partial(self.measure, plain_sums)
        return _finish(self.measure, jax.vmap(measure, (0, None))(outputs, targets), targets)


def _finish(measure: Measure, results: list[jax.Array], targets: Any) -> list[jax.Array]:
    return measure.finish(results, targets) if hasattr(measure, "finish") else results


def _measure_rows(
    measure: Callable, outputs: jax.Array, targets: Any, capacity: int, count: Any, stride: int
) -> list[jax.Array]:
    """Measures the first `count` subtrees of outputs [blocks, subtrees, rows], `stride` at once."""

    @jax.jit  # so that it is traced once, not twice
    def one_stride(n: jax.Array) -> list[jax.Array]:
        part = lax.dynamic_slice_in_dim(
            outputs, n * stride, stride, 1, allow_negative_indices=False
        )
        if stride == 1:
            return [result[None] for result in measure(part.ravel(), targets)]
        return jax.vmap(measure, (0, None))(part.swapaxes(0, 1).reshape(stride, -1), targets)

    def fill(n: jax.Array, results: list[jax.Array]) -> list[jax.Array]:
        return jax.tree.map(lambda whole, part: put_at(whole, n, part), results, one_stride(n))

    zero = jnp.int32(0)
    shapes = jax.eval_shape(one_stride, zero)
    blank = [jnp.zeros((capacity // stride, *part.shape), part.dtype) for part in shapes]
    results = lax.fori_loop(zero, jnp.int32(-(-count // stride)), fill, blank)
    return [result.reshape(capacity, *result.shape[2:]) for result in results]
