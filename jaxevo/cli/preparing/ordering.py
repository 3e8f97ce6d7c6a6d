"""Whether a row's neighbours in the file know its target, as they do in a series over time."""

import numpy as np
import pandas as pd

from jaxevo.cli.preparing.selecting import Selection

_FEWEST_ROWS = 20  # to tell likeness from chance
_MOST_ROWS = 50_000
STRETCHES = 12
_WANDERS = 0.4  # a correlation half a stretch apart, at which a stretch's borders give it away
_LONG_SPELLS = 0.15  # the changes of class, as a share of those in shuffled rows


def fair_split(data: Selection) -> str:
    """The kind of split that neighbours do not flatter."""
    if len(data.target) < _FEWEST_ROWS:
        return "random"
    return _for_classes(data.target) if data.classify else _for_numbers(data)


def _for_classes(target: pd.Series) -> str:
    codes, classes = pd.factorize(target)
    changes = np.count_nonzero(np.diff(codes))
    by_chance = len(codes) * (1 - np.sum((np.bincount(codes) / len(codes)) ** 2))
    is_only_sorted = changes < len(classes)
    if is_only_sorted or changes > by_chance / 2:
        return "random"
    wanders = changes < _LONG_SPELLS * by_chance and changes > 2 * len(classes)
    return "last" if wanders else "stretches"


def _for_numbers(data: Selection) -> str:
    x = data.inputs.iloc[:_MOST_ROWS]
    y = data.target.iloc[:_MOST_ROWS]
    clocks = [column for _, column in x.select_dtypes("number").items() if _is_a_clock(column)]
    has_clock = data.has_dates or bool(clocks)
    if y.nunique() == 1 or (_is_sorted(y) and not has_clock):
        return "random"
    by_chance = max(0.25, 2.5 / len(y) ** 0.5)  # the likeness that shuffled rows may have
    if _likeness(y) < by_chance:
        return "random"
    if data.has_dates:
        return "last"
    # A curve that is listed by its input has alike neighbours too, but their errors are not.
    places = clocks[0].to_numpy() if clocks else np.arange(len(y))
    if _likeness(_errors(x, y, places)) < by_chance:
        return "random"
    wanders = _likeness(y, apart=max(1, len(y) // (2 * STRETCHES))) > _WANDERS
    return "last" if has_clock or wanders else "stretches"


def _errors(x: pd.DataFrame, y: pd.Series, places: np.ndarray) -> pd.Series:
    """What the inputs and a smooth trend in `places` leave of the target; 0 if next to none."""
    degree = np.clip(len(y) // 12, 3, 10)
    positions = 2 * (places - places.min()) / np.ptp(places) - 1  # from -1 to 1
    trend = np.polynomial.chebyshev.chebvander(positions, degree)
    most_inputs = min(len(y) // 10, 100)
    inputs = pd.get_dummies(x).to_numpy(float)[:, :most_inputs]
    terms = np.hstack([trend, inputs / np.maximum(np.abs(inputs).max(0), 1e-300)])
    target = (y / y.abs().max()).to_numpy()
    errors = target - terms @ np.linalg.lstsq(terms, target)[0]
    are_real = errors.std() > 1e-3 * target.std()
    return pd.Series(errors if are_real else np.zeros(len(errors)))


def _likeness(values: pd.Series, apart: int = 1) -> float:
    """The correlation of the ranks of rows so far apart, which one mistyped cell cannot rule."""
    return values.rank().autocorr(apart) if values.iloc[apart:-apart].nunique() > 1 else 0


def _is_a_clock(column: pd.Series) -> bool:
    return _is_sorted(column) and column.nunique() > len(column) / 2


def _is_sorted(values: pd.Series) -> bool:
    return values.is_monotonic_increasing or values.is_monotonic_decreasing
