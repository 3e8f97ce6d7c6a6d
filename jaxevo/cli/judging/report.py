"""The summary of a fit, in words."""

from typing import Any

import numpy as np

from jaxevo.cli.judging.figures import Figures
from jaxevo.cli.preparing import identifiers
from jaxevo.cli.preparing.selecting import Selection
from jaxevo.core.model import Model
from jaxevo.tables.losses import Loss
from jaxevo.trees.tree import Tree

_NAMES = {
    "rmse": "RMSE",
    "r2": "R2",
    "mae": "MAE",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
}
_SPLITS = {"stretches": "whole stretches of the file", "last": "the last in the file"}
_MOST_OUTLIERS = 8  # that get a line each
_FEW_ROWS = 10


def hints(
    model: Model, data: Selection, testing: np.ndarray, verdict: dict[str, Any], loss: Loss
) -> list[str]:
    """What a reader of the figures should know before trusting them."""
    found = [
        f"{name!r} counts the rows; if it is only an identifier, pass it to --ignore"
        for name in data.inputs[model.used_columns].select_dtypes("number")
        if identifiers.may_be_identifier(name, data.inputs[name])
    ]
    if not testing.any():
        return found
    if testing.sum() < _FEW_ROWS:
        found.append("so few rows are held out that their figures are rough")
    absent = set(data.target) - set(data.target[testing]) if data.classify else set()
    if absent:
        names = ", ".join(map(repr, sorted(absent)))
        found.append(f"too few rows are {names} to hold one out, so that is untested")

    def error(figures: Figures) -> float:
        return _error_on_classes(figures) if data.classify else _error_on_numbers(figures, loss)

    own = error(verdict["test"])
    constant = error(verdict["baselines"]["constant"])
    linear = error(verdict["baselines"]["linear"])
    if own >= 0.99 * constant:
        found.append("on the held-out rows, this model does no better than a constant")
    elif own > 1.1 * linear + 0.02 * constant:
        found.append("on the held-out rows, a linear model does better than this one")
    return found


def as_text(summary: dict[str, Any], model: Model, split_reason: str | None) -> str:
    """The report, from the `summary` that --json prints and the reason for its kind of split."""
    lines = [f"Left out {note}" for note in summary["left_out"]]
    lines += _equations(model, summary["target"])
    lines.append(f"Trained on {_with_rows(summary['train'])}")
    lines += _held_out(summary, split_reason)
    lines += _outliers(summary["outliers"], summary["target"])
    lines += [f"Note: {hint}" for hint in summary["hints"]]
    lines.append(f"Size {model.size}, found in {summary['seconds']:.1f} s on {summary['device']}")
    return "\n".join(lines)


def _error_on_classes(figures: Figures) -> float:
    balanced = figures["balanced_accuracy"]
    return 1 - (figures["accuracy"] if balanced is None else balanced)


def _error_on_numbers(figures: Figures, loss: Loss) -> float:
    error = figures["mae" if loss.aims_at_the_median else "rmse"]
    return np.inf if error is None else error


def _equations(model: Model, target: str) -> list[str]:
    heads = [target if target.isprintable() else repr(target)]
    if classes := model.labels.classes:
        heads = [f"log-odds of {label!r}" for label in classes[-model.outputs :]]
    if isinstance(model, Tree):
        formulas = str(model).split("\n")
        return [f"{head} = {formula}" for head, formula in zip(heads, formulas, strict=True)]
    return [str(model), *(f"  y{n} is {head}" for n, head in enumerate(heads))]


def _held_out(summary: dict[str, Any], reason: str | None) -> list[str]:
    if summary["split"] == "none":
        return [f"Nothing was held out, as {reason}; the error on new rows may be larger"]
    lines = [
        f"Held out {_with_rows(summary['test'])}",
        f"  a constant gets {_listed(summary['baselines']['constant'])}",
        f"  a linear model gets {_listed(summary['baselines']['linear'])}",
    ]
    if summary["test"]["outliers"]:
        lines.append(f"  with the likely mistakes, {_listed(summary['test_with_outliers'])}")
    if reason:
        lines.append(f"  these are {_SPLITS[summary['split']]}, since {reason}")
    return lines


def _outliers(outliers: list[dict[str, Any]], target: str) -> list[str]:
    lines = []
    for row in outliers[:_MOST_OUTLIERS]:
        if "predicted" not in row:
            cause = "an input is far from the rest of its column"
        else:
            predicted = "nothing" if row["predicted"] is None else f"{row['predicted']:.6g}"
            cause = f"{target!r} is {row['value']:.10g}, where the model gives {predicted}"
        lines.append(f"Likely mistake in line {row['line']}: {cause}")
    if more := len(outliers[_MOST_OUTLIERS:]):
        lines.append(f"  and in {more:,} more lines, which --json lists")
    return lines


def _with_rows(figures: Figures) -> str:
    parts = [_listed(figures)]
    if figures["undefined"]:
        parts.append(f"undefined in {figures['undefined']:,}")
    if count := figures["outliers"]:
        noun = "mistake" if count == 1 else "mistakes"
        parts.append(f"not counting {count:,} likely {noun}")
    return f"{figures['rows']:,} rows: {', '.join(filter(None, parts))}"


def _listed(figures: Figures) -> str:
    known = (key for key in _NAMES if figures.get(key) is not None)
    return ", ".join(f"{_NAMES[key]} {figures[key]:.4g}" for key in known)
