"""Columns of numbers that name rows rather than measure them.

The values cannot settle it, since years count up just as row numbers do. So the name counts too.
"""

import re

import numpy as np
import pandas as pd

_ALWAYS = re.compile(
    r"(.* )?(id|uid|uuid)|id .*|(row|user|sample|patient|subject|record)id"
    r"|unnamed 0.*|index level \d+"  # as pandas writes its index
)
_IF_IT_COUNTS = re.compile(
    r"|column \d+|level 0|unnamed.*|nr? ?[oº°]|sn|(.* )?"
    r"(index|idx|no|nr|num|number|nummer|numero|número|key|code|serial|seq|row|rownames|line"
    r"|sample|specimen|obs|observation|record|case|entry|item|run|trial|patient|subject)"
)
_QUANTITY = re.compile(
    r"(.* )?([ntxyz]\d*|(year|month|week|day|hour|minute|second|step)s?|time|date|age)( .*)?"
)


def is_identifier(name: str, column: pd.Series, classes: pd.Series | None) -> bool:
    """`classes` is the target, if that is classified."""
    values, words = column.dropna().to_numpy(), _words(name)
    if (values != np.round(values)).any() or len(np.unique(values)) < 3:
        return False
    if _ALWAYS.fullmatch(words):
        return True
    if _IF_IT_COUNTS.fullmatch(words):
        # Rows may have been deleted, shuffled or sampled since they were numbered.
        are_distinct = len(np.unique(values)) == len(values)
        is_bare = not re.search("[a-z] [a-z]", words)  # unlike "Reynolds number"
        is_dense = np.ptp(values) < 5 * len(values)
        return counts_rows(column) or (are_distinct and (is_bare or is_dense))
    # Whatever its name, a count would tell the class of rows that are sorted by class.
    is_sorted = classes is not None and _is_grouped(classes.dropna())
    return is_sorted and counts_rows(column) and not _QUANTITY.fullmatch(words)


def may_be_identifier(name: str, column: pd.Series) -> bool:
    return counts_rows(column) and not _QUANTITY.fullmatch(_words(name))


def counts_rows(column: pd.Series) -> bool:
    steps = np.diff(column.dropna())
    return len(steps) > 1 and bool(max(np.mean(steps == 1), np.mean(steps == -1)) >= 0.8)


def _is_grouped(classes: pd.Series) -> bool:
    codes, found = pd.factorize(classes)
    return np.count_nonzero(np.diff(codes)) < len(found)


def _words(name: str) -> str:
    """SampleNo, sample_no and "Sample #" all give "sample no"."""
    apart = re.sub("(?<=[a-z])(?=[A-Z])", " ", name).replace("#", " no ")
    return " ".join(re.findall(r"(?:[^\W_]|°)+", apart.casefold()))
