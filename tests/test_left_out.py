"""The one-step estimates of left-out rows, against really leaving each row out."""

import numpy as np
import pytest
from scipy import optimize

from jaxevo import problems
from jaxevo.choosing import families, leverage, predictions, probes
from jaxevo.choosing.choice import Choice
from jaxevo.choosing.families import FormulaFamily, NetworkFamily
from jaxevo.choosing.ridge import Ridge
from jaxevo.choosing.validation import Validation
from jaxevo.networks.activations import BUILT_IN, IDENTITY
from jaxevo.networks.network import Network, Node
from jaxevo.trees.expression.algebra import ADD, EXP, MUL
from jaxevo.trees.expression.symbols import Input
from jaxevo.trees.tree import Tree


def refitted_without_each(predict, start, table):
    """The best constants, and each row's output from the best constants for the other rows."""

    def fit(weights, start):
        def error(constants):
            return weights @ table.loss.of(np, predict(constants), table.scaled_y[:, 0])

        return optimize.minimize(error, start, tol=1e-10).x

    best, rows = fit(table.weights, start), np.arange(len(table))
    return best, np.array([predict(fit(table.weights * (rows != n), best))[n] for n in rows])


@pytest.mark.parametrize("kind", [problems.Regression, problems.Classification])
@pytest.mark.parametrize("seed", range(2))
def test_a_formulas_left_out_rows_are_those_of_refitting_it(kind, seed, monkeypatch):
    monkeypatch.setattr(families, "prior_for", lambda loss: 0)
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, (150, 2))
    y = np.exp(1.5 * x[:, 0]) - 2 * x[:, 1] + rng.logistic(size=150)
    table = kind(x, y if kind is problems.Regression else y > 1).table

    def tree(constants):
        a, b, c, d = map(float, constants)
        return Tree(2, (ADD, a, ADD, MUL, b, EXP, MUL, c, Input(0), MUL, d, Input(1)))

    def predict(constants):
        return table.y_scaling.apply(tree(constants)(table.x))[:, 0]

    best, expected = refitted_without_each(predict, [0, 1, 1.5, -2], table)
    own = predictions.predict(tree(best), table, table.x, table.scaled_y)
    found = Choice.on(table, FormulaFamily(2.5), 100, True).left_out(tree(best), own)
    fitted, expected = (
        table.loss.of(np, f, table.scaled_y[:, 0]) for f in (predict(best), expected)
    )
    assert np.abs(found - expected).sum() < 0.3 * np.abs(fitted - expected).sum()


def test_a_networks_derivatives_are_those_of_nudging_each_weight():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30, 2))
    x = (x - x.mean(0)) / x.std(0)
    table = problems.Classification(x, np.arange(30) % 3).table
    sources = [[0, 1], [0, 2], [1, 2, 3], [3], [0, 2, 5]]  # the last reads another output
    kinds = [BUILT_IN["tanh"], BUILT_IN["relu"], IDENTITY, IDENTITY, IDENTITY]

    def network(weights):
        weights = iter(weights)
        links = [tuple((source, next(weights)) for source in own) for own in sources]
        return Network(2, 3, tuple(map(Node, kinds, [0.1] * 5, links)))

    weights = rng.normal(size=11)
    (found,) = NetworkFamily(15).sensitivities(network(weights), table, x)
    pairs = ((node, source) for node, own in enumerate(sources) for source in own)
    for step, (node, source) in zip(1e-6 * np.eye(11), pairs, strict=True):
        expected = (network(weights + step)(x) - network(weights)(x)).T / 1e-6
        np.testing.assert_allclose(found.gains[node] * found.values[source], expected, atol=1e-4)


@pytest.mark.parametrize("constants", [5, 60, 400])
def test_a_linearised_fit_is_ridge_regression(constants, monkeypatch):
    rng = np.random.default_rng(constants)
    values, weights = rng.normal(size=(constants, 100)), rng.uniform(0.5, 2, (1, 100))
    y, outputs = rng.normal(size=(1, 100)), rng.normal(size=(1, constants)) @ values
    sources = [list(range(constants))]
    sensitivity = leverage.Sensitivity(slice(1), np.ones((1, 1, 100)), sources, values, 30, outputs)
    normal = values * weights @ values.T + 30 * 2 * np.eye(constants)
    hat = values.T @ np.linalg.inv(normal) @ values * weights

    found = leverage.linearised(sensitivity, y - outputs, weights, noise=2)
    np.testing.assert_allclose(found.leverages[0], np.diag(hat))
    np.testing.assert_allclose(found.residuals[0], y[0] - hat @ y[0])
    monkeypatch.setattr(leverage, "_MOST_PRODUCTS", 0)
    estimate = leverage.linearised(sensitivity, y - outputs, weights, noise=2)
    np.testing.assert_allclose(estimate.leverages[0], np.diag(hat), rtol=0.3)


def test_a_shrunken_lines_left_out_rows_are_those_of_refitting_it():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(25, 12))
    y = 0.4 * x.sum(1) + rng.normal(size=25)
    validation = Validation.of(
        problems.Regression(x, y, sample_weight=rng.uniform(1, 2, 25)).table, 100
    )
    y, design = validation.y[:, 0], np.c_[np.ones(25), validation.x]
    coefficients, found = Ridge(validation, y).fit(validation.x.T)

    pulls = design.T @ (validation.weights * (y - design @ coefficients))
    ridge = np.diag([0] + [pulls[1] / coefficients[1]] * 12)
    assert ridge[1, 1] > 1e-3
    for row in range(25):
        weighted = design.T * (validation.weights * (np.arange(25) != row))
        expected = design[row] @ np.linalg.solve(weighted @ design + ridge, weighted @ y)
        assert found[row] == pytest.approx(expected, abs=1e-6)


def test_forward_selection_adds_the_column_that_helps_most():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(60, 8)) @ rng.normal(size=(8, 8))
    validation = Validation.of(
        problems.Regression(x, x @ rng.normal(size=8) + rng.normal(size=60)).table, 100
    )
    y, expected = validation.y[:, 0], []
    for _ in range(6):

        def error(column):
            return np.linalg.lstsq(np.c_[np.ones(60), validation.x[:, [*expected, column]]], y)[1][
                0
            ]

        expected.append(min(set(range(8)) - set(expected), key=error))
    assert Ridge(validation, y).order(validation.x.T, np.zeros(60), 6) == expected


def test_a_categorys_only_row_is_not_left_out():
    x = np.c_[np.arange(10.0), np.arange(10) == 4]
    validation = Validation.of(problems.Regression(x, x.sum(1)).table, 100)
    assert validation.x[validation.shares == 0].tolist() == [[4, 1]]


def test_probes_reach_a_little_further_and_keep_signs_levels_and_correlations():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 60))
    x = np.c_[a, a + 0.1 * b, np.exp(2 * b), rng.integers(3, size=60)]
    rows = probes.like(x)
    assert 0.002 < np.mean(rows[:, 0] > a.max()) < 0.05
    assert np.corrcoef(rows[:, :2].T)[0, 1] > 0.97
    assert 0 < rows[:, 2].min() < x[:, 2].min()
    assert set(rows[:, 3]) == {0, 1, 2}


def test_probes_pair_a_rare_category_with_other_rows_inputs():
    x = np.c_[np.linspace(0, 1, 100), np.arange(100) == 0, np.arange(100) > 0]
    rows = probes.like(x)
    assert rows[rows[:, 1] == 1, 0].max() > 0.8
    assert (rows[:, 1] + rows[:, 2] == 1).all()
