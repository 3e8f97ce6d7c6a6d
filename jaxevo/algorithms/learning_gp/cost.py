"""The cost of learning, which makes a large building block count as a worse one."""

import math
from typing import NamedTuple

import numpy as np

from jaxevo.host.kernels import helper
from jaxevo.schema import saved_as


@saved_as("learning cost", "variance", "least_error", "last_change")
class LearningCost(NamedTuple):
    variance: float  # σ²
    least_error: float = math.inf
    last_change: int = 0  # the evaluations when that error fell, or σ² grew

    def after(self, error: float, evaluations: int, patience: int | None) -> "LearningCost":
        """σ² doubles once `patience` evaluations have brought no lower error."""
        if error < self.least_error:
            return LearningCost(self.variance, error, evaluations)
        if patience and evaluations - self.last_change >= patience:
            return LearningCost(2 * self.variance, self.least_error, evaluations)
        return self


@helper
def log_score(error: float, size: int, variance: float) -> float:
    """The logarithm of error × exp(size² / σ²), which itself would overflow. Lower is better."""
    return math.log(np.float64(error)) + size * size / variance if error > 0 else -math.inf
