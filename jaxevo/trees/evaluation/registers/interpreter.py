"""The register machine: every lane runs its own program, an instruction at a time.

All is elementwise, so a GPU keeps the registers in its own, and each lane may have its own inputs.
"""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from jaxevo.device import fastmath
from jaxevo.device.compiling import STATIC, item_at
from jaxevo.device.widths import widths_for
from jaxevo.host.sizes import divide_up
from jaxevo.trees.evaluation.operations import apply_each, constant
from jaxevo.trees.evaluation.registers.assembly import (
    CODE_BITS,
    FIELD_BITS,
    FROM_CONSTANT,
    most_registers,
)
from jaxevo.trees.expression.primitives import Primitive

GPU_STRIDE = 4  # instructions in one kernel, between which the registers go through memory


def run_programs(
    primitives: tuple[Primitive, ...],
    programs: jax.Array,
    x: jax.Array,
    registers: int,
    length: Any,
    gpu_schedule: bool,
) -> jax.Array:
    """Runs `length` instructions of programs [instructions, 1 + arity, ...] on x [inputs, ...].

    The other axes of the two broadcast together, into the shape of the result.
    """
    shape = jnp.broadcast_shapes(programs.shape[2:], x.shape[1:])
    x = lax.expand_dims(x, range(1, 1 + len(shape) - x[0].ndim))

    def read(columns: jax.Array) -> jax.Array:
        if len(x) > widths_for(gpu_schedule).most_inputs_chosen:
            columns = lax.expand_dims(columns, range(x.ndim - columns.ndim))
            return jnp.take_along_axis(x, columns, 0, mode="clip")[0]
        value = x[0]
        for column in range(1, len(x)):
            value = jnp.where(columns == column, x[column], value)
        return value

    def fetch(values: list[jax.Array], instruction: Any) -> list[jax.Array]:
        def operand(source: jax.Array, word: jax.Array) -> jax.Array:
            value = jnp.where(source == FROM_CONSTANT, constant(word, x.dtype), read(word))
            for register, held in enumerate(values, 1):
                value = jnp.where(source == register, held, value)
            return value

        return [operand(_field(instruction, n), instruction[n]) for n in range(1, len(instruction))]

    def compute(operands: list[jax.Array], instruction: Any) -> jax.Array:
        code = instruction[0] & (2**CODE_BITS - 1)
        return apply_each(primitives, code, operands, otherwise=operands[0])

    def store(values: list[jax.Array], result: jax.Array, instruction: Any) -> list[jax.Array]:
        target = _field(instruction, 0)
        return [jnp.where(target == n, result, held) for n, held in enumerate(values, 1)]

    def gpu_stride(done: jax.Array, values: list[jax.Array]) -> list[jax.Array]:
        # XLA would decode each instruction beforehand into twenty masks, and spend its time loading
        # those. Zeros that it cannot see through keep the decoding in the kernel.
        zeros = sum(
            lax.broadcasted_iota(jnp.int32, shape, axis) >> 31 for axis in range(len(shape))
        )
        for offset in range(GPU_STRIDE):
            control, *words = item_at(programs, done * GPU_STRIDE + offset)
            instruction = control | zeros, *words
            values = store(values, compute(fetch(values, instruction), instruction), instruction)
        return values

    def cpu_step(done: jax.Array, values: list[jax.Array]) -> list[jax.Array]:
        def execute(values: list[jax.Array]) -> list[jax.Array]:
            instruction = item_at(programs, done)
            operands = fetch(values, instruction)
            # This branch is always taken. Without it, XLA would fuse fetching and computing into
            # scalar code, and repeat that for each register.
            result = lax.cond(done >= 0, lambda: compute(operands, instruction), lambda: blank[0])
            return store(values, result, instruction)

        # A loop that ended early could not be differentiated.
        return lax.cond(done < length, execute, lambda values: values, values)

    blank = [jnp.zeros(shape, x.dtype)] * registers
    if gpu_schedule:
        return lax.fori_loop(0, divide_up(length, GPU_STRIDE), gpu_stride, blank)[0]
    return lax.fori_loop(0, len(programs), cpu_step, blank)[0]


def _field(instruction: Any, n: int) -> jax.Array:
    """The register to write, and then each operand's source."""
    return (instruction[0] >> (CODE_BITS + FIELD_BITS * n)) & (2**FIELD_BITS - 1)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class PaddedTrees:
    """Models with one tree for each output, as functions of their own inputs."""

    programs: Any  # [outputs, instructions, 1 + arity, width] int32
    primitives: tuple[Primitive, ...] = dataclasses.field(metadata=STATIC)
    squashed: bool = dataclasses.field(metadata=STATIC)  # into (0, 1)

    @property
    def memory(self) -> int:
        return 0

    def step(self, memory: Any, x: jax.Array, gpu_schedule: bool = False) -> tuple[Any, jax.Array]:
        _, room, fields, *lanes = self.programs.shape
        registers = most_registers(room, fields - 1)

        def one_output(programs: jax.Array) -> jax.Array:
            length: Any = room
            if lanes and not gpu_schedule:  # a CPU's tile skips the padding that all lanes share
                length = (programs[:, 0] != 0).any(1).sum()
            return run_programs(self.primitives, programs, x, registers, length, gpu_schedule)

        outputs = lax.map(one_output, self.programs)
        if self.squashed:
            outputs = 0.5 + 0.5 * fastmath.tanh(outputs)
        return memory, outputs
