"""GOLiB (Araseki and Inoi): an elite tree, less its leaves, becomes a module for others to call.

That is all that the Learning GP paper says of it. As in glib.py, a module is sealed nodes. Ours:

- A generation's best enters the library if it beats every earlier one.
- Some children have a random subtree replaced by a call of a random module.
- A call's arguments start as the elite's own leaves, with a few of them shuffled.
"""

import dataclasses

import numpy as np

from experiments.rivals.koza import Koza
from jaxevo import parts


@dataclasses.dataclass(frozen=True)
class GOLiBState(parts.GPState):
    library: tuple[np.ndarray, ...] = ()
    record: float = -np.inf


@dataclasses.dataclass(frozen=True, kw_only=True)
class GOLiB(Koza):
    call_rate: parts.Share = 0.02
    shuffle_rate: parts.Share = 0.05

    def start(self, task: parts.Task, seed: int) -> GOLiBState:
        return GOLiBState(**vars(super().start(task, seed)))

    def advance(self, state: GOLiBState, scores: parts.Scores) -> GOLiBState:
        if (best := scores.fitness.max()) > state.record:
            module = state.trees.nodes_of(scores.winner()).copy()
            module[1:][parts.span_of(module[1:]) > 1] |= parts.ONE_SEAL
            state = dataclasses.replace(state, library=(*state.library, module), record=best)
        state = super().advance(state, scores)

        rng = np.random.default_rng([state.seed, state.evaluations, 1])
        nodes, roots = state.trees.forest
        callers = 1 + np.flatnonzero(rng.random(self.population - 1) < self.call_rate)
        calls = parts.forest_of([self._call(rng, state.library) for _ in callers])
        both = parts.Forest(
            np.append(nodes, calls.nodes), np.append(roots, len(nodes) + calls.roots)
        )
        everyone = np.arange(self.population)
        donors, unchanged = np.full((2, self.population), [[parts.NO_DONOR], [parts.UNCHANGED]])
        donors[callers] = self.population + np.arange(len(callers))
        # Cuts are at inner nodes, and a call's only open one is its root.
        trees = dataclasses.replace(state.trees, forest=both)
        trees = trees.varied(rng, parts.Recipe(everyone, donors, unchanged), 0, inner_bias=1)
        return dataclasses.replace(state, trees=trees)

    def _call(self, rng: np.random.Generator, library: tuple[np.ndarray, ...]) -> np.ndarray:
        call = library[rng.integers(len(library))].copy()
        leaves = np.flatnonzero(
            (parts.span_of(call) == 1) & (rng.random(len(call)) < self.shuffle_rate)
        )
        call[leaves] = rng.permutation(call[leaves])
        return call
