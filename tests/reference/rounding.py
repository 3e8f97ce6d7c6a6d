"""Comparing float32 results with a float64 reference, on cases that may be ill-conditioned."""

import math
import random

import numpy as np

ERROR = 3e-7  # of one operation in float32, with the fast sines and exponentials
LARGEST, SMALLEST = float(np.finfo("f").max), float(np.finfo("f").tiny)
SHAKES = 40


def exact(value, scale=None):
    return value


def shaker(seed):
    """A stand-in for float32: it has that range, and errs at random by about as much.

    The error is in proportion to the value, or to `scale` where a sum may have cancelled.
    """
    rng = random.Random(seed)

    def shake(value, scale=None):
        if np.ndim(value):
            return np.array([shake(part, scale) for part in value])
        if abs(value) > LARGEST:
            raise OverflowError
        error = ERROR * rng.uniform(-1, 1) * (value if scale is None else scale)
        return 0.0 if abs(value + error) < SMALLEST else value + error

    return shake


def assert_agrees(found, cases, reference, *, atol=0.0, rtol=0.0):
    """Each found value is `reference(case, exact)`, where -inf stands for undefined.

    A case is excused only if the reference itself moves about as far when it is shaken.
    """
    excused = 0
    for value, case in zip(np.ravel(found).tolist(), cases, strict=True):
        expected = reference(case, exact)
        if math.isclose(value, expected, abs_tol=atol, rel_tol=rtol):
            continue
        shaken = [expected, *(reference(case, shaker(seed)) for seed in range(SHAKES))]
        finite = [each for each in shaken if math.isfinite(each)]
        message = (
            f"{value} for {expected}, which shakes from {min(shaken)} to {max(shaken)}: {case}"
        )
        if math.isfinite(value) and finite:
            margin = max(finite) - min(finite) + atol + rtol * abs(value)
            assert min(finite) - margin <= value <= max(finite) + margin, message
        else:
            assert value in shaken, message
        excused += 1
    assert excused <= np.size(found) / 4, "too few cases are well-conditioned to show anything"
