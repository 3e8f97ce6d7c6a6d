"""From the user's columns, which have names and may hold text, to a model's numeric inputs.

The frames of pandas, polars and Arrow all give a column by its name, and NumPy reads that.
"""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from jaxevo.data.columns import encode_column, values_of
from jaxevo.data.labels import Labels, Level, plain

MAX_LEVELS = 50
_FEW_LEVELS = 6  # so few are categories even if they hardly repeat


def is_frame(x: Any) -> bool:
    """Whether x is a table with named columns."""
    return hasattr(x, "columns") or hasattr(x, "column_names")


def names_of(x: Any) -> list[Any]:
    """The names in a frame, a row, a mapping or a record array; none for a plain array."""
    if hasattr(x, "column_names"):  # Arrow's `columns` are the data
        return list(x.column_names)
    if hasattr(x, "columns"):
        return list(x.columns)
    if isinstance(x, Mapping) or hasattr(x, "iloc"):
        return list(x.keys())
    if hasattr(x, "_asdict"):  # a named tuple, as from pandas' itertuples
        return list(x._fields)
    dtype = getattr(x, "dtype", None)
    return list(getattr(dtype, "names", None) or ())


def why_not_categories(levels: int, rows: int) -> str | None:
    """Tells free text and identifiers from categories, by the number of different values."""
    if levels > max(_FEW_LEVELS, rows / 2):
        return f"its text hardly repeats ({levels:,} different values in {rows:,} rows)"
    if levels > MAX_LEVELS:
        return f"it has {levels:,} categories, and the limit is {MAX_LEVELS}"
    return None


def to_fit(frame: Any) -> tuple[np.ndarray, Labels]:
    """A frame's numeric inputs as [rows, inputs], and what they mean."""
    labels = _describe(frame)
    names = names_of(frame)
    if not names:
        raise ValueError("X has no columns")
    parts = []
    for name, levels in zip(names, labels.levels(len(names)), strict=True):
        part = encode_column(name, frame[name], levels)
        parts.append(part)
        if not np.isfinite(part).all():
            row = np.argwhere(~np.isfinite(part))[0, 0]
            raise ValueError(
                f"X must not hold NaN or infinity, but its column {name!r} does in row {row}"
            )
    return np.concatenate(parts, -1), labels


def needs_encoding(x: Any, labels: Labels) -> bool:
    """Whether x is in the user's own columns, rather than a plain array of numeric inputs."""
    if is_frame(x) or _is_matched_by_name(x, labels):
        return True
    if labels.categories is None:
        return False
    has_a_cell_for_each_column = np.shape(x)[-1:] == (len(labels.categories),)
    return has_a_cell_for_each_column and not _is_all_inputs(x, labels)


def encode(x: Any, labels: Labels, inputs: int, used: Set[str]) -> np.ndarray:
    """[..., inputs], with NaN for what is missing. Only the columns named in `used` are read."""
    x = x._asdict() if hasattr(x, "_asdict") else x
    names = labels.columns(inputs)
    if _is_matched_by_name(x, labels):
        columns, shape = _pick_by_name(x, used)
    else:
        columns, shape = _pick_by_position(x, names, used)

    encoded = np.zeros((inputs, *shape))
    rows = np.moveaxis(encoded, 0, -1)  # so that each input lies together
    start = 0
    for name, levels in zip(names, labels.levels(inputs), strict=True):
        end = start + (len(levels) or 1)
        if name in columns:
            rows[..., start:end] = encode_column(name, columns[name], levels)
        start = end
    return rows


def _pick_by_name(x: Any, used: Set[str]) -> tuple[dict[str, Any], tuple[int, ...]]:
    """The columns that are used, and the shape that they broadcast to."""
    given = names_of(x)
    if absent := sorted(used - set(given)):
        raise ValueError(f"the table lacks the column {absent[0]!r}")
    if len(set(given)) < len(given):
        for name in used:
            if given.count(name) > 1:
                raise ValueError(f"the table has two columns named {name!r}")
    if not used:  # a constant model still gives an output for each row
        return {}, np.shape(x[given[0]])
    columns = {name: x[name] for name in used}
    return columns, np.broadcast_shapes(*map(np.shape, columns.values()))


def _pick_by_position(
    x: Any, names: list[str], used: Set[str]
) -> tuple[dict[str, Any], tuple[int, ...]]:
    """As `_pick_by_name`, where x has all of the model's columns, in order."""
    given = _in_order(x)
    if len(given) != len(names):
        raise ValueError(f"the model needs {len(names)} columns, not {len(given)}")
    columns = {name: column for name, column in zip(names, given, strict=True) if name in used}
    return columns, np.shape(given[0])


def _describe(frame: Any) -> Labels:
    """The names and the categories of a frame that is about to be fitted."""
    names = names_of(frame)
    if len(set(names)) < len(names):
        raise ValueError(f"X has two columns named {max(names, key=names.count)!r}")
    categories = tuple(_levels(name, frame[name]) for name in names)
    named = bool(names) and all(isinstance(name, str) for name in names)
    return Labels(
        inputs=tuple(map(str, names)) if named else None,
        categories=categories if any(categories) else None,
    )


def _is_matched_by_name(x: Any, labels: Labels) -> bool:
    return labels.inputs is not None and any(isinstance(name, str) for name in names_of(x))


def _is_all_inputs(x: Any, labels: Labels) -> bool:
    """Where each column of categories has one level, only text tells the two forms apart."""
    same_width = all(len(levels) < 2 for levels in labels.categories or ())
    return same_width and np.asarray(x).dtype.kind in "biuf"


def _in_order(x: Any) -> list[Any]:
    if not is_frame(x):
        cells = np.asarray(x, object)
        return [cells[..., n] for n in range(cells.shape[-1])]
    if hasattr(x, "iloc"):  # pandas' names may repeat
        return [column for _, column in x.items()]
    return [x[name] for name in names_of(x)]


def _levels(name: Any, column: Any) -> tuple[Level, ...]:
    """A column's categories, in order; none if it holds numbers."""
    import pandas as pd  # here, so that importing jaxevo does not wait for it

    kind = str(column.dtype if hasattr(column, "dtype") else column.type).lower()
    declared = kind.startswith(("categor", "enum", "dictionary"))
    values = values_of(name, column)
    may_be_text = values.dtype.kind in "OUT"  # objects, and NumPy's two kinds of string
    if not may_be_text and not declared:
        return ()
    present = pd.Series(values, dtype=object).dropna()
    levels = {plain(level) for level in present.unique().tolist()}
    if not declared:
        words = present[pd.to_numeric(present, errors="coerce").isna()]
        if words.empty:
            return ()
        if len(words) < len(present) / 2:
            raise ValueError(
                f"the column {name!r} holds numbers, but row {words.index[0]} is {words.iloc[0]!r};"
                " correct it, or give the column a categorical type"
            )
    is_trusted = declared and len(levels) <= MAX_LEVELS  # even if its levels hardly repeat
    reason = None if is_trusted else why_not_categories(len(levels), len(present))
    if reason:
        raise ValueError(f"the column {name!r} cannot be used as categories: {reason}; drop it")
    # Numbers cannot be compared with text, so they come first.
    return tuple(sorted(levels, key=lambda level: (isinstance(level, str), level)))
