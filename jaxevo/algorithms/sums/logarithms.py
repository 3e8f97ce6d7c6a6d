"""Climbs in logs: a sum that fits the target's logarithm stands for a product that fits it."""

import dataclasses

import numpy as np

from jaxevo.algorithms.sums.fitting import Sum, Term
from jaxevo.algorithms.sums.goals import Goal
from jaxevo.algorithms.sums.proposals import LONGEST_BLOCK
from jaxevo.algorithms.sums.terms import TermMaker
from jaxevo.tables.losses import LOSSES
from jaxevo.trees.expression.algebra import ADD, DIV, EXP, LOG, MUL, SQRT, SQUARE, power, product
from jaxevo.trees.expression.symbols import Input, Symbols

_FLOOR = 1e-11  # of the logarithms' variance, an error that counts as none
_MOST_INPUTS = 12  # whose logarithms a climb starts from
_SNAP = 0.1  # a power this near to a multiple of a half is taken to be that
_MOST_HALVES = 12  # in a power that is written out as a product


def log_goal(goal: Goal, y: np.ndarray) -> Goal | None:
    """`y` is in the user's units, as centring rounds small targets away. None if any is zero."""
    sizes = np.abs(y)
    if goal.loss.is_class_likelihood or sizes.min() == 0:
        return None
    logs = np.log(sizes)
    floor = _FLOOR * logs.var() + 1e-30
    return dataclasses.replace(goal, y=logs, loss=LOSSES["squared"], floor=floor)


def unlogged(symbols: Symbols) -> Symbols:
    """b, for log(b²); anything else as it is."""
    return symbols[2:] if symbols[:2] == (LOG, SQUARE) else symbols


def logs_of_inputs(goal: Goal, maker: TermMaker) -> tuple[Term, ...]:
    """The terms of a power law in the inputs that are positive."""
    lows = maker.domain.ranges[0]
    positive = np.flatnonzero(lows > 0)[:_MOST_INPUTS].tolist()
    terms = (maker.term(goal, (LOG, SQUARE, Input(column))) for column in positive)
    return tuple(term for term in terms if term is not None)


def exponential(logs: Sum, goal: Goal, maker: TermMaker) -> Term | None:
    """One term, Π base^power × exp(the rest), from a sum that fits the logarithm."""
    above: list[Symbols] = []
    below: list[Symbols] = []
    rest: list[Symbols] = []
    for term, coefficient in zip(logs.terms, logs.coefficients[1:].tolist(), strict=True):
        slope = coefficient / term.spread
        base = unlogged(term.symbols)
        exponent = 2 * slope  # as the term is log(base²)
        halves = round(2 * exponent)
        is_plain_power = abs(exponent - halves / 2) <= _SNAP and abs(halves) <= _MOST_HALVES
        if base == term.symbols:
            rest.append((MUL, slope, *base))
        elif is_plain_power:
            if halves:
                side = above if halves > 0 else below
                side.append(_power_in_halves(base, abs(halves), maker))
        elif maker.admits((LOG, *base)):
            rest.append((MUL, exponent, LOG, *base))
        else:
            rest.append((MUL, slope, *term.symbols))
    if rest:
        additions = (ADD,) * (len(rest) - 1)
        above.append((EXP, *additions, *sum(rest, ())))
    symbols = product(above or [(1.0,)])
    if below:
        symbols = (DIV, *symbols, *product(below))
    if len(symbols) > LONGEST_BLOCK or not maker.admits(symbols):
        return None
    return maker.term(goal, symbols)


def _power_in_halves(base: Symbols, halves: int, maker: TermMaker) -> Symbols:
    if halves % 2 == 0:
        return power(base, halves // 2)
    if not maker.admits((SQRT, *base)):  # the logarithm of its square hid its sign
        base = (MUL, -1.0, *base)
    return power((SQRT, *base), halves)
