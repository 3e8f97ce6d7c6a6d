"""Koza's automatically defined functions (1992), for truth tables.

From Koza and ECJ: a main tree calls two evolved functions, of two and of three arguments, which do
not call each other; and crossover joins only trees of the same kind. The functions see only their
own arguments, as we recall of Koza's. Ours: a child varies in one tree, chosen by its size; each
tree has its own limit in nodes; and the first trees are at most 4 deep, which worked better than 6.
"""

import dataclasses
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from experiments.rivals.koza import Koza
from jaxevo import Primitive, Tree, parts

ARITIES = {"adf0": 2, "adf1": 3}


def every_row(arity: int) -> np.ndarray:
    return np.array(list(itertools.product([False, True], repeat=arity)))


def looking_up(truths: Any) -> Callable:
    """The Boolean function that gives `truths[n]` on the n-th of `every_row`."""

    def call(*arguments: Any) -> Any:
        options = list(truths)
        for argument in reversed(arguments):
            options = [
                argument & b | ~argument & a
                for a, b in zip(options[::2], options[1::2], strict=True)
            ]
        return options[0]

    return call


def defined(name: str, truths: Any, python: str = "") -> Primitive:
    return Primitive(name, ARITIES[name], looking_up(truths), python, boolean=True)


def wrong_rows(tile: tuple, _: tuple, table: tuple) -> Any:
    """On the device, each function is run once on all its cases, and a call then looks one up."""
    (main, *bodies), (x, y), calls = tile, table, []
    for (name, arity), body in zip(ARITIES.items(), bodies, strict=True):
        calls.append(defined(name, body.step(None, jnp.array(every_row(arity).T[..., None]))[1][0]))
    main = dataclasses.replace(main, primitives=(*bodies[0].primitives, *calls))
    return (main.step(None, x.T[..., None])[1][0] != y[:, None]).sum(0)


@dataclasses.dataclass(frozen=True, eq=False)
class Programs(parts.Models):
    branches: tuple[parts.Trees, ...]  # the main trees, then the bodies of each function
    task: parts.Task

    @property
    def sizes(self) -> np.ndarray:
        return sum(branch.sizes for branch in self.branches)

    def model(self, index: int) -> Tree:
        (main, *bodies), calls = (branch[index] for branch in self.branches), {}
        for (name, arity), body in zip(ARITIES.items(), bodies, strict=True):
            truths = body(every_row(arity))[:, 0] > 0
            place = " + ".join(f"{2**n} * {{{arity - 1 - n}}}" for n in range(arity))
            calls[name] = defined(name, truths, f"{truths.tolist()}[{place}]")
        symbols = (calls.get(getattr(symbol, "name", None), symbol) for symbol in main.symbols)
        return dataclasses.replace(main, symbols=tuple(symbols))

    def take(self, members: np.ndarray) -> "Programs":
        return Programs(tuple(branch.take(members) for branch in self.branches), self.task)

    def slots(self) -> np.ndarray:
        return np.max([branch.slots() for branch in self.branches], 0).clip(16)

    def padded_bytes(self, slots: int) -> int:
        return sum(branch.padded_bytes(slots) for branch in self.branches)

    def pad(self, *layout: Any) -> tuple:
        return tuple(branch.pad(*layout) for branch in self.branches)

    def score_table(self, table: Any, backend: Any) -> parts.Scores:
        errors = parts.map_models(wrong_rows, self, backend, shared=(table.x, table.y))
        return parts.Scores(*table.fitness(errors))


class ADFState(NamedTuple):
    seed: int
    generation: int
    programs: Programs


@dataclasses.dataclass(frozen=True, kw_only=True)
class ADF(Koza):
    max_size: parts.Count = 200
    max_depth: parts.Count = 4

    def start(self, task: parts.Task, seed: int) -> ADFState:
        def first(inputs: int, number: int, *more: Primitive) -> parts.Trees:
            own = dataclasses.replace(self, primitives=["and", "or", "nand", "nor", *more])
            own_task = dataclasses.replace(task, inputs=inputs)
            return parts.Trees(*own.first_trees(own_task, 3 * seed + number, (), 0), own_task)

        if task.kind != "boolean":
            raise ValueError("these ADFs are for truth tables")
        main = first(task.inputs, 0, *STAND_INS)
        bodies = (first(arity, number) for number, arity in enumerate(ARITIES.values(), 1))
        return ADFState(seed, 0, Programs((main, *bodies), task))

    def ask(self, state: ADFState) -> Programs:
        return state.programs

    def members(self, state: ADFState, scored: parts.Models) -> parts.Models:
        return scored  # GP would look for MGG's residents

    def advance(self, state: ADFState, scores: parts.Scores) -> ADFState:
        rng, count = np.random.default_rng([state.seed, state.generation + 1]), self.population
        ranked, branches = parts.best_first(scores.fitness), state.programs.branches
        recipients, donors = (
            parts.tournaments(rng, ranked, self.tournament, count) for _ in range(2)
        )
        donors[rng.random(count) >= self.crossover_rate] = parts.NO_DONOR
        recipients[0], donors[0] = ranked[0], parts.NO_DONOR
        ends = np.cumsum([branch.sizes[recipients] for branch in branches], 0)
        chosen, unchanged = (
            (rng.random(count) * ends[-1] >= ends).sum(0),
            np.full(count, parts.UNCHANGED),
        )

        def children(number: int, branch: parts.Trees) -> parts.Trees:
            recipe = parts.Recipe(
                recipients, np.where(chosen == number, donors, parts.NO_DONOR), unchanged
            )
            return branch.varied(rng, recipe, 0, self.inner_bias)

        programs = Programs(
            tuple(itertools.starmap(children, enumerate(branches))), state.programs.task
        )
        return ADFState(state.seed, state.generation + 1, programs)


STAND_INS = [defined(name, np.zeros(2**arity, bool)) for name, arity in ARITIES.items()]
