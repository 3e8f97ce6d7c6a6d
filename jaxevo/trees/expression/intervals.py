"""Interval arithmetic in kernels. Each primitive's own rule is beside it, in primitives.py."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from jaxevo.host.kernels import helper, inlined


class Interval(NamedTuple):
    """All the numbers from `low` to `high`."""

    low: float
    high: float


UNBOUNDED = Interval(math.nan, math.nan)  # a value that may be undefined, or is past a rule's limit

# A helper that takes an interval for each argument, and gives one that holds every result.
Rule = Callable[..., Interval]
RuleByCode = Callable[[int, Interval, Interval], Interval]


def rule_by_code(rules: Sequence[Rule | None], arities: Sequence[int]) -> RuleByCode:
    """For kernels, `(code, a, b)` that applies `rules[code]`. A rule of one argument ignores `b`.

    A kernel that indexed a list of functions could not be cached on disk. So this is a chain of
    `if`s, which is inlined where it is called. A code whose rule is None gives UNBOUNDED.
    """
    chain: RuleByCode = _no_rule
    for code, (rule, arity) in enumerate(zip(rules, arities, strict=True)):
        if rule is not None:
            chain = _with_rule(chain, code, rule, arity)
    return chain


@helper
def _no_rule(code: int, a: Interval, b: Interval) -> Interval:
    return UNBOUNDED


def _with_rule(others: RuleByCode, own_code: int, rule: Rule, arity: int) -> RuleByCode:
    def of_one(code: int, a: Interval, b: Interval) -> Interval:
        return rule(a) if code == own_code else others(code, a, b)

    def of_two(code: int, a: Interval, b: Interval) -> Interval:
        return rule(a, b) if code == own_code else others(code, a, b)

    return inlined({1: of_one, 2: of_two}[arity])
