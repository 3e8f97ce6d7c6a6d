"""Trees into a tape: one instruction for each distinct subtree, with value slots used again."""

from typing import NamedTuple

import numpy as np

from jaxevo import memory
from jaxevo.devices import round_up
from jaxevo.host import helper, kernel
from jaxevo.streams import scramble
from jaxevo.trees.forest import CONSTANT, FIRST_INPUT, Forest, code_of, span_of, tree_of
from jaxevo.trees.language import Grammar

# An instruction is its code, the slot that it writes, and the slots that it reads. A constant has
# its bits in place of the first of those. The inputs fill the first slots.
CODE, TARGET, ARGUMENTS = range(3)
_UNUSED = -1


class Tape(NamedTuple):
    instructions: np.ndarray  # [capacity, 2 + the greatest arity] int32
    length: int
    slots: int
    wanted: np.ndarray  # the distinct slots that end up holding the values asked for
    answers: np.ndarray  # for each tree or, with subtrees, each node in turn: an index into those


def intern(forest: Forest, grammar: Grammar, nodes: int, subtrees: bool) -> Tape:
    """`nodes` is the trees' total size. With `subtrees`, every value is wanted, not just roots."""
    # A value's id is its input, or the number of inputs plus its instruction.
    width = ARGUMENTS + int(grammar.arities.max())
    instructions = memory.empty((round_up(nodes, 2**15, 4), width), np.int32)
    table = memory.empty(round_up(2 * nodes), np.int32)
    table[:] = 0
    ids = memory.empty(nodes, np.int32)
    answers = ids if subtrees else np.empty(len(forest.roots), np.int32)
    length = _intern(forest, grammar, subtrees, instructions, table, ids, answers)
    scratch = memory.empty((4, grammar.inputs + length), np.int32)
    wanted, slots = _assign_slots(instructions[:length], grammar, answers, scratch)
    return Tape(instructions, length, slots, scratch[3, :wanted], answers)


@kernel
def _intern(
    forest: Forest,
    grammar: Grammar,
    subtrees: bool,
    instructions: np.ndarray,
    table: np.ndarray,
    ids: np.ndarray,
    answers: np.ndarray,
) -> int:
    length = offset = 0
    for index in range(len(forest.roots)):
        tree, own = tree_of(forest, index), ids[offset:]
        for position in range(len(tree) - 1, -1, -1):
            node, code = tree[position], code_of(tree[position])
            if code >= FIRST_INPUT:
                own[position] = code - FIRST_INPUT
                continue
            # Write the instruction at the end of the tape, and keep it only if it is new.
            instruction, argument, digest = instructions[length], position + 1, code
            instruction[CODE] = code
            arity = grammar.arities[code] if code < CONSTANT else 0
            for n in range(len(instruction) - ARGUMENTS):
                word = node >> 32
                if n < arity:
                    word, argument = own[argument], argument + span_of(tree[argument])
                instruction[ARGUMENTS + n], digest = word, digest * 0x100000001B3 + word
            place = int(np.int64(scramble(np.uint64(digest)))) & (len(table) - 1)
            while table[place] and not _same(instructions[table[place] - 1], instruction):
                place = (place + 1) & (len(table) - 1)
            if not table[place]:
                length += 1
                table[place] = length
            own[position] = grammar.inputs + table[place] - 1
        if subtrees:
            offset += len(tree)
        else:
            answers[index] = own[0]
    return length


@helper
def _same(one: np.ndarray, other: np.ndarray) -> bool:
    same = one[CODE] == other[CODE]
    for field in range(ARGUMENTS, len(one)):
        same &= one[field] == other[field]
    return same


@kernel
def _assign_slots(
    instructions: np.ndarray, grammar: Grammar, answers: np.ndarray, scratch: np.ndarray
) -> tuple[int, int]:
    """Turns ids into slots, from the last instruction back: a value is live from its last use."""
    slot_of, free, answer_of, wanted = scratch[0], scratch[1], scratch[2], scratch[3]
    inputs = pinned = grammar.inputs  # pinned slots are never used again
    for value in range(len(slot_of)):
        slot_of[value], answer_of[value] = value if value < inputs else _UNUSED, _UNUSED
    count = 0
    for n in range(len(answers)):
        value = answers[n]
        if slot_of[value] == _UNUSED:
            slot_of[value], pinned = pinned, pinned + 1
        if answer_of[value] == _UNUSED:
            answer_of[value], wanted[count], count = count, slot_of[value], count + 1
        answers[n] = answer_of[value]

    slots, spare = pinned, 0
    for n in range(len(instructions) - 1, -1, -1):
        instruction, target = instructions[n], slot_of[inputs + n]
        instruction[TARGET] = target
        if target >= pinned:  # the slot freed last is used first, as it is still in the cache
            free[spare], spare = target, spare + 1
        if instruction[CODE] == CONSTANT:
            instruction[CODE] = len(grammar.arities)  # the last branch of the interpreter
            continue
        for field in range(ARGUMENTS, ARGUMENTS + grammar.arities[instruction[CODE]]):
            value = instruction[field]
            if slot_of[value] == _UNUSED and spare:
                spare -= 1
                slot_of[value] = free[spare]
            elif slot_of[value] == _UNUSED:
                slot_of[value], slots = slots, slots + 1
            instruction[field] = slot_of[value]
    return count, slots
