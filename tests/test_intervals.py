import numpy as np
import pytest

from jaxevo.algorithms.sums import codes
from jaxevo.trees.expression.intervals import Interval, rule_by_code
from jaxevo.trees.expression.primitives import BUILT_IN

REAL = [name for name, primitive in BUILT_IN.items() if not primitive.boolean]


def random_interval(rng):
    """Of any size and sign. Some end at zero, and some are points."""
    ends = rng.normal(size=2) * 10 ** rng.uniform(-2, 1.5, 2)
    ends[1] = rng.choice([ends[1], ends[0] + ends[1], ends[0], 0], p=[0.4, 0.4, 0.1, 0.1])
    return Interval(*sorted(ends.tolist()))


@pytest.mark.parametrize("name", REAL)
def test_an_interval_rule_holds_every_value_of_its_primitive_and_little_else(name):
    primitive = BUILT_IN[name]
    rng = np.random.default_rng(0)
    points = 2001 if primitive.arity == 1 else 21
    bounded = 0
    for _ in range(400):
        arguments = [random_interval(rng) for _ in range(primitive.arity)]
        low, high = primitive.interval(*arguments)
        if np.isnan(low):
            continue
        bounded += 1
        grid = np.meshgrid(*(np.linspace(*argument, points) for argument in arguments))
        values = primitive.apply(np, *grid)
        rounding = 1e-12 * (1 + abs(low) + abs(high))
        assert low - rounding <= values.min() <= values.max() <= high + rounding, arguments
        assert high - low <= 1.01 * np.ptp(values) + rounding, arguments
    assert bounded > 100


@pytest.mark.parametrize(
    ("name", "within", "beyond"),
    [
        ("sqrt", (0, 1), (-1e-9, 1)),
        ("log", (1e-9, 1), (0, 1)),
        ("exp", (0, 30), (0, 30.1)),
        ("exp", (-500, 0), (-501, 0)),
        ("sin", (100, 130), (100, 130.1)),
        ("cos", (-15, 15), (-15, 15.1)),
    ],
)
def test_a_rule_gives_up_just_beyond_its_limit(name, within, beyond):
    rule = BUILT_IN[name].interval
    assert np.isfinite(rule(Interval(*within))).all()
    assert np.isnan(rule(Interval(*beyond))).all()


def test_rules_are_found_by_code_in_any_order():
    primitives = [BUILT_IN[name] for name in ("abs", "sub", "and", "square", "div")]
    apply = rule_by_code([each.interval for each in primitives], [p.arity for p in primitives])
    found = [apply(code, Interval(-3.0, 2.0), Interval(1.0, 4.0)) for code in range(5)]
    np.testing.assert_array_equal(found, [(0, 3), (-7, 1), (np.nan, np.nan), (0, 9), (-3, 2)])


def test_the_codes_that_checkpoints_of_sums_hold_stay_as_released():
    released = "add", "sub", "mul", "div", "square", "sqrt", "exp", "log", "sin", "cos"
    assert codes.NAMES[: len(released)] == released
