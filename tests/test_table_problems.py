import math

import jax
import numpy as np
import pandas as pd
import pytest

from jaxevo import GP, NNDT, LearningGP, SumOfBlocks, evolve, problems
from tests.helpers import exported

RNG = np.random.default_rng(0)
X = RNG.uniform(-2, 2, (200, 3))
Y = X[:, 0] * X[:, 1] + X[:, 2] + 0.05 * RNG.normal(size=200)
ALGORITHMS = {
    "gp": GP(population=500),
    "gp-mgg": GP(population=500, selection="mgg"),
    "learning-gp": LearningGP(population=500),
    "blocks": SumOfBlocks(),
    "networks": NNDT.for_tables(population=8),
}
each_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS.values(), ids=ALGORITHMS)


def r2(predictions, y, weights=None):
    unit = np.ptp(y)
    spread = np.average(((y - np.average(y, weights=weights)) / unit) ** 2, weights=weights)
    return 1 - np.average(((predictions - y) / unit) ** 2, weights=weights) / spread


@each_algorithm
def test_reported_fitness_is_that_of_the_predictions_and_of_the_export(algorithm):
    weights = np.linspace(0, 3, 200)
    result = evolve(algorithm, problems.Regression(X, Y, sample_weight=weights), generations=30)
    predictions = result.best(X)[:, 0]
    assert result.fitness == pytest.approx(r2(predictions, Y, weights), abs=1e-9)
    assert result.fitness == pytest.approx(max(r.best_fitness for r in result.history), abs=1e-3)
    assert result.fitness > 0.97
    np.testing.assert_allclose([exported(result.best)(*row) for row in X], predictions, atol=1e-9)
    assert len(result.population) == algorithm.population
    assert not r2(result.population[0](X)[:, 0], Y, weights) < -0.1  # it is in the user's units

    sizes, fitness = np.array([(entry.model.size, entry.fitness) for entry in result.front]).T
    assert (np.diff(sizes) > 0).all()
    assert (np.diff(fitness) > 0).all()


@each_algorithm
@pytest.mark.parametrize(
    ("x_scale", "x_offset", "y_scale", "y_offset"),
    [([1e-9, 1e7, 86400], [0, 0, 1.7e9], 1e-30, 0), (1, 0, 1, 1e9), (1e150, 0, 1e200, 0)],
)
def test_scale_and_offset_do_not_matter(algorithm, x_scale, x_offset, y_scale, y_offset):
    x, y = X * x_scale + x_offset, Y * y_scale + y_offset
    result = evolve(algorithm, problems.Regression(x, y), generations=30)
    assert r2(result.best(x)[:, 0], y) == pytest.approx(result.fitness, abs=1e-6)
    assert result.fitness > 0.97


@pytest.mark.parametrize("name", ["gp", "networks"])
def test_other_units_row_order_and_repeats_give_the_very_same_search(name):
    def history(x, y, **options):
        result = evolve(ALGORITHMS[name], problems.Regression(x, y, **options), generations=6)
        return [report.best_fitness for report in result.history]

    counts = 1 + np.arange(200) % 3
    shuffled = RNG.permutation(np.repeat(np.arange(200), counts))
    expected = history(X * 1e3, Y, sample_weight=counts)
    assert history(X[shuffled] * 1e-6, 7 * Y[shuffled] - 40) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", ["gp", "blocks"])
def test_an_exact_formula_is_solved_and_printed_plainly(name):
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    result = evolve(ALGORITHMS[name], problems.Regression(frame, 2.5 * frame.a * frame.b + 1))
    assert (result.reason, result.solved, str(result.best)) == ("solved", True, "2.5 * a * b + 1")
    np.testing.assert_array_equal(result.best(frame[["c", "b", "a"]]), result.best(X))


@pytest.mark.parametrize("name", ["gp", "blocks", "networks"])
def test_absolute_loss_shrugs_off_outliers(name):
    y = X[:, 2] + np.where(np.arange(200) % 20 == 0, 30, 0)
    model = evolve(
        ALGORITHMS[name], problems.Regression(X, y, loss="absolute"), generations=20
    ).best
    assert np.median(abs(model(X)[:, 0] - X[:, 2])) < 0.1


