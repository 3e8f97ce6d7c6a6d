"""Tunes the constants inside a sum's terms, by Levenberg-Marquardt steps."""

import numpy as np

from jaxevo.algorithms.sums.fitting import Sum, design_of, fit
from jaxevo.algorithms.sums.logarithms import unlogged
from jaxevo.algorithms.sums.terms import TermMaker
from jaxevo.trees.expression.symbols import Symbols

_MOST_STEPS = 6
_TRIES = 3  # for each step, each more damped than the last
_FIRST_DAMPING = 1e-4
_DAMPING_RISE = 100  # after a try that fails
_DAMPING_FALL = 10  # after one that succeeds
_LEAST_GAIN = 0.5  # in misfit, roughly, for which another step is taken
_PAST_THE_FLOOR = 1e-3  # an exact fit is tuned to this share of it, so that its constants round
_NUDGE = 1e-7  # the relative change by which slopes are measured

Place = tuple[int, int]  # of a constant: its term, and its position among that term's symbols


def tuned(total: Sum, maker: TermMaker) -> Sum:
    """The same sum, with constants that fit at least as well."""
    places = [
        (index, position)
        for index, term in enumerate(total.terms)
        for position, symbol in enumerate(term.symbols)
        if isinstance(symbol, float)
    ]
    damping = _FIRST_DAMPING
    for _ in range(_MOST_STEPS):
        if not places or total.error <= _PAST_THE_FLOOR * total.goal.floor:
            break
        normal, pull = _normal_equations(total, places)
        for _ in range(_TRIES):
            damped = normal + np.diag(damping * np.diag(normal) + 1e-30)
            trial = _stepped(total, places, np.linalg.solve(damped, pull), maker)
            if trial is not None and trial.error < total.error:
                break
            damping *= _DAMPING_RISE
        else:
            break
        damping /= _DAMPING_FALL
        gain = (1 - trial.error / total.error) * total.goal.evidence
        total = trial
        if gain < _LEAST_GAIN:
            break
    return total


def _normal_equations(total: Sum, places: list[Place]) -> tuple[np.ndarray, np.ndarray]:
    """For relative changes of the constants, given that the weights will be fitted again."""
    slopes = []
    for index, position in places:
        term = total.terms[index]
        nudged = total.goal.values(_scale_constant(term.symbols, position, 1 + _NUDGE))
        change = (nudged - term.mean) / term.spread - term.column
        slopes.append(total.coefficients[1 + index] * change / _NUDGE)
    jacobian = np.nan_to_num(slopes, posinf=0, neginf=0)  # [constants, rows]
    # What the weights can follow is projected out.
    design = design_of(total.goal, total.terms)
    jacobian -= (jacobian * total.row_weights) @ design.T @ total.inverse @ design
    weighted = jacobian * total.row_weights
    return weighted @ jacobian.T, weighted @ total.residual


def _stepped(total: Sum, places: list[Place], steps: np.ndarray, maker: TermMaker) -> Sum | None:
    """None if a term would no longer be bounded, or would be constant."""
    changed: dict[int, Symbols] = {}
    for (index, position), step in zip(places, steps.tolist(), strict=True):
        symbols = changed.get(index, total.terms[index].symbols)
        changed[index] = _scale_constant(symbols, position, 1 + step)
    terms = list(total.terms)
    for index, symbols in changed.items():
        term = maker.term(total.goal, symbols) if maker.admits(unlogged(symbols)) else None
        if term is None:
            return None
        terms[index] = term
    return fit(total.goal, tuple(terms), near=total.outputs)


def _scale_constant(symbols: Symbols, position: int, factor: float) -> Symbols:
    scaled = factor * symbols[position]  # type: ignore[operator]
    return (*symbols[:position], scaled, *symbols[position + 1 :])
