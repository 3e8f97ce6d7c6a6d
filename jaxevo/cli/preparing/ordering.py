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
    x, y = data.inputs.iloc[:_MOST_ROWS], data.target.iloc[:_MOST_ROWS]
    columns = (column for _, column in x.select_dtypes("number").items())
    clocks = [c for c in columns if _is_sorted(c) and c.nunique() > len(c) / 2]
    has_clock = data.has_dates or bool(clocks)
    if y.nunique() == 1 or (_is_sorted(y) and not has_clock):
        return "random"
    by_chance = max(0.25, 2.5 / len(y) ** 0.5)
    if _likeness(y) < by_chance:
        return "random"
    if data.has_dates:
        return "last"
    # A curve that is listed by its input has alike neighbours too, but their errors are not.
    places = clocks[0].to_numpy() if clocks else np.arange(len(y))
    if _likeness(_errors(x, y, places)) < by_chance:
        return "random"
    wanders = _likeness(y, max(1, len(y) // (2 * STRETCHES))) > _WANDERS
    return "last" if has_clock or wanders else "stretches"


def _errors(x: pd.DataFrame, y: pd.Series, places: np.ndarray) -> pd.Series:
    """What the inputs and a smooth trend in `places` leave of the target; 0 if next to none."""
    degree = np.clip(len(y) // 12, 3, 10)
    trend = np.polynomial.chebyshev.chebvander(
        2 * (places - places.min()) / np.ptp(places) - 1, degree
    )
    inputs = pd.get_dummies(x).to_numpy(float)[:, : min(len(y) // 10, 100)]
    terms = np.hstack([trend, inputs / np.maximum(np.abs(inputs).max(0), 1e-300)])
    target = (y / y.abs().max()).to_numpy()
    errors = target - terms @ np.linalg.lstsq(terms, target)[0]
    return pd.Series(errors * (errors.std() > 1e-3 * target.std()))


def _likeness(values: pd.Series, apart: int = 1) -> float:
    """The correlation of the ranks of rows so far apart, which one mistyped cell cannot rule."""
    return values.rank().autocorr(apart) if values.iloc[apart:-apart].nunique() > 1 else 0


def _is_sorted(values: pd.Series) -> bool:
    return values.is_monotonic_increasing or values.is_monotonic_decreasing
