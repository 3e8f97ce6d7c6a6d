"""On the device: each interpreter over all of a table's rows, and then a measure of its outputs."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from jaxevo.device.compiling import as_one_kernel, items_at, map_first
from jaxevo.device.summing import Summer, lane_sums, plain_sums
from jaxevo.trees.evaluation.lockstep import interpreter as lockstep
from jaxevo.trees.evaluation.registers import interpreter as registers
from jaxevo.trees.evaluation.tape import interpreter as tape
from jaxevo.trees.expression.primitives import Primitive

# A measure maps a summer, one subtree's outputs [rows] and the targets to a list of arrays. It
# keys compiled code, so it is a frozen value. If it has a method `finish`, that gets those arrays
# for a whole chunk, with the targets, and returns the final ones.
Measure = Callable[[Summer, jax.Array, Any], list[jax.Array]]


@dataclasses.dataclass(frozen=True)
class InLockstep:
    primitives: tuple[Primitive, ...]
    measure: Measure
    gpu_schedule: bool

    def __call__(self, packed: jax.Array, used: Any, roots: Any, x: jax.Array, targets: Any) -> Any:
        positions, width, _ = packed.shape
        used = positions if self.gpu_schedule else used  # a GPU needs to know a loop's length

        def one_block(values: jax.Array, inputs: jax.Array) -> tuple[jax.Array, jax.Array]:
            values = lockstep.interpret(self.primitives, packed, used, inputs, values)
            return values, values if roots is None else items_at(values, roots)

        blank = lockstep.blank_values(packed, x[0])
        outputs = lax.scan(one_block, blank, x, unroll=len(x) == 1)[1]
        capacity = positions * width if roots is None else len(roots)
        # XLA runs a CPU function whose loops have small bodies on the calling thread, where its
        # arguments are still in the cache. Any other has to wait for one of XLA's threads.
        stride = capacity if self.gpu_schedule else min(capacity, 64)
        measure = functools.partial(self.measure, plain_sums if self.gpu_schedule else lane_sums)

        def one_stride(n: jax.Array) -> list[jax.Array]:
            part = lax.dynamic_slice_in_dim(outputs, n * stride, stride, 1)
            return jax.vmap(measure, (0, None))(part.swapaxes(0, 1).reshape(stride, -1), targets)

        count = used * width if roots is None else capacity
        strides = map_first(one_stride, -(-count // stride), capacity // stride)
        results = [result.reshape(capacity, *result.shape[2:]) for result in strides]
        return _finish(self.measure, results, targets)


@dataclasses.dataclass(frozen=True)
class OnTape:
    primitives: tuple[Primitive, ...]
    measure: Measure
    results: int  # the room for them
    slots: int

    def __call__(self, instructions: Any, counts: jax.Array, x: jax.Array, targets: Any) -> Any:
        """`counts` are the instructions and the results in use."""

        def interpret_and_measure() -> list[jax.Array]:
            room = self.results, self.slots
            result = tape.interpret(self.primitives, instructions, counts[0], x, *room)
            return map_first(
                lambda n: self.measure(lane_sums, result(n), targets), counts[1], self.results
            )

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
