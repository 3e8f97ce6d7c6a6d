"""The figures of a fit: its errors, those of plainer models, and the rows that look mistaken."""

from typing import Any

import numpy as np
import pandas as pd

from jaxevo.cli.judging import baselines
from jaxevo.cli.preparing.selecting import Selection
from jaxevo.core.model import Model
from jaxevo.tables.losses import Loss

Figures = dict[str, Any]
_MOST_MISTAKES = 0.05  # of the held-out rows; any more are the model's fault


def judge(
    model: Model, data: Selection, testing: np.ndarray, outliers: np.ndarray, loss: Loss
) -> dict[str, Any]:
    """The figures under the keys of `jaxevo fit --json`.

    Args:
        model: fitted on the rows of `data` that are not held out.
        data: all the rows.
        testing: [rows] whether each is held out.
        outliers: the positions among the training rows that the fit set aside.
        loss: of the fit, which decides the best constant.
    """
    x = data.inputs
    y = data.target
    odd = np.zeros(len(y), bool)  # the rows that look like mistakes
    odd[np.flatnonzero(~testing)[outliers]] = True
    trusted = ~testing & ~odd
    found = _predictions(model, x)
    plain = {}
    if testing.any():
        plain["constant"] = baselines.constant(y, trusted, loss)
        plain["linear"] = baselines.linear(x, y, trusted)
        if not data.classify:
            odd |= _mistakes(y.to_numpy(), found, plain["linear"], trusted, testing)

    def figures(predictions: np.ndarray, rows: np.ndarray, spared: np.ndarray = odd) -> Figures:
        measure = _of_classes if data.classify else _of_numbers
        judged = rows & ~spared
        return measure(y.to_numpy()[judged], predictions[judged]) | {
            "rows": int(rows.sum()),
            "undefined": int(pd.isna(predictions[rows]).sum()),
            "outliers": int((rows & spared).sum()),
        }

    def described(row: int) -> dict[str, Any]:
        line = int(y.index[row])
        if data.classify:
            return {"line": line}
        return {"line": line, "value": y.iloc[row], "predicted": _or_none(found[row])}

    return {
        "train": figures(found, ~testing),
        "test": figures(found, testing),
        "test_with_outliers": figures(found, testing, spared=np.zeros_like(odd)),
        "baselines": {name: figures(values, testing) for name, values in plain.items()},
        "outliers": [described(row) for row in np.flatnonzero(odd).tolist()],
    }


def _predictions(model: Model, x: pd.DataFrame) -> np.ndarray:
    """Numbers or classes, with NaN where the model is undefined."""
    outputs = model(x)
    defined = np.isfinite(outputs).all(1)
    if model.labels.classes is None:
        return np.where(defined, outputs[:, 0], np.nan)
    classes = np.array(model.labels.classes, object)[model.likeliest(outputs)]
    return np.where(defined, classes, np.nan)


def _mistakes(
    y: np.ndarray, found: np.ndarray, linear: np.ndarray, trusted: np.ndarray, testing: np.ndarray
) -> np.ndarray:
    """The few held-out rows that both models miss by far.

    A row that only the evolved model misses may lie at a pole of it, and must count against it.
    """

    def are_extreme(errors: np.ndarray) -> np.ndarray:
        known = np.sort(errors[trusted])
        second_largest = known[-2:][0]  # in case the largest is a mistake
        limit = max(
            5 * np.quantile(known, 0.9, method="lower"),
            2 * second_largest,
            12 * np.quantile(errors[testing], 0.5, method="lower"),
            1e-3 * np.median(np.abs(y - np.median(y))),  # so that an exact fit's rounding passes
            1e-9 * np.median(np.abs(y)),
        )
        return errors > limit

    errors = np.nan_to_num(np.abs(found - y))
    linear_errors = np.abs(linear - y)
    linear_agrees = are_extreme(linear_errors) | (linear_errors > errors / 2)
    mistakes = testing & are_extreme(errors) & linear_agrees
    are_few = mistakes.sum() <= max(2, _MOST_MISTAKES * testing.sum())
    return mistakes & are_few


def _of_numbers(y: np.ndarray, predictions: np.ndarray) -> Figures:
    """Over the rows where the model is defined."""
    defined = ~np.isnan(predictions)
    if not defined.any():
        return {"rmse": None, "r2": None, "mae": None}
    y = y[defined]
    errors = np.abs(predictions[defined] - y)
    rmse = _root_mean_square(errors)
    spread = _root_mean_square(y - y.mean())
    r2 = 1 - (rmse / spread) * (rmse / spread) if np.ptp(y) else None
    return {"rmse": rmse, "r2": _or_none(r2), "mae": float(errors.mean())}


def _root_mean_square(values: np.ndarray) -> float:
    unit = np.abs(values).max() or 1  # so that squares cannot overflow
    return float(unit * np.sqrt(np.mean((values / unit) ** 2)))


def _of_classes(y: np.ndarray, predictions: np.ndarray) -> Figures:
    """An undefined class counts as wrong. Balanced accuracy is the mean over the classes."""
    right = pd.Series(predictions == y, dtype=bool)
    recalls = right.groupby(y).mean()
    return {
        "accuracy": float(right.mean()) if len(y) else None,
        "balanced_accuracy": float(recalls.mean()) if len(recalls) > 1 else None,
    }


def _or_none(value: float | None) -> float | None:
    """JSON has no NaN."""
    return float(value) if value is not None and np.isfinite(value) else None
