"""What a constant and a linear model predict, to set beside the model that was found."""

import warnings

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import GridSearchCV

from jaxevo.tables.losses import Loss

_FOLDS = 3
_ROWS_OF_A_CLASS = 2000  # to choose the penalty by


def constant(y: pd.Series, training: np.ndarray, loss: Loss) -> np.ndarray:
    """For every row, the training rows' commonest class, their mean, or their median."""
    known = y[training]
    if y.dtype == object:
        return np.full(len(y), known.mode()[0], object)
    return np.full(len(y), known.median() if loss.aims_at_the_median else known.mean())


def linear(x: pd.DataFrame, y: pd.Series, training: np.ndarray) -> np.ndarray:
    """For every row, ridge or logistic regression with a cross-validated penalty."""
    inputs = _standardised(pd.get_dummies(x).to_numpy(float), training)
    if y.dtype == object:
        return _logistic(inputs[training], y[training].to_numpy(str)).predict(inputs)
    unit = y[training].abs().max() or 1  # so that no square overflows
    ridge = RidgeCV(np.logspace(-6, 4, 21)).fit(inputs[training], y[training] / unit)
    return unit * ridge.predict(inputs)


def _standardised(x: np.ndarray, training: np.ndarray) -> np.ndarray:
    """In two steps, so that no square overflows."""
    largest = np.abs(x[training]).max(0)
    x = x / np.where(largest > 0, largest, 1)
    spreads = x[training].std(0)
    return (x - x[training].mean(0)) / np.where(spreads > 0, spreads, 1)


def _logistic(x: np.ndarray, y: np.ndarray) -> LogisticRegression:
    """Fitted on all rows, with the penalty that does best on a sample of each class."""
    model = LogisticRegression(max_iter=300)
    classes = pd.Series(y).sample(frac=1, random_state=0)
    sample = classes.groupby(classes).head(_ROWS_OF_A_CLASS)
    sample = sample[sample.groupby(sample).transform("size") >= _FOLDS]  # so each fold has them
    with warnings.catch_warnings(action="ignore"):  # the user cannot act on the solver's
        if sample.nunique() > 1:
            penalties = {"C": np.logspace(-3, 3, 7)}
            search = GridSearchCV(model, penalties, scoring="neg_log_loss", cv=_FOLDS, refit=False)
            search.fit(x[sample.index], y[sample.index])
            model.set_params(**search.best_params_)
        return model.fit(x, y)
