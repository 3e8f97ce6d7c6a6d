"""Numbers as people write them, and the things that only look like numbers."""

import contextlib
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_GAPS = " \u00a0\u202f\u2009'\u2019"  # between thousands
_CURRENCY = r"(?:[$€£¥₹]|USD|EUR|GBP|CHF)"
_UNIT = r"[%‰$€£¥°µμΩA-Za-z][°µμΩA-Za-z/²³·^]{0,11}[23.]?"
_DIGITS = rf"[.,]?[0-9][0-9.,{_GAPS}]*(?:[eE][-+]?[0-9]+)?"
_LIKE_A_NUMBER = re.compile(
    rf"[-−+(<>~≈]? ?{_CURRENCY}? ?[-−]?{_DIGITS}[-)]?|[-+]?(?:inf|Inf|Infinity)"
)
_WITH_A_UNIT = re.compile(rf"[-−+]?(?P<amount>{_DIGITS})(?P<unit>{_UNIT})")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATES = (
    r"[0-9]{1,4}[-/.][0-9]{1,2}[-/.](?:[0-9]{4}|[0-9]{1,2})(?:[ T,].*)?",
    r"[0-9]{4}[-/][01][0-9]",
    r"(?:[0-9]+ days?,? )?[0-9]{1,2}:[0-9]{2}.*",
    rf"[0-9]{{1,2}}[-. ]+{_MONTH}(?:[-., ]+[0-9]{{2,4}}.*)?",
    rf"{_MONTH}[-. ]+[0-9][-0-9,: ]*",
)
_DATE = re.compile("|".join(_DATES), re.IGNORECASE)
_SAMPLE = 100  # cells that tell what a column holds
OTHER_MARK = {".": ",", ",": "."}


def _number(mark: str) -> str:
    """What can be read under this decimal mark, as a pattern for both Python and Arrow."""
    whole = f"(?:[1-9][0-9]{{0,2}}(?:[{OTHER_MARK[mark]}{_GAPS}][0-9]{{3}})+|[0-9]+)"
    digits = f"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    return f"[-−+]?(?:{digits}|inf|Inf|Infinity)"


_NUMBER = {mark: re.compile(_number(mark)) for mark in OTHER_MARK}


def is_like_a_number(cell: str) -> bool:
    """Whether a cell is meant as a number, though perhaps as $5 or (5), which are not read."""
    return bool(_LIKE_A_NUMBER.fullmatch(cell.strip()))


def has_trimmings(cell: str) -> bool:
    """Whether a cell that cannot be read is a number with a unit or a sign of some other kind."""
    return is_like_a_number(cell) or bool(_WITH_A_UNIT.fullmatch(cell))


def are_dates(cells: pd.Series) -> bool:
    """Whether most of these cells are dates or times of day."""
    return _are_dates(_sample(cells))


def are_quantities(cells: pd.Series) -> bool:
    """Whether most of these cells are meant as numbers, though perhaps with a unit or a slip."""
    sample = _sample(cells)
    others = [cell for cell in sample if not is_like_a_number(cell)]
    with_units = list(filter(None, map(_WITH_A_UNIT.fullmatch, others)))
    amounts = {found["amount"] for found in with_units}
    units = {found["unit"] for found in with_units}
    are_ordinals = len(units) > 1 and len(amounts) <= len(units)  # as 1st and 2nd are
    are_codes = units >= {"A", "B"}  # as 7A and 7B are
    if are_ordinals or are_codes:
        with_units = []
    words = len(others) - len(with_units)
    return bool(sample) and words <= len(sample) / 2 and not _are_dates(sample)


def values(cells: pd.Series, mark: str) -> pd.Series:
    """Floats, correctly rounded, with NaN for what is not a number under this decimal mark."""
    if mark == ".":
        with contextlib.suppress(pa.ArrowInvalid):  # most columns need none of the work below
            return _floats(cells)
    digits = cells.where(_match(cells, _number(mark)))
    digits = digits.str.replace(f"[+{OTHER_MARK[mark]}{_GAPS}]", "", regex=True)
    return _floats(digits.str.replace(mark, ".").str.replace("−", "-"))


def proven_mark(cells: pd.Series) -> str | None:
    """The decimal mark that cells such as 0.5 or 1.234,5 show. 950 and 3.886 show none."""
    sample = _sample(cells)
    points = sum(bool(_NUMBER["."].fullmatch(cell)) for cell in sample)
    commas = sum(bool(_NUMBER[","].fullmatch(cell)) for cell in sample)
    if points == commas:  # then the whole column has its say
        cells = _with_a_mark(cells)
        points = _match(cells, _number(".")).sum()
        commas = _match(cells, _number(",")).sum()
    if points == commas:
        return None
    return "." if points > commas else ","


def marked(cells: pd.Series) -> pd.Series:
    """The numbers that have a point or a comma."""
    cells = _with_a_mark(cells)
    return cells[_match(cells, _number("."))]


def has_hundreds(cells: pd.Series) -> bool:
    """Beside a whole number such as 950, 3.886 may well be thousands."""
    return bool(_match(cells, "[-−+]?[1-9][0-9]{1,2}").any())


def _are_dates(sample: list[str]) -> bool:
    return sum(bool(_DATE.fullmatch(cell)) for cell in sample) > len(sample) / 2


def _floats(cells: pd.Series) -> pd.Series:
    return pd.Series(np.array(pc.cast(pa.array(cells), pa.float64())), cells.index)


def _with_a_mark(cells: pd.Series) -> pd.Series:
    return cells[cells.str.contains("[.,]", na=False).astype(bool)]


def _match(cells: pd.Series, pattern: str) -> pd.Series:
    return cells.str.fullmatch(pattern, na=False).astype(bool)


def _sample(cells: pd.Series) -> list[str]:
    """Cells from all over a column, and none that is missing."""
    present = pa.array(cells).drop_null()
    return present[:: 1 + len(present) // _SAMPLE].to_pylist()
