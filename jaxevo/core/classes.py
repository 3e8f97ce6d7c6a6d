"""From a classifier's outputs, [..., outputs], to its classes.

Each output is the log-odds of one class against the rest. Two classes share a single output.
"""

import numpy as np

from jaxevo.tables.losses import sigmoid


def probabilities(log_odds: np.ndarray) -> np.ndarray:
    """[..., classes]: each class's own probability, scaled so that they add up to 1."""
    if log_odds.shape[-1] == 1:
        return np.concatenate([sigmoid(np, -log_odds), sigmoid(np, log_odds)], -1)
    log_sigmoids = -np.logaddexp(0, -log_odds)
    return np.exp(log_sigmoids - np.logaddexp.reduce(log_sigmoids, -1, keepdims=True))


def likeliest(log_odds: np.ndarray) -> np.ndarray:
    """[...] the position of the likeliest class."""
    if log_odds.shape[-1] == 1:
        return (log_odds[..., 0] > 0).astype(int)
    return log_odds.argmax(-1)


def check_defined(log_odds: np.ndarray) -> None:
    undefined = np.isnan(log_odds)
    if undefined.any():
        row = np.argwhere(undefined)[0, 0]
        raise ValueError(f"the model is undefined in row {row}, so it has no class for it")
