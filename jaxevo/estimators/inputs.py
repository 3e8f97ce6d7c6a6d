"""Checks what estimators are given: arrays as scikit-learn does, and frames by their columns."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import assert_all_finite, check_X_y
from sklearn.utils.validation import validate_data

from jaxevo.core.model import Model
from jaxevo.data import frames
from jaxevo.data.labels import Labels


def to_fit(estimator: Any, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray, Labels]:
    """The numeric inputs, the targets, and what the inputs mean. The estimator notes the names."""
    if not frames.is_frame(X):
        _refuse_times(X)
        x, y = validate_data(estimator, X, y, dtype=np.float64, ensure_min_samples=2)
        return x, y, Labels()
    x, labels = frames.to_fit(X)
    x, y = check_X_y(x, y, ensure_min_samples=2, estimator=estimator)
    validate_data(estimator, _outline(X), y, skip_check_array=True)
    return x, y, labels


def to_predict(estimator: Any, X: Any, model: Model) -> np.ndarray:
    """The numeric inputs of rows that have the columns which the estimator was fitted on."""
    if frames.is_frame(X):
        validate_data(estimator, _outline(X), reset=False, skip_check_array=True)
    elif model.labels.categories:
        X = validate_data(estimator, np.asarray(X, object), dtype=object, reset=False)
    else:
        _refuse_times(X)
        return validate_data(estimator, X, dtype=np.float64, reset=False)
    rows = frames.encode(X, model.labels, model.inputs, set(model.columns))
    assert_all_finite(rows, input_name="X")
    return rows


def _refuse_times(X: Any) -> None:
    """scikit-learn would take an array of them for numbers, in whatever unit it has."""
    if isinstance(X, np.ndarray) and X.dtype.kind in "mM":
        raise ValueError("X holds times; convert them to numbers")


def _outline(frame: Any) -> pd.DataFrame:
    """The names alone, in the one kind of frame that every version of scikit-learn knows."""
    return pd.DataFrame(columns=frames.names_of(frame))