@pytest.mark.parametrize("name", ["gp", "gp-mgg", "blocks", "networks"])
@pytest.mark.parametrize("loss", ["logistic", "squared"])
@pytest.mark.parametrize("classes", [[True, False], ["b", "a", "=c"]])
def test_classification_takes_any_labels(name, loss, classes):
    y = np.array(classes)[X[:, : len(classes)].argmax(1)]
    result = evolve(ALGORITHMS[name], problems.Classification(X, y, loss=loss), generations=40)
    assert np.mean(result.best.classify(X) == y) > 0.9
    chances = result.best.probabilities(X)
    np.testing.assert_allclose(chances.sum(1), 1)
    np.testing.assert_array_equal(np.sort(classes)[chances.argmax(1)], result.best.classify(X))


@each_algorithm
@pytest.mark.parametrize(
    ("x", "y"), [(X, np.full(200, 3.5)), (np.ones((200, 1)), Y), (X[:2], Y[:2])]
)
def test_degenerate_tables_give_a_finite_model(algorithm, x, y):
    result = evolve(algorithm, problems.Regression(x, y), generations=5)
    assert np.mean((result.best(x)[:, 0] - y) ** 2) <= 1.01 * y.var() + 1e-3


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: problems.Regression([[1, 2], [3, np.nan]], [1, 2]), r"X\[1, 1\] is nan"),
        (lambda: problems.Regression([[1], [3]], [1, np.inf]), r"y\[1\] is inf"),
        (lambda: problems.Regression([[1]], [1]), "number of rows must be a whole number from 2"),
        (lambda: problems.Regression(X, Y[1:]), r"y must have shape \[200\].*not \[199\]"),
        (lambda: problems.Regression(Y, Y), r"X must have shape \[rows, inputs\]"),
        (lambda: problems.Regression([["a"], ["b"]], [1, 2]), "X must hold only numbers"),
        (lambda: problems.Regression(X * 1j, Y), "X must hold real numbers"),
        (lambda: problems.Regression(X, Y, loss="huber"), "'squared' or 'absolute'"),
        (lambda: problems.Regression(X, Y, sample_weight=Y), "must not be negative"),
        (
            lambda: problems.Regression(pd.DataFrame(X, columns=[*"aab"]), Y),
            "two columns named 'a'",
        ),
        (lambda: problems.Classification(X, ["a"] * 200), "only one class"),
        (lambda: problems.Classification(X[:3], ["a", None, "b"]), "none missing"),
        (lambda: problems.Classification(X[:3], [1, np.nan, 2]), "none missing"),
        (lambda: problems.Classification(X, Y), "at most 100 classes, not 200"),
        (lambda: evolve(LearningGP(), problems.Classification(X, X.argmax(1))), "use GP"),
        (lambda: evolve(SumOfBlocks(), problems.XOR()), "needs a Regression"),
        (lambda: evolve(GP(learning_steps=1), problems.XOR()), "needs a Regression"),
        (lambda: evolve(LearningGP(), problems.DoublePole()), "use GP"),
        (lambda: SumOfBlocks(primitives=["add", "tanh"]), "for tanh use GP"),
    ],
)
def test_bad_input_is_refused_before_the_search(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize(
    "algorithm",
    [
        GP(population=9000, learning_steps=2, learning_share=0.01),
        SumOfBlocks(population=3000),
        NNDT.for_tables(),
    ],
)
def test_one_seed_gives_one_result_on_any_number_of_threads(algorithm, monkeypatch):
    def run(threads):
        monkeypatch.setenv("JAXEVO_THREADS", str(threads))
        result = evolve(algorithm, problems.Regression(X, Y), generations=4, target=math.inf)
        return result.best, result.history

    assert run(1) == run(3)


@pytest.mark.parametrize("name", ["gp", "blocks"])
def test_a_shifted_input_stays_whole_so_that_float32_can_follow_the_formula(name):
    x = np.column_stack([1e6 + np.arange(101), X[:101, 0]])
    model = evolve(ALGORITHMS[name], problems.Regression(x, 0.37 * np.arange(101))).best
    assert str(model) == "0.37 * (x0 - 1000050) + 18.5"
    np.testing.assert_allclose(jax.jit(model)(x.astype(np.float32)), model(x), atol=1e-5)
