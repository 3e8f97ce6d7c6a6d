"""Trees into programs for the register machine: one instruction for each primitive.

Leaves are operands, not instructions. The larger argument is computed first, so a tree of n
primitives needs only about log2(n) registers.
"""

import numpy as np

from jaxevo.host import threads
from jaxevo.host.kernels import helper, kernel
from jaxevo.trees.genome.forest import CONSTANT, FIRST_INPUT, Forest, code_of, span_of, tree_of
from jaxevo.trees.genome.language import Grammar

# An instruction is a control word, then a word for each operand: an input's column or a constant's
# bits. From its lowest bit the control word holds a code, the register to write, and the source of
# each operand. Registers count from 1, so a word of zero does nothing.
CODE_BITS, FIELD_BITS = 7, 5
COPY = 2**CODE_BITS - 1  # the code for a tree that is one leaf
FROM_INPUT, FROM_CONSTANT = 0, 2**FIELD_BITS - 1


def lengths_of(forest: Forest) -> np.ndarray:
    """[trees] the instructions in each program."""
    lengths = np.empty(len(forest.roots), np.int64)
    threads.in_blocks(len(lengths), lambda start, stop: _count(forest, lengths, start, stop))
    return lengths


def most_registers(length: int, arity: int) -> int:
    """The k-th largest argument has at most 1/k of the instructions, and waits on k - 1 others."""
    ranks = range(2, min(arity, length - 1) + 1)
    return max((k - 1 + most_registers((length - 1) // k, arity) for k in ranks), default=1)


def assemble(forest: Forest, trees: np.ndarray, grammar: Grammar, programs: np.ndarray) -> int:
    """Writes the n-th of the trees in lane `n % width` of tile `n // width`.

    `programs` is [tiles, instructions, 1 + arity, width] int32. Tiles past the last tree are left
    as they are. Returns the most registers that a program uses.
    """
    width, registers = programs.shape[-1], [1]

    def block(start: int, stop: int) -> None:
        programs[start:stop] = 0
        own, scratch = trees[start * width : stop * width], np.empty((3, longest), np.int64)
        registers.append(_assemble(forest, own, grammar.arities, programs[start:stop], scratch))

    longest = 2 + programs.shape[1] * programs.shape[2]
    threads.in_blocks(-(-len(trees) // width), block, max(1, threads.BLOCK // 4 // width))
    return max(registers)


@kernel
def _count(forest: Forest, lengths: np.ndarray, start: int, stop: int) -> None:
    for index in range(start, stop):
        tree, primitives = tree_of(forest, index), 0
        for position in range(len(tree)):
            primitives += code_of(tree[position]) < CONSTANT
        lengths[index] = max(1, primitives)


@kernel
def _assemble(
    forest: Forest,
    trees: np.ndarray,
    arities: np.ndarray,
    programs: np.ndarray,
    scratch: np.ndarray,
) -> int:
    # `before` counts the primitives ahead of each position, and `places` lists where they are.
    # `plans` has, for each primitive, its instruction's number and then 8 bits for its register.
    before, places, plans = scratch[0], scratch[1], scratch[2]
    width, most = programs.shape[3], 1
    for n in range(len(trees)):
        tree, program, lane, count = tree_of(forest, trees[n]), programs[n // width], n % width, 0
        for position in range(len(tree)):
            before[position], places[count] = count, position
            count += code_of(tree[position]) < CONSTANT
        before[len(tree)], plans[0] = count, (count - 1) << 8 | 1
        if count == 0:
            source, program[0, 1, lane] = _leaf(tree[0])
            program[0, 0, lane] = COPY | (1 | source << FIELD_BITS) << CODE_BITS
        for position in places[:count]:
            code, end = code_of(tree[position]), position + span_of(tree[position])
            step, register = plans[position] >> 8, plans[position] & 0xFF
            control, most = code | register << CODE_BITS, max(most, register)
            argument, first_step = position + 1, step + 1 - (before[end] - before[position])
            for operand in range(arities[code]):
                own = before[argument + span_of(tree[argument])] - before[argument]
                rank, earlier, other = 0, 0, position + 1
                while other < end:
                    its = before[other + span_of(tree[other])] - before[other]
                    goes_first = (its > own) | ((its == own) & (other < argument))
                    rank, earlier = rank + goes_first, earlier + its * goes_first
                    other += span_of(tree[other])
                plans[argument] = (first_step + earlier + own - 1) << 8 | (register + rank)
                source, program[step, 1 + operand, lane] = _leaf(tree[argument])
                source = register + rank if own else source
                control |= source << (CODE_BITS + FIELD_BITS * (1 + operand))
                argument += span_of(tree[argument])
            program[step, 0, lane] = control
    return most


@helper
def _leaf(node: int) -> tuple[int, int]:
    """An operand's source and its word."""
    if code_of(node) == CONSTANT:
        return FROM_CONSTANT, node >> 32
    return FROM_INPUT, max(0, code_of(node) - FIRST_INPUT)
