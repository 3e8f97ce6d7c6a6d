"""scikit-learn estimators."""

import dataclasses
import os
import sys
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from jaxevo import problems
from jaxevo.algorithms.gp import GP
from jaxevo.algorithms.learning_gp.algorithm import LearningGP
from jaxevo.algorithms.neat import NEAT
from jaxevo.algorithms.nndt.algorithm import NNDT
from jaxevo.algorithms.selection.scheme import Selection
from jaxevo.algorithms.sums.algorithm import SumOfBlocks
from jaxevo.algorithms.sums.settings import LARGEST_SUM, NODES_FOR_AN_OUTPUT
from jaxevo.choosing.families import Family, FormulaFamily, NetworkFamily
from jaxevo.choosing.fitting import Fitter
from jaxevo.core.algorithm import Algorithm
from jaxevo.driver.checkpoints.files import Header, read_header
from jaxevo.driver.checkpoints.settings import saved_method, with_saved_defaults
from jaxevo.driver.limits import Limits
from jaxevo.driver.timekeeping import Timekeeper
from jaxevo.estimators import inputs as estimator_inputs
from jaxevo.estimators.parameters import WithAlgorithm, seed_for
from jaxevo.problems.supervised import Supervised
from jaxevo.settings import Between, Seconds, check
from jaxevo.trees.tree import Tree

DEFAULT_SECONDS = 60  # with neither limit given, this cuts the default generations short


