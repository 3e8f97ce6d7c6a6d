"""Searches whose checkpoints each release must resume. They are written as users write them.

To add a new format's files: python -m tests.saved_searches tests/released/checkpoints-VERSION
Beside each file goes what the code that wrote it reported for a longer, unbroken run.
"""

import dataclasses
import json
import math
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import jaxevo
from experiments.rivals.adf import ADF
from experiments.rivals.golib import GOLiB
from jaxevo import GP, NEAT, NNDT, LearningGP, SumOfBlocks, parts, problems, schema
from jaxevo.parts import topology

SAVED = 8  # generations
RESUMED = 10
X = np.array([[1 + n % 5, 1 + n * 7 % 11] for n in range(40)]) / 4
Y = X[:, 0] ** 2 / (1 + X[:, 1]) + np.sin(np.arange(40)) / 20
WITH_A_MISTAKE = np.where(np.arange(40) == 7, 1000, Y)
PARITY = problems.Parity(4)


class Node(NamedTuple):
    """It has the name of one of the library's own records."""

    champion: Any
    notes: dict


class Climb(NamedTuple):
    seed: int
    generation: int
    networks: parts.Networks
    pool: parts.NodePool
    last: Node | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Climber(parts.NetworkSettings, parts.Algorithm):
    def start(self, task, seed):
        rng = np.random.default_rng([seed, 0])
        genomes, pool = self.first_networks(rng, task, np.zeros(self.population, int), ())
        return Climb(seed, 0, self.to_score(genomes, task, 0), pool)

    def ask(self, state):
        return state.networks

    def details(self, state):
        return {"kept": len(state.last.notes["scores"].fitness)}

    def advance(self, state, scores):
        generation = state.generation + 1
        rng = np.random.default_rng([state.seed, generation])
        best = np.full(self.population, scores.winner())
        children = parts.reproduce(rng, state.networks.genomes, best)
        mutations = np.where(np.arange(self.population) % 2, topology.ADD_NODE, topology.NO_CHANGE)
        rules = topology.TopologyRules(new_weight=2, split=topology.REWIRE)
        pool = topology.mutate_topology(rng, children, mutations, state.pool, rules)
        noise = parts.Noise(link_rate=0.8, bias_rate=0.5)
        parts.perturb(rng, children, np.full(self.population, 0.5), noise)
        notes = {"scores": scores, "rules": rules, "noise": noise, "method": NNDT(population=9)}
        last = Node(state.networks[scores.winner()], notes)
        networks = self.to_score(children, state.networks.task, generation)
        return Climb(state.seed, generation, networks, pool, last)


def noisy_fit(model, key):
    x = jax.random.normal(key, (8, 2))
    return -jnp.mean((model(x)[:, 0] - x[:, 0] * x[:, 1]) ** 2)


def figures(history):
    return [[each.best_fitness, each.mean_fitness, each.mean_size] for each in history]


def evolving(algorithm, problem):
    def search(path, generations):
        limits = {"generations": generations, "target": math.inf}
        return figures(jaxevo.evolve(algorithm, problem, checkpoint=path, **limits).history)

    return search


def fitting(estimator, y, **settings):
    def search(path, generations):
        fitted = estimator(generations=generations, random_state=0, checkpoint=path, **settings)
        return figures(fitted.fit(X, y).history_[:generations])

    return search


def asking(algorithm):
    def search(path, generations):
        first = algorithm.init(inputs=2, outputs=2)
        with jaxevo.Checkpoint(path, algorithm, first) as checkpoint:
            state = checkpoint.state
            for _ in range(checkpoint.steps, generations):
                state = algorithm.tell(state, algorithm.ask(state).sizes % 7)
                checkpoint.keep(state)
        return algorithm.ask(state).sizes.tolist()

    return search


TABLE = problems.Regression(X, Y)
SEARCHES = {
    "nndt-paper": evolving(NNDT.paper(population=12), PARITY),
    "nndt-learning": evolving(NNDT.for_tables(initial_hidden=2, learning_steps=3), TABLE),
    "neat": evolving(NEAT(population=12, node_rate=0.5, activations=["tanh", "relu"]), PARITY),
    "gp-noisy": evolving(GP(population=12), problems.Custom(noisy_fit, inputs=2, outputs=1)),
    "learning-gp-paper": evolving(LearningGP.paper(population=12, batch=4, max_size=60), PARITY),
    "sums": evolving(SumOfBlocks(population=32, patience=2), TABLE),
    "own-networks": evolving(Climber(population=6), PARITY),
    "own-state": evolving(GOLiB(population=12, max_size=60, call_rate=0.5), PARITY),
    "own-models": evolving(ADF(population=12, max_size=30), PARITY),
    "ask-nndt": asking(NNDT(population=12, restart_after=None)),
    "ask-mgg": asking(GP(population=12, selection="mgg")),
    "estimator": fitting(jaxevo.SymbolicRegressor, WITH_A_MISTAKE),
    "estimator-gp": fitting(jaxevo.SymbolicRegressor, Y, algorithm=GP(population=12)),
}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True)
    expected = {}
    for name, search in SEARCHES.items():
        search(folder / f"{name}.npz", SAVED)
        with tempfile.TemporaryDirectory() as scratch:
            expected[name] = search(Path(scratch) / "unbroken.npz", RESUMED)
    (folder / "expected.json").write_text(json.dumps(expected))
    keys = {name: list(each.fields) for name, each in sorted(schema.BY_NAME.items())}
    (folder / "schema.json").write_text(json.dumps(keys))
