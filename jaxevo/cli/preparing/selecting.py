"""Which columns and rows of a sheet a fit uses, and why it leaves the others out."""

import argparse
import unicodedata
from typing import NamedTuple

import pandas as pd

from jaxevo.cli.preparing import identifiers
from jaxevo.cli.reading import numerals
from jaxevo.cli.reading.grid import lines_of, plain
from jaxevo.cli.reading.sheet import Sheet
from jaxevo.data import frames
from jaxevo.tables.losses import TaskName

FEWEST_ROWS = 3
_FEW_CODES = 10  # a target of so few whole numbers may be classes


class Selection(NamedTuple):
    inputs: pd.DataFrame  # floats, and categories
    target: pd.Series  # floats to regress on, or text to classify
    classify: bool
    has_dates: bool  # in order, in a column that was left out
    left_out: list[str]
    hints: list[str]

    @property
    def task(self) -> TaskName:
        return "classification" if self.classify else "regression"


def select(sheet: Sheet, options: argparse.Namespace) -> Selection:
    """The complete rows of the columns that can be used, under the options of `jaxevo fit`."""
    hints = list(sheet.hints)
    left_out = list(sheet.left_out)
    target_name = sheet.find(options.target)
    ignored = set(map(sheet.find, options.ignore))
    kept = set(map(sheet.find, options.keep))
    coded = set(map(sheet.find, options.category))
    task = options.task
    if task is None and target_name in coded:
        task = "classification"
    target = _target(sheet, target_name, task, as_written=target_name in coded, hints=hints)
    classify = target.dtype == object
    classes = target if classify else None

    inputs = {}
    has_dates = False
    for name in sheet.cells.columns.drop(target_name):
        text = sheet.text(name)
        written = sheet.cells[name].fillna("")
        is_coded = name in coded
        reason = "--ignore names it" if name in ignored else _why_too_empty(text)
        if reason is None:
            numbers = None if is_coded else sheet.numbers(name)
            if numbers is None:
                reason = _why_not_text(written, is_coded)
            elif name not in kept and identifiers.is_identifier(name, numbers, classes):
                reason = "it only numbers the rows, or names them; --keep uses it"
        if reason:
            left_out.append(f"column {name!r}: {reason}")
            has_dates |= _are_dates_in_order(text.dropna())
        elif numbers is None:  # an empty cell is a category too, so a remark costs no row
            inputs[name] = _labels(written, as_written=is_coded, hints=hints)
        else:
            inputs[name] = numbers
    if not inputs:
        raise ValueError("; ".join([f"{sheet.name} has no input column", *left_out]))

    complete = _complete_rows(sheet, pd.DataFrame(inputs | {target_name: target}), left_out)
    x = complete[list(inputs)]
    x = x.astype({name: "category" for name in x if x[name].dtype == object})
    return Selection(x, complete[target_name], classify, has_dates, left_out, hints)


def _complete_rows(sheet: Sheet, table: pd.DataFrame, left_out: list[str]) -> pd.DataFrame:
    """The target is the table's last column. A note on any other rows is added to `left_out`."""
    complete = table.dropna()
    notes = [_note_on_gaps(sheet, table)] if len(complete) < len(table) else []
    if len(complete) < FEWEST_ROWS:
        fault = f"{sheet.name} has {len(complete)} complete rows, and a fit needs {FEWEST_ROWS}"
        raise ValueError("; ".join([fault, *notes]))
    left_out += notes
    return complete


def _target(
    sheet: Sheet, name: str, task: TaskName | None, as_written: bool, hints: list[str]
) -> pd.Series:
    """Floats to regress on, or text to classify. Without a `task`, the cells decide which."""
    text = sheet.text(name)
    numbers = None if task == "classification" else sheet.numbers(name)
    if numbers is None:
        if task == "regression":
            raise ValueError(f"{sheet.name}: {name!r} holds text, so it can only be classified")
        is_free_text = text.nunique() > max(_FEW_CODES, text.count() / 2)
        if task is None and (is_free_text or numerals.are_dates(text)):
            raise ValueError(
                f"{sheet.name}: {name!r} is neither numbers nor classes, as it has"
                f" {text.nunique():,} different texts, such as {text.dropna().iloc[0]!r};"
                " if they are classes, pass --task classification"
            )
        return _labels(text, as_written, hints)
    if task is None and numbers.nunique() == 2:
        spelled_alike = text.groupby(numbers).transform("first")  # 1 and 1.0 are one
        return _labels(spelled_alike, as_written=True, hints=hints)
    is_few = 2 < numbers.nunique() <= min(_FEW_CODES, numbers.count() / 2)
    if task is None and is_few and (numbers.dropna() % 1 == 0).all():
        hints.append(
            f"{name!r} has only {numbers.nunique()} values, and is fitted as a quantity;"
            " if they are codes for classes, pass --task classification"
        )
    return numbers


def _labels(text: pd.Series, as_written: bool, hints: list[str]) -> pd.Series:
    """Spellings that differ only in case or spacing take the commonest one."""
    spellings: dict[str, list[str]] = {}
    for cell in text.value_counts().index:
        spellings.setdefault(plain(cell), []).append(cell)
    labels = {cell: unicodedata.normalize("NFC", cell) for cell in text.dropna().unique()}
    if not as_written and len(spellings) > 1:  # with one left, as of AA, Aa and aa, case matters
        for usual, *others in spellings.values():
            if differing := [cell for cell in others if labels[cell] != labels[usual]]:
                hints.append(
                    f"in {text.name!r}, {', '.join(map(repr, differing))} is read as {usual!r};"
                    " --category keeps them apart"
                )
            labels |= dict.fromkeys(others, labels[usual])
    return text.astype(object).map(labels).astype(object)


def _why_too_empty(text: pd.Series) -> str | None:
    if text.isna().mean() <= 0.5:
        return None
    words = text.dropna()
    is_ticked = len(words) >= FEWEST_ROWS and words.nunique() == 1  # as with an x in some rows
    if is_ticked and words.iloc[0].lower() != "true" and not numerals.are_quantities(words):
        return None
    return f"{text.isna().sum():,} of its {len(text):,} cells are missing"


def _why_not_text(cells: pd.Series, is_coded: bool) -> str | None:
    text = cells[cells != ""]
    levels = cells.nunique()
    if not is_coded and numerals.are_dates(text):
        return "it holds dates or times"
    if levels == 1:
        return "it is the same in every row"
    if is_coded and levels <= frames.MAX_LEVELS:
        return None
    if text.is_unique:
        return "its text differs in every row"
    return frames.why_not_categories(levels, len(text))


def _are_dates_in_order(text: pd.Series) -> bool:
    """Each date's rows lie together, which can be seen without knowing how dates are written."""
    codes, dates = pd.factorize(text)
    runs = (pd.Series(codes).diff() != 0).sum()
    return numerals.are_dates(text) and len(dates) > 1 and runs == len(dates)


def _note_on_gaps(sheet: Sheet, table: pd.DataFrame) -> str:
    gaps = table.isna()
    columns = ", ".join(f"{name!r} ({count})" for name, count in gaps.sum().items() if count)
    note = f"{lines_of(table.index[gaps.any(axis=1)].tolist())}: missing cells in {columns}"
    target = table.columns[-1]
    tokens = set(sheet.cells[target][gaps[target]].dropna()) - {""}
    if tokens and table[target].dtype == object:
        return f"{note}; if {max(tokens)!r} is a class, pass --missing ''"
    return note