class _Evolved(WithAlgorithm):
    """Args:
        algorithm: the search and its settings.
        generations: the most to run.
        seconds: the time for all of `fit`, compilation included.
        loss: as for `problems.Regression` or `problems.Classification`; None for their default.
        max_size: the largest model that may be chosen.
        random_state: with a limit in generations alone, one value gives one result.
        checkpoint: a file to save the search in, and to resume from. Without an `algorithm`, it
            resumes with the method and settings that it was saved with.
        progress: show a progress bar.

    Attributes:
        best_: the chosen model.
        front_: (model, fitness, solved) for the best of each size, smallest first.
        outliers_: the positions of the rows that look like mistakes, and were set aside.
        history_: each generation's report.
        device_: where the search ran.
    """

    _problem: ClassVar[type]
    _algorithms: ClassVar[tuple[type, ...]]

    def __init__(
        self,
        algorithm: Algorithm | None = None,
        *,
        generations: int | None = None,
        seconds: float | None = None,
        loss: str | None = None,
        max_size: int | None = None,
        random_state: Any = None,
        checkpoint: str | os.PathLike | None = None,
        progress: bool = False,
    ) -> None:
        self.algorithm = algorithm
        self.generations = generations
        self.seconds = seconds
        self.loss = loss
        self.max_size = max_size
        self.random_state = random_state
        self.checkpoint = checkpoint
        self.progress = progress

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Searches, and chooses `best_`.

        Args:
            X: [rows, columns], an array or a data frame, whose columns of text are categories.
            y: [rows] the target.
            sample_weight: [rows] how much each row counts.
        """
        clock = Timekeeper()
        check("seconds", self.seconds, Seconds | None)
        check("max_size", self.max_size, Annotated[int, Between(5)] | None)
        if not isinstance(_method_of(self.algorithm), (*self._algorithms, type(None))):
            names = " or ".join(f"{kind.__name__}()" for kind in self._algorithms)
            raise ValueError(
                f"algorithm must be an instance such as {names}, not {self.algorithm!r}"
            )
        problem = self._pose(X, y, sample_weight)
        saved = read_header(self.checkpoint)
        algorithm = self._algorithm_for(problem, saved)
        generations = self.generations
        seconds = self.seconds
        if generations is seconds is None:
            generations = self._default_generations(algorithm)
            seconds = DEFAULT_SECONDS
        fitter = Fitter(
            problem,
            algorithm,
            self._family(_method_of(algorithm)),
            max_size=self.max_size or self._default_size(problem),
            is_strict=self.max_size is not None,
            limits=Limits(generations, evaluations=None, seconds=seconds, target=None),
            seed=seed_for(self.random_state, saved),
            checkpoint=self.checkpoint,
            saved=saved,
            progress=self.progress,
        )
        self.best_, self.front_, self.outliers_, result = fitter.fit(clock)
        self.history_ = result.history
        self.device_ = result.device
        if result.reason == "interrupted":
            # The best so far is fitted, but a grid search must stop rather than compare it.
            raise KeyboardInterrupt
        clock.warn_if_misspent(seconds, result.reason)
        return self

    def _pose(self, X: Any, y: Any, sample_weight: Any) -> Supervised:
        target = getattr(y, "name", None)
        X, y, labels = estimator_inputs.to_fit(self, X, y)
        if isinstance(self, ClassifierMixin):
            check_classification_targets(y)
        loss = {} if self.loss is None else {"loss": self.loss}
        problem = self._problem(X, y, sample_weight=sample_weight, **loss)
        if isinstance(problem, problems.Classification):
            self.classes_ = problem.classes
        problem.table.labels = dataclasses.replace(
            problem.table.labels,
            inputs=labels.inputs,
            categories=labels.categories,
            target=target if isinstance(target, str) else None,
        )
        return problem

    def _algorithm_for(self, problem: Supervised, saved: Header | None) -> Algorithm:
        """Where the user names none, a saved search goes on with its own method and settings."""
        if saved is None:
            return self.algorithm or self._suited_to(problem)
        if self.algorithm is not None:
            return with_saved_defaults(self.algorithm, saved.identity)
        usual = self._suited_to(problem)
        resumed = saved_method(saved.identity, self._algorithms) or usual
        if self.max_size and isinstance(resumed, SumOfBlocks) and isinstance(usual, SumOfBlocks):
            return dataclasses.replace(resumed, max_size=usual.max_size)  # which the user did name
        return resumed

    def _suited_to(self, problem: Supervised) -> Algorithm:
        """The default algorithm for this table."""
        return self._default_algorithm()

    def _default_generations(self, algorithm: Algorithm) -> int:
        raise NotImplementedError

    def _family(self, algorithm: Any) -> Family:
        raise NotImplementedError

    def _default_size(self, problem: Supervised) -> int:
        raise NotImplementedError

    def _rows(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return estimator_inputs.to_predict(self, X, self.best_)


def _method_of(algorithm: Any) -> Any:
    """The one that decides the kind of model."""
    return algorithm.method if isinstance(algorithm, Selection) else algorithm


class _Regressor(RegressorMixin, _Evolved):
    _problem = problems.Regression

    def predict(self, X: Any) -> np.ndarray:
        """NaN in a row where the model is undefined, as a logarithm is far outside its data."""
        rows = self._rows(X)
        return self.best_(rows)[:, 0]


class _Classifier(ClassifierMixin, _Evolved):
    _problem = problems.Classification

    def predict(self, X: Any) -> np.ndarray:
        """[rows] the likeliest class for each row of X."""
        rows = self._rows(X)
        return self.classes_[self.best_.class_indices(rows)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """[rows, classes] the chance of each of `classes_` for each row of X."""
        rows = self._rows(X)
        return self.best_.probabilities(rows)


class _Symbolic(_Evolved):
    _algorithms = SumOfBlocks, GP, LearningGP
    best_: Tree

    def _default_algorithm(self) -> Algorithm:
        return SumOfBlocks(max_size=min(self.max_size or SumOfBlocks.max_size, LARGEST_SUM))

    def _suited_to(self, problem: Supervised) -> Algorithm:
        wanted = self.max_size or self._default_size(problem)
        least = NODES_FOR_AN_OUTPUT * problem.task.outputs
        return SumOfBlocks(max_size=min(max(wanted, least), LARGEST_SUM))

    def _default_generations(self, algorithm: Algorithm) -> int:
        return 1000 if isinstance(algorithm, SumOfBlocks) else 200

    def _family(self, algorithm: Any) -> Family:
        return FormulaFamily(
            algorithm.penalty if isinstance(algorithm, SumOfBlocks) else SumOfBlocks.penalty
        )

    def _default_size(self, problem: Supervised) -> int:
        """More than five classes get 20 nodes each, since with fewer some are never predicted."""
        return max(100, 20 * problem.task.outputs)

    def to_sympy(self) -> Any:
        """The chosen formula as a SymPy expression."""
        check_is_fitted(self)
        return self.best_.to_sympy()


class SymbolicRegressor(_Regressor, _Symbolic):
    """Finds a formula for a numeric column. It has at most 100 nodes, unless it is a line.

    >>> X = np.random.default_rng(0).uniform(1, 5, (200, 2))
    >>> print(SymbolicRegressor(random_state=0).fit(X, 3 * X[:, 0] / X[:, 1] + 2).best_)
    3 * x0 / x1 + 2
    """


class SymbolicClassifier(_Classifier, _Symbolic):
    """Finds a formula for the log-odds of a class; with more than two, one for each."""


class _Network(_Evolved):
    _algorithms = NNDT, NEAT

    def _default_algorithm(self) -> Algorithm:
        return NNDT.for_tables()

    def _default_generations(self, algorithm: Algorithm) -> int:
        return 100

    def _family(self, algorithm: Any) -> Family:
        return NetworkFamily(algorithm.weight_decay)

    def _default_size(self, problem: Supervised) -> int:
        return sys.maxsize


class NetworkRegressor(_Regressor, _Network):
    """Evolves and trains a small network for a numeric column."""


class NetworkClassifier(_Classifier, _Network):
    """Evolves and trains a small network for the log-odds of classes."""


for _estimator in (SymbolicRegressor, SymbolicClassifier, NetworkRegressor, NetworkClassifier):
    _estimator.__doc__ = f"{_estimator.__doc__}\n\n    {_Evolved.__doc__}"
