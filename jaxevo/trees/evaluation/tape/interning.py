"""Trees into a tape: one instruction for each distinct subtree, with value slots used again."""

from typing import NamedTuple

import numpy as np

from jaxevo.host import memory
from jaxevo.host.hash_tables import VACANT, empty_table, find_place, hash_of
from jaxevo.host.kernels import helper, inlined, kernel
from jaxevo.host.sizes import round_up
from jaxevo.trees.genome.forest import CONSTANT, FIRST_INPUT, Forest, code_of, span_of, tree_of
from jaxevo.trees.genome.language import Grammar

# An instruction is its code, the slot that it writes, and the slots that it reads. Two codes follow
# the primitives': a constant, whose bits stand in place of a slot to read, and a copy.
# The inputs fill the slots from 0, and the n-th result is kept in slot ~n, which is negative.
CODE, TARGET, ARGUMENTS = range(3)
_UNUSED = 2**31 - 1
_PRIME = 0x100000001B3  # by which an instruction's fields are folded into one number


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
    capacity = round_up(nodes, least=2**15, factor=4)
    instructions = memory.empty((capacity, width), np.int32)
    table = empty_table(nodes, np.int32)  # of instructions, counted from 1
    ids, inner = np.empty((2, nodes), np.int32)
    answers = ids if subtrees else np.empty(len(forest.roots), np.int32)
    distinct = _intern(forest, grammar, subtrees, instructions, table, ids, answers, inner)
    scratch = np.empty((2, grammar.inputs + distinct), np.int32)
    length, slots, results = _assign_slots(instructions, distinct, grammar, answers, scratch)
    return Tape(instructions, length, slots, results, answers)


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
    """Writes the distinct instructions, with ids for arguments, and returns how many they are."""
    length = offset = 0
    for index in range(len(forest.roots)):
        tree = tree_of(forest, index)
        own = ids[offset:]
        # Branches on the kind of node are mispredicted, so the inputs are sorted out without one:
        # each position is written to `inner`, and stays there only if it is not an input's.
        count = 0
        for position in range(len(tree)):
            own[position] = code_of(tree[position]) - FIRST_INPUT
            inner[count] = position
            count += own[position] < 0
        for position in inner[:count][::-1]:
            # Write the instruction at the end of the tape, and keep it only if it is new.
            node = tree[position]
            instruction = instructions[length]
            instruction[CODE] = digest = code_of(node)
            argument = position + 1
            last = position + span_of(node) - 1
            for field in range(ARGUMENTS, len(instruction)):
                # Past the last argument, a field holds the node's top bits: a constant's value.
                within = min(argument, last)
                word = _choose(argument <= last, own[within], node >> 32)
                instruction[field] = word
                digest = digest * _PRIME + word
                argument += span_of(tree[within])
            place = find_place(table, hash_of(digest), _is_same, (instructions, instruction))
            if table[place] == VACANT:
                length += 1
                table[place] = length
            own[position] = grammar.inputs + table[place] - 1
        if subtrees:
            offset += len(tree)
        else:
            answers[index] = own[0]
    return length


@helper
def _choose(condition: bool, if_true: int, if_false: int) -> int:
    """By arithmetic, since a branch would be mispredicted."""
    return if_true * condition + if_false * (not condition)


@inlined
def _is_same(number: int, wanted: tuple[np.ndarray, np.ndarray]) -> bool:
    """Whether the instruction of this number in the hash table is the wanted one."""
    instructions, other = wanted
    one = instructions[number - 1]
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
    slot_of = scratch[0]
    free = scratch[1]  # a stack of slots
    inputs = grammar.inputs
    constant_code = len(grammar.arities)
    copy_code = constant_code + 1
    for value in range(len(slot_of)):
        slot_of[value] = _UNUSED
    results = 0
    for n in range(len(answers)):
        if slot_of[answers[n]] == _UNUSED:
            slot_of[answers[n]] = ~results
            results += 1
        answers[n] = ~slot_of[answers[n]]
    end = length
    for value in range(inputs):
        if slot_of[value] != _UNUSED:  # an input that is itself a result
            instructions[end, CODE] = copy_code
            instructions[end, TARGET] = slot_of[value]
            instructions[end, ARGUMENTS] = value
            end += 1
        slot_of[value] = value

    slots = inputs
    spare = 0
    for n in range(length - 1, -1, -1):
        instruction = instructions[n]
        target = slot_of[inputs + n]
        instruction[TARGET] = target
        if target >= 0:  # the slot freed last is used first, as it is still in the cache
            free[spare] = target
            spare += 1
        if instruction[CODE] == CONSTANT:
            instruction[CODE] = constant_code
            continue
        for field in range(ARGUMENTS, ARGUMENTS + grammar.arities[instruction[CODE]]):
            value = instruction[field]
            if slot_of[value] == _UNUSED and spare:
                spare -= 1
                slot_of[value] = free[spare]
            elif slot_of[value] == _UNUSED:
                slot_of[value] = slots
                slots += 1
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
            flat[position] = results[answers[done]]
            done += 1
