"""Columns of numbers that name rows rather than measure them.

The values cannot settle it, since years count up just as row numbers do. So the name counts too.
"""

import re

import numpy as np
import pandas as pd

_ALWAYS = re.compile(
    r"(.* )?(id|uid|uuid)|id .*|(row|user|sample|patient|subject|record)id"
    r"|serial (no|nr|number)"
    r"|unnamed 0.*|index level \d+"  # as pandas writes its index
)
_IF_IT_COUNTS = re.compile(
    r"|column \d+|level 0|unnamed.*|nr? ?[oº°]|sn|(.* )?"
    r"(index|idx|no|nr|num|number|nummer|numero|número|key|code|serial|seq|row|rownames|line"
    r"|sample|specimen|obs|observation|record|case|entry|item|run|trial|patient|subject)"
)
_QUANTITY = re.compile(
    r"(.* )?([ntxyz]\d*|(year|month|week|day|hour|minute|second|step|cycle|epoch)s?|time|date|age"
    r"|angle|count|depth|distance|dose|height|length|load|mass|pressure|size|speed|temp|temperature"
    r"|voltage|weight|width)( .*)?"
)
_UNIT = re.compile(r"\w ?[(\[][^\W\d].*[)\]]$")  # as in "Hub (mm)"
_SPARSEST = 5  # the numbers given out for each row that is left
_MOSTLY = 0.8  # of the steps, which are 1 in a count that starts again now and then


def is_identifier(name: str, column: pd.Series, classes: pd.Series | None) -> bool:
    """`classes` is the target, if that is classified."""
    values = column.dropna().to_numpy()
    words = _words(name)
    if (values != np.round(values)).any() or len(np.unique(values)) < 3:
        return False
    if _ALWAYS.fullmatch(words):
        return True
    if _IF_IT_COUNTS.fullmatch(words):
        # Rows may have been deleted, shuffled or sampled since they were numbered.
        are_distinct = len(np.unique(values)) == len(values)
        is_bare = not re.search("[a-z] [a-z]", words)  # unlike "Reynolds number"
        is_dense = bool(np.ptp(values) < _SPARSEST * len(values))
        return _counts_rows(column) or (are_distinct and (is_bare or is_dense))
    # Whatever its name, a count would tell the class of rows that are sorted by class.
    is_sorted = classes is not None and _is_grouped(classes.dropna())
    return is_sorted and may_be_identifier(name, column)


def may_be_identifier(name: str, column: pd.Series) -> bool:
    """Whether it counts the rows, and its name is not that of a quantity."""
    return _counts_rows(column) and not (_QUANTITY.fullmatch(_words(name)) or _UNIT.search(name))


def _counts_rows(column: pd.Series) -> bool:
    """Up or down by one, though the count may start again, or rows may have been deleted."""

    def counts_up(steps: np.ndarray) -> bool:
        has_gaps = steps.min() == 1 and steps.mean() < _SPARSEST
        return bool(has_gaps or np.mean(steps == 1) >= _MOSTLY)

    steps = np.diff(column.dropna())
    return len(steps) > 1 and (counts_up(steps) or counts_up(-steps))


def _is_grouped(classes: pd.Series) -> bool:
    """Whether each class's rows lie together."""
    codes, found = pd.factorize(classes)
    return int(np.count_nonzero(np.diff(codes))) < len(found)


def _words(name: str) -> str:
    """SampleNo, sample_no and "Sample #" all give "sample no"."""
    apart = re.sub("(?<=[a-z])(?=[A-Z])", " ", name).replace("#", " no ")
    return " ".join(re.findall(r"(?:[^\W_]|°)+", apart.casefold()))
