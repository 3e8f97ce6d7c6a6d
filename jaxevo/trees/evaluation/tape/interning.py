"""Trees into a tape: one instruction for each distinct subtree, with value slots used again."""

from typing import NamedTuple

import numpy as np

from jaxevo.host import memory
from jaxevo.host.kernels import helper, kernel
from jaxevo.host.sizes import round_up
from jaxevo.host.streams import scramble
from jaxevo.trees.genome.forest import CONSTANT, FIRST_INPUT, Forest, code_of, span_of, tree_of
from jaxevo.trees.genome.language import Grammar

# An instruction is its code, the slot that it writes, and the slots that it reads. Two codes follow
# the primitives': a constant, whose bits stand in place of a slot to read, and a copy.
# The inputs fill the slots from 0, and the n-th result is kept in slot ~n, which is negative.
CODE, TARGET, ARGUMENTS = range(3)
_UNUSED = 2**31 - 1


class Tape(NamedTuple):
    instructions: np.ndarray  # [capacity, 2 + the greatest arity] int32
    length: int
    slots: int  # from 0: the inputs, and those for passing values
    results: int  # the distinct values that were asked for
    answers: np.ndarray  # for each tree or, with subtrees, each node in turn: its result


def intern(forest: Forest, grammar: Grammar, nodes: int, subtrees: bool) -> Tape:
    """`nodes` is the trees' total size. With `subtrees`, every value is wanted, not just roots."""
    # A value's id is its input, or the number of inputs plus its instruction.
    width = ARGUMENTS + max(grammar.arities.tolist())
    instructions = memory.empty((round_up(nodes, 2**15, 4), width), np.int32)
    table, (ids, inner) = np.zeros(round_up(2 * nodes), np.int32), np.empty((2, nodes), np.int32)
    answers = ids if subtrees else np.empty(len(forest.roots), np.int32)
    length = _intern(forest, grammar, subtrees, instructions, table, ids, answers, inner)
    scratch = np.empty((2, grammar.inputs + length), np.int32)
    counts = _assign_slots(instructions, length, grammar, answers, scratch)
    return Tape(instructions, *counts, answers)


@kernel
def _intern(
    forest: Forest,
    grammar: Grammar,
    subtrees: bool,
    instructions: np.ndarray,
    table: np.ndarray,
    ids: np.ndarray,
    answers: np.ndarray,
    inner: np.ndarray,
) -> int:
    length = offset = 0
    for index in range(len(forest.roots)):
        # Branches on the kind of node are mispredicted, so the inputs are sorted out without one.
        tree, own, count = tree_of(forest, index), ids[offset:], 0
        for position in range(len(tree)):
            own[position], inner[count] = code_of(tree[position]) - FIRST_INPUT, position
            count += own[position] < 0
        for position in inner[:count][::-1]:
            # Write the instruction at the end of the tape, and keep it only if it is new.
            node, instruction, argument = tree[position], instructions[length], position + 1
            instruction[CODE] = digest = code_of(node)
            last = position + span_of(node) - 1
            for field in range(ARGUMENTS, len(instruction)):
                # Past the last argument, a field holds the node's top bits: a constant's value.
                within = min(argument, last)
                word = own[within] * (argument <= last) + (node >> 32) * (argument > last)
                instruction[field], digest = word, digest * 0x100000001B3 + word
                argument += span_of(tree[within])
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
    instructions: np.ndarray,
    length: int,
    grammar: Grammar,
    answers: np.ndarray,
    scratch: np.ndarray,
) -> tuple[int, int, int]:
    """Turns ids into slots, from the last instruction back: a value is live from its last use.

    Returns the tape's length, slots and results.
    """
    slot_of, free, inputs, primitives = scratch[0], scratch[1], grammar.inputs, len(grammar.arities)
    for value in range(len(slot_of)):
        slot_of[value] = _UNUSED
    results = 0
    for n in range(len(answers)):
        if slot_of[answers[n]] == _UNUSED:
            slot_of[answers[n]], results = ~results, results + 1
        answers[n] = ~slot_of[answers[n]]
    end = length
    for value in range(inputs):
        if slot_of[value] != _UNUSED:
            copy, end = instructions[end], end + 1
            copy[CODE], copy[TARGET], copy[ARGUMENTS] = primitives + 1, slot_of[value], value
        slot_of[value] = value

    slots, spare = inputs, 0
    for n in range(length - 1, -1, -1):
        instruction, target = instructions[n], slot_of[inputs + n]
        instruction[TARGET] = target
        if target >= 0:  # the slot freed last is used first, as it is still in the cache
            free[spare], spare = target, spare + 1
        if instruction[CODE] == CONSTANT:
            instruction[CODE] = primitives
            continue
        for field in range(ARGUMENTS, ARGUMENTS + grammar.arities[instruction[CODE]]):
            value = instruction[field]
            if slot_of[value] == _UNUSED and spare:
                spare -= 1
                slot_of[value] = free[spare]
            elif slot_of[value] == _UNUSED:
                slot_of[value], slots = slots, slots + 1
            instruction[field] = slot_of[value]
    return end, slots, results


@kernel
def answer_nodes(
    forest: Forest, answers: np.ndarray, results: np.ndarray, flat: np.ndarray
) -> None:
    """For a tape of subtrees: copies each node's result to where the node lies in the forest."""
    done = 0
    for root in forest.roots:
        for position in range(root, root + span_of(forest.nodes[root])):
            flat[position], done = results[answers[done]], done + 1
