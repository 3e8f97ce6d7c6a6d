"""Which rows to hold out, so that nothing in the training rows gives them away."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxevo.cli.preparing import ordering
from jaxevo.cli.preparing.selecting import Selection

HELD_OUT = 0.25
FEWEST_DISTINCT = 8
_OFTEN = 0.2  # of the rows, whose inputs recur with another target


class Split(NamedTuple):
    testing: np.ndarray  # [rows] bool
    kind: str  # "random", "stretches", "last" or "none"
    reason: str | None  # for a kind that the user might not expect


def nothing(data: Selection, reason: str) -> Split:
    """Holds no row out, for a reason that the report gives."""
    return Split(testing=np.zeros(len(data.target), bool), kind="none", reason=reason)


def split(data: Selection, kind: str | None, seed: int) -> Split:
    """Copies of a row stay together, and each class and category keeps rows for training.

    `kind` is as in `Split`, or None to choose it from the order of the rows.
    """
    groups = _groups(data)
    _, firsts = np.unique(groups, return_index=True)
    if len(firsts) < FEWEST_DISTINCT:
        return nothing(data, f"there are only {len(firsts)} different rows")
    reason = None
    if kind is None:
        distinct = data._replace(inputs=data.inputs.iloc[firsts], target=data.target.iloc[firsts])
        kind = ordering.fair_split(distinct)
        reason = None if kind == "random" else "neighbouring rows are alike"

    strata = pd.factorize(data.target)[0][firsts] if data.classify else np.zeros(len(firsts))
    testing = _chosen(strata, kind, np.random.default_rng(seed))[groups]
    for _, column in data.inputs.select_dtypes("category").items():
        testing &= column.isin(column[~testing].unique()).to_numpy()
    if not testing.any():
        return nothing(data, "every different row is needed for its class or its category")
    return Split(testing, kind, reason)


def _groups(data: Selection) -> np.ndarray:
    """A number for each row, counting up, which is the same for copies of it."""
    inputs = pd.util.hash_pandas_object(data.inputs, index=False).to_numpy()
    # Where equal inputs often have different targets, equal rows are chance rather than copies.
    # To hold them out together would hide one of the outcomes of those inputs from the fit.
    outcomes = data.target.groupby(inputs).transform("nunique")
    if (outcomes > 1).mean() > _OFTEN:
        return np.arange(len(inputs))
    rows = pd.util.hash_pandas_object(data.inputs.join(data.target), index=False)
    return pd.factorize(rows)[0]


def _chosen(strata: np.ndarray, kind: str, rng: np.random.Generator) -> np.ndarray:
    """A quarter of each stratum, and at least one row of any that has two."""
    rows = pd.Series(strata).groupby(strata)
    sizes = rows.transform("size").to_numpy()
    places = rows.cumcount().to_numpy()
    if kind == "stretches":
        # Every fourth stretch goes first, and never the outermost.
        stretches = places * ordering.STRETCHES // sizes
        priorities = (stretches - rng.integers(1, 3)) % 4 + places / sizes
    elif kind == "last":
        priorities = -places
    else:
        priorities = rng.random(len(strata))
    ranks = pd.Series(priorities).groupby(strata).rank(method="first").to_numpy()
    fewest = np.where(sizes > 1, 1, 0)
    return ranks <= np.maximum(np.round(HELD_OUT * sizes), fewest)
