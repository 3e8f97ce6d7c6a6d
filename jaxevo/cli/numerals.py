"""Numbers as people write them, and the things that only look like numbers."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

# These patterns must mean the same to Python and to Arrow, which pandas runs them with.
_GAPS = " \u00a0\u202f\u2009'\u2019"  # between thousands
_CURRENCY = r"(?:[$€£¥₹]|USD|EUR|GBP|CHF)"
_UNIT = r"[%‰$€£¥°µμΩA-Za-z][°µμΩA-Za-z/²³·^]{0,11}[23.]?"
_DIGITS = rf"[.,]?[0-9][0-9.,{_GAPS}]*(?:[eE][-+]?[0-9]+)?"
_LIKE_A_NUMBER = rf"(?:[-−+(<>~≈]? ?{_CURRENCY}? ?[-−]?{_DIGITS}[-)]?|[-+]?(?:inf|Inf|Infinity))"
_WITH_A_UNIT = rf"[-−+]?({_DIGITS})({_UNIT})"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATES = (
    r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.](?:[0-9]{4}|[0-9]{1,2})(?:[ T,].*)?",
    r"[0-9]{4}[-/][01][0-9]",
    r"[0-9]{1,2}:[0-9]{2}.*",
    rf"[0-9]{{1,2}}[-. ]+{_MONTH}(?:[-., ]+[0-9]{{2,4}}.*)?",
    rf"{_MONTH}[-. ]+[0-9][-0-9,: ]*",
)
_DATE = f"(?:{'|'.join(_DATES)})"
_SAMPLE = 1000  # cells that tell what a column holds
OTHER_MARK = {".": ",", ",": "."}


def is_like_a_number(cell: str) -> bool:
    return bool(re.fullmatch(_LIKE_A_NUMBER, cell.strip()))


def are_like_numbers(cells: pd.Series) -> pd.Series:
    return _match(cells, _LIKE_A_NUMBER)


def are_dates(cells: pd.Series) -> bool:
    """Whether most of these cells, of which none is missing, are dates or times of day."""
    return _most(re.fullmatch(_DATE, cell, re.IGNORECASE) for cell in _sample(cells))


def are_quantities(cells: pd.Series) -> bool:
    """Whether most of these cells are meant as numbers, though perhaps with a unit or a slip."""
    sample = _sample(cells)
    with_units = [found for cell in sample if (found := re.fullmatch(_WITH_A_UNIT, cell))]
    amounts, units = ({found[part] for found in with_units} for part in (1, 2))
    if len(amounts) <= len(units) > 1:  # as in 1st, 2nd and 3rd
        with_units = []
    numbers = sum(map(is_like_a_number, sample)) + len(with_units)
    return numbers >= len(sample) / 2 > 0 and not are_dates(cells)


def has_trimmings(cell: str) -> bool:
    """Whether a cell that cannot be read is a number with a unit or a sign of some other kind."""
    return is_like_a_number(cell) or bool(re.fullmatch(_WITH_A_UNIT, cell))


def values(cells: pd.Series, mark: str) -> pd.Series:
    """Floats, correctly rounded, with NaN for what is not a number under this decimal mark."""
    digits = cells.where(_match(cells, _number(mark)))
    if digits.str.contains(f"[,−{_GAPS}]" if mark == "." else "[^0-9]").any():
        digits = digits.str.replace(f"[{OTHER_MARK[mark]}{_GAPS}]", "", regex=True)
        digits = digits.str.replace(mark, ".").str.replace("−", "-")
    floats = digits.str.lstrip("+").astype("float64[pyarrow]")
    return pd.Series(floats.to_numpy(np.float64, na_value=np.nan), cells.index)


def proven_mark(cells: pd.Series) -> str | None:
    """The decimal mark that cells such as 0.5 or 1.234,5 show. 950 and 3.886 show none."""
    for some in (cells.iloc[:_SAMPLE], cells):
        point, comma = (_match(some, _number(mark)) for mark in ".,")
        if (point != comma).any():
            return "." if point.sum() >= comma.sum() else ","
    return None


def marked(cells: pd.Series) -> pd.Series:
    """The numbers that have a point or a comma."""
    return cells[_match(cells, _number(".")) & cells.str.contains("[.,]")]


def has_hundreds(cells: pd.Series) -> bool:
    """Beside a whole number such as 950, 3.886 may well be thousands."""
    return bool(_match(cells, "[-−+]?[1-9][0-9]{1,2}").any())


def _number(mark: str) -> str:
    whole = f"(?:[1-9][0-9]{{0,2}}(?:[{OTHER_MARK[mark]}{_GAPS}][0-9]{{3}})+|[0-9]+)"
    digits = f"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    return f"[-−+]?(?:{digits}|inf|Inf|Infinity)"


def _match(cells: pd.Series, pattern: str) -> pd.Series:
    return cells.str.fullmatch(pattern, na=False).astype(bool)


def _sample(cells: pd.Series) -> list[str]:
    return cells.iloc[:: 1 + len(cells) // _SAMPLE].tolist()


def _most(verdicts: Iterable[object]) -> bool:
    truths = list(map(bool, verdicts))
    return sum(truths) > len(truths) / 2
