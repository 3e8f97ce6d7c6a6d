"""DEAP's usual GP on the benchmarks' problems, with a table's rows in vectors or in one integer."""

import functools
import math
import operator
import random
from collections.abc import Callable

import numpy as np
from deap import base, gp, tools

from experiments.peers.deap_parity import gates
from experiments.peers.tasks import Pace, Stopwatch, Table, Task


def pace(task: Task, population: int, generations: int) -> Pace:
    """An individual has one tree for each output."""
    random.seed(0)
    (primitives, score), clone = _posed(task), base.Toolbox().clone
    new_subtree = functools.partial(gp.genGrow, min_=0, max_=4)

    class Fitness(base.Fitness):
        weights = (1.0,)

    class Individual(list):
        def __init__(self, trees: list) -> None:
            super().__init__(trees)
            self.fitness = Fitness()

    def first_tree() -> gp.PrimitiveTree:
        return gp.PrimitiveTree(gp.genHalfAndHalf(primitives, 2, 6))

    def children(parents: list[Individual]) -> list[Individual]:
        chosen = [clone(each) for each in tools.selTournament(parents, population, 7)]
        for one, other in zip(chosen[::2], chosen[1::2], strict=True):
            output = random.randrange(task.outputs)
            if random.random() < 0.8:
                gp.cxOnePoint(one[output], other[output])
            for child in (one, other):
                if random.random() < 0.15:
                    gp.mutUniform(child[output], new_subtree, primitives)
        return chosen

    score = Stopwatch(score)
    trees = [Individual([first_tree() for _ in range(task.outputs)]) for _ in range(population)]
    for _ in range(generations):
        for individual in trees:
            individual.fitness.values = (score([gp.compile(t, primitives) for t in individual]),)
        trees = children(trees)
    return score.pace()


def _posed(task: Task) -> tuple[gp.PrimitiveSet, Callable[[list[Callable]], float]]:
    """The primitives that jaxevo takes by default, and the fitness of an individual's trees."""
    primitives = gp.PrimitiveSet("task", task.inputs)
    if isinstance(task, Table) and task.x.dtype == bool:
        *columns, y = (int("".join(map(str, 1 * bits)), 2) for bits in (*task.x.T, task.y))
        for name, gate in gates(2 ** len(task.y) - 1).items():
            primitives.addPrimitive(gate, 2, name)
        return primitives, lambda trees: -(trees[0](*columns) ^ y).bit_count()

    maths = np if isinstance(task, Table) else math
    for function in (operator.add, operator.sub, operator.mul):
        primitives.addPrimitive(function, 2)
    for function in (maths.tanh, maths.sin, abs):
        primitives.addPrimitive(function, 1)
    primitives.addEphemeralConstant("constant", functools.partial(random.uniform, -2, 2))
    if isinstance(task, Table):
        columns = list(task.x.T.copy())
        return primitives, lambda trees: -np.abs(trees[0](*columns) - task.y).mean()
    score = task.scorer()
    return primitives, lambda trees: score(lambda x: [tree(*x) for tree in trees])
