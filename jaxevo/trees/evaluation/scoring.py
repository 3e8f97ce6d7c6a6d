"""On the device: each interpreter over all of a table's rows, and then a measure of its outputs."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from jaxevo.device.compiling import items_at, map_first
from jaxevo.device.hints import as_one_kernel
from jaxevo.device.summing import Summer, lane_sums, plain_sums, summer_for
from jaxevo.device.widths import widths_for
from jaxevo.host.sizes import divide_up
from jaxevo.trees.evaluation.lockstep.interpreter import blank_values, run_lockstep
from jaxevo.trees.evaluation.measures import FinishingMeasure, Measure
from jaxevo.trees.evaluation.registers.interpreter import run_programs
from jaxevo.trees.evaluation.tape.interpreter import run_tape
from jaxevo.trees.expression.primitives import Primitive


@dataclasses.dataclass(frozen=True)
class InLockstep:
    primitives: tuple[Primitive, ...]
    measure: Measure
    gpu_schedule: bool

    def __call__(self, packed: jax.Array, used: Any, roots: Any, x: jax.Array, targets: Any) -> Any:
        """Measures the rows of the values that `roots` names, or with None, every subtree."""
        positions, width, _ = packed.shape
        used = positions if self.gpu_schedule else used  # a GPU needs to know a loop's length

        def one_block(values: jax.Array, inputs: jax.Array) -> tuple[jax.Array, jax.Array]:
            values = run_lockstep(self.primitives, packed, used, inputs, values)
            return values, values if roots is None else items_at(values, roots)

        blank = blank_values(packed, x[0])
        outputs = lax.scan(one_block, blank, x, unroll=len(x) == 1)[1]
        capacity = positions * width if roots is None else len(roots)
        stride = min(capacity, widths_for(self.gpu_schedule).measured_together)
        sums = summer_for(self.gpu_schedule)

        def one_stride(n: jax.Array) -> list[jax.Array]:
            part = lax.dynamic_slice_in_dim(outputs, n * stride, stride, axis=1)
            whole_rows = part.swapaxes(0, 1).reshape(stride, -1)  # from [blocks, stride, rows]
            return _measure_each(self.measure, sums, whole_rows, targets)

        count = used * width if roots is None else capacity
        strides = map_first(one_stride, divide_up(count, stride), room=capacity // stride)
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
            result = run_tape(self.primitives, instructions, counts[0], x, self.results, self.slots)
            return map_first(
                lambda n: self.measure(lane_sums, result(n), targets), counts[1], room=self.results
            )

        # This part is one kernel even where `finish` keeps the whole from being one.
        results, _ = as_one_kernel(interpret_and_measure)()
        return _finish(self.measure, results, targets)


@dataclasses.dataclass(frozen=True)
class InRegisters:
    primitives: tuple[Primitive, ...]
    measure: Measure
    registers: int

    def __call__(self, programs: jax.Array, length: Any, x: jax.Array, targets: Any) -> Any:
        programs = jnp.moveaxis(programs, 0, 2)  # [instructions, 1 + arity, trees, 1]
        rows = x.swapaxes(0, 1).reshape(x.shape[1], -1)
        outputs = run_programs(
            self.primitives, programs, rows, self.registers, length, gpu_schedule=True
        )
        results = _measure_each(self.measure, plain_sums, outputs, targets)
        return _finish(self.measure, results, targets)


def _measure_each(measure: Measure, sums: Summer, outputs: jax.Array, targets: Any) -> Any:
    """For outputs of [trees, rows]."""
    return jax.vmap(functools.partial(measure, sums), in_axes=(0, None))(outputs, targets)


def _finish(measure: Measure, results: list[jax.Array], targets: Any) -> list[jax.Array]:
    return measure.finish(results, targets) if isinstance(measure, FinishingMeasure) else results
