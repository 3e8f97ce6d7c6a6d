"""The seam between selection and variation: selection makes a plan, and variation follows it."""

import abc
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from jaxevo.core.population import Models
from jaxevo.host.indices import one_each, real_numbers, whole_numbers
from jaxevo.schema import saved_as
from jaxevo.settings import Seed, check

NO_PARENT = -1
Kind = TypeVar("Kind", bound=Models)


@saved_as(
    "plan", "mothers", "fathers", "elites", "twins", "better", "worse", "topology_rates",
    "generation",
)  # fmt: skip
class Plan(NamedTuple):
    """How each of C children comes about. Parents are given by their places in a population.

    Args:
        mothers: [C] the parent that each child starts from.
        fathers: [C] a second parent, for crossover. With NO_PARENT, or None, it only mutates.
        elites: [C] true for a child that is its mother's unchanged copy.
        twins: [C] for networks, true where a child gets the genes that the one before it did not.
        better, worse: [C] for networks, two parents along whose difference the weights move in
            place of random noise; NO_PARENT for noise.
        topology_rates: [C] for networks, each child's own chance of a topology mutation.
        generation: that of the children. It picks the rows of their gradient steps.
    """

    mothers: np.ndarray
    fathers: np.ndarray | None = None
    elites: np.ndarray | None = None
    twins: np.ndarray | None = None
    better: np.ndarray | None = None
    worse: np.ndarray | None = None
    topology_rates: np.ndarray | None = None
    generation: int = 0

    def checked(self, parents: int) -> "Plan":
        """As arrays that kernels can take, for a population of this size."""
        mothers = whole_numbers("a plan's mothers", self.mothers, 0, parents - 1)
        count = len(mothers)
        if not count:
            raise ValueError("a plan needs at least one child")
        check("a plan's generation", self.generation, Seed)

        def mask(name: str, values: np.ndarray | None) -> np.ndarray:
            if values is None:
                return np.zeros(count, bool)
            if one_each(f"a plan's {name}", values, count).dtype != bool:
                raise ValueError(f"a plan's {name} must be true or false for each child")
            return np.array(values)

        elites = mask("elites", self.elites)

        def others(name: str, values: np.ndarray | None) -> np.ndarray:
            if values is None:
                return np.full(count, NO_PARENT)
            chosen = whole_numbers(f"a plan's {name}", values, NO_PARENT, parents - 1, count)
            return np.where(elites, NO_PARENT, chosen)

        better = others("better", self.better)
        worse = others("worse", self.worse)
        if ((better == NO_PARENT) != (worse == NO_PARENT)).any():
            raise ValueError("a plan must give a child both better and worse, or neither")
        rates = self.topology_rates
        if rates is not None:
            rates = real_numbers("a plan's topology_rates", rates, count)
        return Plan(
            mothers=mothers,
            fathers=others("fathers", self.fathers),
            elites=elites,
            twins=mask("twins", self.twins),
            better=better,
            worse=worse,
            topology_rates=rates,
            generation=int(self.generation),
        )


class Variation(abc.ABC, Generic[Kind]):
    """Crossover and mutation for one kind of model. It knows nothing of scores."""

    kind: type[Kind]

    @abc.abstractmethod
    def __call__(self, rng: np.random.Generator, parents: Kind, plan: Plan) -> Kind:
        """The planned children. The parents stay as they are.

        Nothing is checked here. The plan has its `fathers` and `elites`, and no elite has a father.
        """
