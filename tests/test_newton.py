"""Linear fits under every loss, and the sample of a long table that they run on."""

import numpy as np
import pytest
from scipy import optimize

from jaxevo import problems
from jaxevo.tables.losses import LOSSES
from jaxevo.tables.newton import fit_linear


@pytest.mark.parametrize("name", LOSSES)
@pytest.mark.parametrize("seed", range(8))
def test_a_fit_reaches_the_least_loss_from_any_start(name, seed):
    rng, loss = np.random.default_rng(seed), LOSSES[name]
    design = np.vstack([np.ones(3000), rng.standard_t(3, (3, 3000))])
    y = design[1] + design[2] + rng.standard_t(2, 3000)
    if name == "logistic":
        y = 1.0 * (y > np.quantile(y, 1 - 0.5 ** (1 + seed)))
    weights = rng.dirichlet(np.full(3000, 5))
    near = 30 * rng.normal(size=4) @ design if seed % 2 else None
    found = fit_linear(loss, design, y, weights, ridge=0, observations=3000, near=near)

    def error(coefficients):
        return weights @ loss.of(np, coefficients @ design, y)

    assert found.error == pytest.approx(error(found.coefficients))
    least = optimize.minimize(error, found.coefficients, method="Powell").fun
    assert (found.error - least) * 3000 < 0.5  # far less than one constant's worth


def test_a_sample_keeps_a_rare_class_and_its_rate():
    rng = np.random.default_rng(0)
    table = problems.Classification(rng.normal(size=(100_000, 3)), np.arange(100_000) < 20).table
    rows, weights, _ = table.sample(1000)
    assert len(rows) <= 1000
    assert table.y[rows].sum() == 20
    assert weights @ table.y[rows, 0] == pytest.approx(20 / 100_000, rel=0.01)


def test_a_sample_keeps_the_rows_that_a_line_misses():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (100_000, 2))
    in_a_corner = (x > 0.97).all(1)
    table = problems.Regression(x, x[:, 0] - in_a_corner + 0.01 * rng.normal(size=100_000)).table
    assert (table.x[table.sample(1000).rows] > 0.97).all(1).sum() == in_a_corner.sum() > 10


@pytest.mark.parametrize(("inputs", "evidence"), [("measured", 30), ("few values", 3000)])
def test_repeats_are_evidence_only_where_observations_can_coincide(inputs, evidence):
    rng = np.random.default_rng(0)
    x, y = rng.integers(5, size=(3000, 2)), rng.integers(2, size=3000)
    if inputs == "measured":
        x, y = np.tile(rng.normal(size=(30, 2)), (100, 1)), np.tile(y[:30], 100)
    assert problems.Classification(x, y).table.evidence == evidence
