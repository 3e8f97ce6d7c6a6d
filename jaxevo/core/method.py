"""An algorithm that can lend its first population and its variation to another's selection."""

import abc
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxevo.core.algorithm import Algorithm, State
from jaxevo.core.model import Model
from jaxevo.core.population import Models
from jaxevo.core.scores import Scores
from jaxevo.core.task import Task
from jaxevo.core.variation import Plan, Variation
from jaxevo.host.indices import check_generator, check_kind
from jaxevo.settings import is_built_in


class Method(Algorithm[State]):
    """`NNDT`, `NEAT` and `GP` are methods."""

    lamarckian: bool

    @abc.abstractmethod
    def first_population(self, task: Task, seed: int, champions: Sequence[Model] = ()) -> Models:
        """The `champions`, and then random models for the task, `population` in all."""

    @property
    @abc.abstractmethod
    def variation(self) -> Variation:
        """The operator of its kind of model, with these settings."""

    def vary(self, rng: np.random.Generator, parents: Models, plan: Plan) -> Models:
        """Children by this method's crossover and mutation, with every argument checked.

        Args:
            rng: the source of every random choice.
            parents: a population of this method's kind of model. It stays as it is.
            plan: each child's parents.
        """
        check_generator(rng)
        check_kind("parents", parents, self.variation.kind)
        check_kind("plan", plan, Plan)
        parents.check()
        return self.variation(rng, parents, plan.checked(len(parents)))

    def inheritance(self, asked: Models, scores: Scores) -> Any:
        """The population to breed from: the `asked` one, with what it learned if `lamarckian`."""
        parents = scores.models if self.lamarckian and scores.models is not None else asked
        if not is_built_in(self):
            parents.check()  # a subclass may have edited them in place
        return parents
