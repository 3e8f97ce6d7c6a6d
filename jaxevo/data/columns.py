"""One of the user's columns as numbers. Its name serves only for messages.

pandas is imported on demand, so that importing jaxevo does not wait for it.
"""

from typing import Any

import numpy as np

from jaxevo.data.labels import Level, plain

_TIMES = "date", "time", "period"  # how pandas' names for such values begin


def values_of(name: Any, column: Any) -> np.ndarray:
    """As an array. Times are refused, since as numbers they would depend on their unit."""
    import pandas as pd

    values = np.asarray(column)
    if pd.api.types.infer_dtype(values.ravel()).startswith(_TIMES):
        raise ValueError(f"the column {name!r} holds times; convert them to numbers")
    return values


def encode_column(name: Any, column: Any, levels: tuple[Level, ...]) -> np.ndarray:
    """[..., 1] for a column of numbers, or else [..., levels]. What is missing becomes NaN."""
    import pandas as pd

    values = values_of(name, column)
    if not levels:
        return _numbers(name, values)[..., None]
    codes, found = pd.factorize(values.astype(object).ravel())
    # A row for each value found. A missing cell has the code -1, and so gets the extra last row.
    indicators = np.full((len(found) + 1, len(levels)), np.nan)
    for code, value in enumerate(map(plain, found.tolist())):
        if value not in levels:
            raise ValueError(
                f"the column {name!r} holds {value!r}, which the model was not fitted on;"
                f" it knows {', '.join(map(repr, levels))}"
            )
        indicators[code] = [value == level for level in levels]
    return indicators[codes].reshape(*values.shape, len(levels))


def _numbers(name: Any, values: np.ndarray) -> np.ndarray:
    import pandas as pd

    if values.dtype.kind == "c":
        raise ValueError(f"the column {name!r} must hold real numbers, not {values.dtype}")
    if values.dtype == object:
        values = np.where(pd.isna(values), np.nan, values)
    try:
        return values.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the column {name!r} must hold only numbers: {error}") from None
