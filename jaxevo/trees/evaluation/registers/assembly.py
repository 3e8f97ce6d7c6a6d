"""Trees into programs for the register machine: one instruction for each primitive.

Leaves are operands, not instructions. The larger argument is computed first, so a tree of n
primitives needs only about log2(n) registers.
"""

import numpy as np

from jaxevo.host import threads
from jaxevo.host.kernels import helper, kernel
from jaxevo.host.sizes import divide_up
from jaxevo.trees.genome.forest import CONSTANT, FIRST_INPUT, Forest, code_of, span_of, tree_of
from jaxevo.trees.genome.language import Grammar

# An instruction is a control word, then a word for each operand: an input's column or a constant's
# bits. From its lowest bit the control word holds a code, the register to write, and the source of
# each operand. Registers count from 1, so a word of zero does nothing.
CODE_BITS = 7
FIELD_BITS = 5
COPY = 2**CODE_BITS - 1  # the code for a tree that is one leaf
FROM_INPUT = 0
FROM_CONSTANT = 2**FIELD_BITS - 1


def lengths_of(forest: Forest) -> np.ndarray:
    """[trees] the instructions in each program."""
    lengths = np.empty(len(forest.roots), np.int64)
    threads.run_kernel(_count, forest, lengths, count=len(lengths))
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
    width = programs.shape[-1]
    registers = [1]
    arguments = (forest, trees, grammar.arities, programs, registers)
    least = max(1, threads.BLOCK // 4 // width)  # a tree is more work than most individuals
    threads.run_kernel(_assemble_tiles, *arguments, count=divide_up(len(trees), width), least=least)
    return max(registers)


def _assemble_tiles(
    forest: Forest,
    trees: np.ndarray,
    arities: np.ndarray,
    programs: np.ndarray,
    registers: list[int],
    start: int,
    stop: int,
) -> None:
    """Appends the most registers that these tiles use."""
    _, room, fields, width = programs.shape
    own = trees[start * width : stop * width]
    scratch = np.empty((3, 2 + room * fields), np.int64)  # for more nodes than a tree can have
    programs[start:stop] = 0
    registers.append(_assemble(forest, own, arities, programs[start:stop], scratch))


@kernel
def _count(forest: Forest, lengths: np.ndarray, start: int, stop: int) -> None:
    for index in range(start, stop):
        tree = tree_of(forest, index)
        primitives = 0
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
    before = scratch[0]  # the primitives ahead of each position
    places = scratch[1]  # where they are
    plans = scratch[2]  # at each one's position, its `_plan`, which its parent writes
    width = programs.shape[3]
    most = 1
    for n in range(len(trees)):
        tree = tree_of(forest, trees[n])
        program = programs[n // width]
        lane = n % width
        count = 0
        for position in range(len(tree)):  # with no branch, which would be mispredicted
            before[position] = count
            places[count] = position
            count += code_of(tree[position]) < CONSTANT
        before[len(tree)] = count
        if count == 0:
            source, word = _leaf(tree[0])
            program[0, 0, lane] = COPY | _as_field(0, 1) | _as_field(1, source)
            program[0, 1, lane] = word

        plans[0] = _plan(count - 1, 1)
        for position in places[:count]:
            code = code_of(tree[position])
            step, register = _read_plan(plans[position])
            most = max(most, register)
            control = code | _as_field(0, register)
            first_step = step + 1 - _steps_of(tree, before, position)
            argument = position + 1
            for operand in range(arities[code]):
                steps = _steps_of(tree, before, argument)
                rank, earlier = _turn_of(tree, before, position, argument)
                plans[argument] = _plan(first_step + earlier + steps - 1, register + rank)
                source, word = _leaf(tree[argument])
                source = register + rank if steps else source
                control |= _as_field(1 + operand, source)
                program[step, 1 + operand, lane] = word
                argument += span_of(tree[argument])
            program[step, 0, lane] = control
    return most


@helper
def _steps_of(tree: np.ndarray, before: np.ndarray, position: int) -> int:
    """The instructions that the subtree at this position takes."""
    return before[position + span_of(tree[position])] - before[position]


@helper
def _turn_of(tree: np.ndarray, before: np.ndarray, parent: int, argument: int) -> tuple[int, int]:
    """How many of the parent's arguments are computed before this one, and in how many steps."""
    own = _steps_of(tree, before, argument)
    rank = earlier = 0
    other = parent + 1
    while other < parent + span_of(tree[parent]):
        its = _steps_of(tree, before, other)
        goes_first = (its > own) | ((its == own) & (other < argument))  # used without a branch
        rank += goes_first
        earlier += its * goes_first
        other += span_of(tree[other])
    return rank, earlier


@helper
def _plan(step: int, register: int) -> int:
    """An instruction's number and the register that it writes, as one integer."""
    return step << 8 | register


@helper
def _read_plan(plan: int) -> tuple[int, int]:
    return plan >> 8, plan & 0xFF


@helper
def _as_field(n: int, value: int) -> int:
    """A control word's part: field 0 is the register to write, and then come the sources."""
    return value << (CODE_BITS + FIELD_BITS * n)


@helper
def _leaf(node: int) -> tuple[int, int]:
    """An operand's source and its word."""
    if code_of(node) == CONSTANT:
        return FROM_CONSTANT, node >> 32
    return FROM_INPUT, max(0, code_of(node) - FIRST_INPUT)
