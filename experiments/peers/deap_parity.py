"""The Learning GP paper's experiment on DEAP's trees, with the truth table in one integer."""

import dataclasses
import functools
import math
import operator
import random
import time

from deap import base, gp

ALL_ROWS = 2**16 - 1
COLUMNS = {f"ARG{i}": sum((row >> i & 1) << row for row in range(16)) for i in range(4)}
TARGET = sum((row.bit_count() % 2 == 0) << row for row in range(16))
LEAVES = COLUMNS | {"0": 0, str(ALL_ROWS): ALL_ROWS}


def gates(all_rows: int) -> dict:
    return {
        "and_": operator.and_,
        "or_": operator.or_,
        "nand": lambda a, b: all_rows ^ (a & b),
        "nor": lambda a, b: all_rows ^ (a | b),
    }


GATES = gates(ALL_ROWS)


@dataclasses.dataclass
class Individual:
    tree: gp.PrimitiveTree
    learner: bool
    block: slice | None
    score: float


def _primitives() -> gp.PrimitiveSet:
    primitives = gp.PrimitiveSet("parity", 4)
    for name, gate in GATES.items():
        primitives.addPrimitive(gate, 2, name)
    primitives.addTerminal(0)
    primitives.addTerminal(ALL_ROWS)
    return primitives


def _subtrees(tree: gp.PrimitiveTree) -> list[tuple[int, int, int]]:
    """(error, size, position) of each subtree, in one pass. This beats `gp.compile`."""
    stack, found = [], []
    for position in range(len(tree) - 1, -1, -1):
        node = tree[position]
        if node.arity:
            (a, a_size), (b, b_size) = stack.pop(), stack.pop()
            value, size = GATES[node.name](a, b), 1 + a_size + b_size
        else:
            value, size = LEAVES[node.name], 1
        stack.append((value, size))
        found.append(((value ^ TARGET).bit_count(), size, position))
    return found[::-1]


def _assess(tree: gp.PrimitiveTree, learns: bool, carried: list[slice]) -> Individual:
    subtrees = _subtrees(tree)
    error, size, position = min(subtrees)
    if learns and position:
        cost = math.exp(size * size / 50_000)
        return Individual(tree, True, slice(position, position + size), error * cost)
    block = min(carried, key=lambda block: subtrees[block.start], default=None)
    return Individual(tree, False, block, subtrees[0][0])


def _free_subtree(tree: gp.PrimitiveTree, blocks: list[slice]) -> slice | None:
    """Tries positions at random, since listing every free one would cost far more."""
    outside = list(range(len(tree)))
    for block in sorted(blocks, key=lambda block: -block.start):
        del outside[block]
    while outside:
        cut = tree.searchSubtree(outside.pop(random.randrange(len(outside))))
        if not any(cut.start <= block.start < cut.stop for block in blocks):
            return cut
    return None


def _graft(tree: gp.PrimitiveTree, cut: slice, part: list, blocks: list[slice]) -> list[slice]:
    list.__setitem__(tree, cut, part)  # skips PrimitiveTree's check of the part's arities
    shift = len(part) - (cut.stop - cut.start)
    return [slice(b.start + shift, b.stop + shift) if b.start > cut.start else b for b in blocks]


def _child(recipient: Individual, donor: Individual, primitives: gp.PrimitiveSet) -> tuple:
    part = donor.tree[donor.block or donor.tree.searchSubtree(random.randrange(len(donor.tree)))]
    tree, blocks = gp.PrimitiveTree(recipient.tree), [recipient.block] if recipient.block else []
    cut = _free_subtree(tree, blocks)
    if cut is None:
        cut, blocks = slice(0, len(tree)), []
    blocks = _graft(tree, cut, part, blocks)
    if donor.block:
        blocks.append(slice(cut.start, cut.start + len(part)))
    if random.random() < 0.1 and (cut := _free_subtree(tree, blocks)):
        blocks = _graft(tree, cut, gp.genGrow(primitives, 0, 4), blocks)
    return tree, blocks


def learning_gp(evaluations: int) -> tuple[float, float]:
    """Evaluations a second, and the mean size of the trees evaluated.

    DEAP cannot score subtrees or protect blocks, so this uses little more than its tree type.
    """
    random.seed(0)
    primitives = _primitives()
    started = time.perf_counter()
    trees = (gp.PrimitiveTree(gp.genHalfAndHalf(primitives, 2, 6)) for _ in range(4000))
    population = [_assess(tree, n < 2000, []) for n, tree in enumerate(trees)]
    nodes = sum(len(individual.tree) for individual in population)
    for _ in range(evaluations - 4000):
        pair = random.sample(range(4000), 2)
        recipient, donor = population[pair[0]], population[pair[1]]
        tree, carried = _child(recipient, donor, primitives)
        if len(tree) <= 2048:
            child = _assess(tree, recipient.learner or donor.learner, carried)
            worse, nodes = pair[donor.score > recipient.score], nodes + len(tree)
            if child.score <= population[worse].score:
                population[worse] = child
    return evaluations / (time.perf_counter() - started), nodes / evaluations


def standard_gp(evaluations: int) -> tuple[float, float]:
    """The same figures for standard GP under MGG, with DEAP's own operators and `gp.compile`."""
    random.seed(0)
    primitives, toolbox = _primitives(), base.Toolbox()

    def error(tree: gp.PrimitiveTree) -> int:
        return (gp.compile(tree, primitives)(*COLUMNS.values()) ^ TARGET).bit_count()

    started = time.perf_counter()
    trees = [gp.PrimitiveTree(gp.genHalfAndHalf(primitives, 2, 6)) for _ in range(4000)]
    errors, nodes = list(map(error, trees)), sum(map(len, trees))
    for _ in range(evaluations - 4000):
        pair = random.sample(range(4000), 2)
        child, _ = gp.cxOnePoint(toolbox.clone(trees[pair[0]]), toolbox.clone(trees[pair[1]]))
        if random.random() < 0.1:
            gp.mutUniform(child, functools.partial(gp.genGrow, min_=0, max_=4), primitives)
        if len(child) <= 2048:
            worse, score = pair[errors[pair[1]] > errors[pair[0]]], error(child)
            nodes += len(child)
            if score <= errors[worse]:
                trees[worse], errors[worse] = child, score
    return evaluations / (time.perf_counter() - started), nodes / evaluations
