"""Tables that tempt a search to mislead, and what a default fit makes of them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV

from jaxevo import (
    NetworkClassifier,
    NetworkRegressor,
    SumOfBlocks,
    SymbolicClassifier,
    SymbolicRegressor,
    evolve,
    problems,
)
from jaxevo.choosing.choice import Choice
from jaxevo.choosing.families import FormulaFamily
from jaxevo.trees.expression.algebra import ADD, DIV, MUL, SQRT, SUB
from jaxevo.trees.expression.symbols import Input
from jaxevo.trees.tree import Tree

REGRESSORS = pytest.mark.parametrize("kind", [SymbolicRegressor, NetworkRegressor])
CLASSIFIERS = pytest.mark.parametrize("kind", [SymbolicClassifier, NetworkClassifier])


def short(kind, seed=0, **settings):
    generations = 150 if kind in (SymbolicRegressor, SymbolicClassifier) else 12
    return kind(generations=generations, random_state=seed, **settings)


@REGRESSORS
@pytest.mark.parametrize("place", ["target", "input"])
def test_a_mistyped_cell_is_named_and_does_no_harm(kind, place):
    rng = np.random.default_rng(7)
    x = rng.uniform(1, 5, (1200, 4))
    y = 2 * x[:, 0] + x[:, 1] + 0.3 * rng.normal(size=1200)
    (y if place == "target" else x[:, 0])[17] *= 10
    model = short(kind).fit(x[:200], y[:200])
    assert model.outliers_.tolist() == [17]
    assert model.score(x[200:], y[200:]) > 0.985
    (entry,) = (entry for entry in model.front_ if entry.model is model.best_)
    assert entry.fitness == pytest.approx(model.score(x[:200], y[:200]))


def test_a_mistake_that_a_line_cannot_see_is_found_by_the_formula():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (300, 2))
    truth = x[:, 0] * x[:, 1]
    y = truth + 0.01 * rng.normal(size=300)
    y[5] += 4
    model = short(SymbolicRegressor).fit(x, y)
    assert model.outliers_.tolist() == [5]
    assert model.score(x, truth) > 0.99999
    assert [report.generation for report in model.history_] == list(range(1, 174))


def test_outliers_are_counted_among_the_given_rows():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 2))
    y = x.sum(1) + 0.1 * rng.normal(size=60)
    x[40], y[[30, 40]] = x[30], 100
    model = short(SymbolicRegressor).fit(x, y, sample_weight=np.arange(60) > 3)
    assert model.outliers_.tolist() == [30, 40]


@pytest.mark.parametrize(
    "law",
    [
        lambda x, noise: 1 / x[:, 0] ** 2,
        lambda x, noise: x[:, 1] + 50 * (x[:, 0] > 0.97) + 0.1 * noise,
        lambda x, noise: np.exp(x[:, 0] + 0.8 * noise),
        lambda x, noise: x[:, 1] + noise * np.exp(4 * x[:, 0]),
    ],
    ids=["a steep law", "a rare regime", "skewed noise", "unequal noise"],
)
def test_extreme_rows_that_are_real_are_kept(law):
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 1, (1000, 2))
    assert not len(short(SymbolicRegressor).fit(x, law(x, rng.normal(size=1000))).outliers_)


@REGRESSORS
@pytest.mark.parametrize("seed", range(2))
def test_heavy_tails_leave_a_fit_as_good_as_a_line(kind, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(1, 5, (1200, 4))
    truth = 2 * x[:, 0] + x[:, 1]
    model = short(kind, seed).fit(x[:200], truth[:200] + 0.3 * rng.standard_t(1.5, 200))
    assert model.score(x[200:], truth[200:]) > 0.995


@CLASSIFIERS
def test_a_rare_class_gets_its_rule_and_its_rate(kind):
    x = np.random.default_rng(2).normal(size=(60_000, 4))
    y = x[:, 0] + x[:, 1] > 4.07
    model = kind(generations=3, random_state=2).fit(x[:20_000], y[:20_000])
    assert np.sum(model.predict(x[20_000:]) != y[20_000:]) < 0.2 * y[20_000:].sum()
    assert model.predict_proba(x[20_000:])[:, 1].sum() == pytest.approx(y[20_000:].sum(), rel=0.15)


@REGRESSORS
def test_a_flag_in_twenty_rows_of_a_long_table_is_found(kind):
    rng = np.random.default_rng(0)
    x = np.c_[rng.normal(size=100_000), rng.permutation(100_000) < 20]
    y = 2 * x[:, 0] + 500 * x[:, 1] + 0.1 * rng.normal(size=100_000)
    model = kind(generations=3, random_state=0).fit(x, y)
    assert model.score(x, y) > 0.9998
    assert not len(model.outliers_)


@REGRESSORS
@pytest.mark.parametrize(("rows", "columns", "noise"), [(200, 20, 1), (40, 10, 0.5)])
def test_a_short_noisy_table_does_as_well_as_ridge(kind, rows, columns, noise):
    rng = np.random.default_rng(3)
    x = rng.normal(size=(rows + 1000, columns))
    y = 2 * x[:, 0] - x[:, 1] + noise * rng.normal(size=len(x))
    model, ridge = (each.fit(x[:rows], y[:rows]) for each in (short(kind, 3), RidgeCV()))
    assert model.score(x[rows:], y[rows:]) > ridge.score(x[rows:], y[rows:]) - 0.01
    assert model.best_ in [entry.model for entry in model.front_]


@REGRESSORS
@pytest.mark.parametrize("shape", [(10, 200), (30, 50), (100, 200)])
def test_pure_noise_gives_a_constant_and_is_not_solved(kind, shape):
    rng = np.random.default_rng(shape)
    model = short(kind).fit(rng.normal(size=shape), rng.normal(size=shape[0]))
    assert not model.best_.used_inputs()
    assert not any(entry.solved for entry in model.front_)


def test_an_exact_fit_by_as_many_constants_as_rows_does_not_solve():
    x = np.random.default_rng(0).normal(size=(3, 50))
    line = Tree(50, (ADD, 0.5, ADD, MUL, 2.0, Input(7), MUL, 3.0, Input(9)))
    assert not problems.Regression(x, line(x)).champion(line).solved
    more = np.random.default_rng(0).normal(size=(6, 50))
    assert problems.Regression(more, line(more)).champion(line).solved


@pytest.mark.parametrize("rows", [5, 8, 12])
def test_a_law_is_recovered_from_a_few_clean_rows(rows):
    x = np.random.default_rng(rows).uniform(1, 5, (rows, 2))
    model = SymbolicRegressor(random_state=0).fit(x, 3 * x[:, 0] / x[:, 1] + 2)
    assert str(model.best_) == "3 * x0 / x1 + 2"


@pytest.mark.parametrize(
    "term",
    [(DIV, 0.01, SUB, Input(0), 0.5), (MUL, 3.0, SQRT, SUB, 1.03, Input(0))],
    ids=["a pole between the rows", "undefined just beyond them"],
)
def test_a_formula_that_fresh_rows_would_break_is_not_chosen(term, monkeypatch):
    x = np.linspace(0, 1, 30)[:, None]
    wild = Tree(1, (ADD, Input(0), *term))
    noise = 0.015 * np.random.default_rng(0).normal(size=30)
    problem = problems.Regression(x, wild(x)[:, 0] + noise)
    choice = Choice.on(problem.table, FormulaFamily(2.5), 100, True)
    front = [problem.champion(wild)]
    assert choice.best(front) is not wild
    monkeypatch.setattr(Choice, "_charge_for_running_off", lambda *_: 0)
    assert choice.best(front) is wild


def test_large_weights_are_not_many_rows():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 5, (60, 3))
    y, weights = 2 * x[:, 0] + 0.3 * rng.normal(size=60), rng.integers(500, 5000, 60)
    for own in (weights, weights + 0.5):
        assert short(SymbolicRegressor).fit(x, y, sample_weight=own).best_.size <= 5


@pytest.mark.parametrize(
    "kind", [SymbolicRegressor, NetworkRegressor, SymbolicClassifier, NetworkClassifier]
)
def test_a_whole_truth_table_is_fitted(kind):
    x, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0])
    np.testing.assert_allclose(short(kind).fit(x, y).predict(x), y, atol=0.01)


def test_a_network_keeps_to_a_size_below_its_inputs():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 30))
    y = x[:, :5].sum(1) + 0.1 * rng.normal(size=300)
    model = short(NetworkRegressor, max_size=20).fit(x, y)
    assert model.best_.size <= 20
    assert model.score(x, y) > 0.99


def test_only_a_line_passes_the_default_size_and_never_a_given_one():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 60))
    y = x.sum(1) + rng.normal(size=1500)
    model = SymbolicRegressor(generations=20, random_state=0).fit(x[:500], y[:500])
    line = LinearRegression().fit(x[:500], y[:500])
    assert model.score(x[500:], y[500:]) == pytest.approx(line.score(x[500:], y[500:]), abs=0.002)
    assert 90 < model.set_params(max_size=100).fit(x[:500], y[:500]).best_.size <= 100


@CLASSIFIERS
def test_noisy_classes_get_probabilities_as_good_as_a_logistic_regressions(kind):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2150, 15))
    chances = 1 / (1 + np.exp(x[:, 1] - 2 * x[:, 0]))
    y = rng.random(2150) < chances

    def error(model):
        return np.mean((model.fit(x[:150], y[:150]).predict_proba(x)[:, 1] - chances) ** 2)

    assert error(short(kind)) < 1.1 * error(LogisticRegression())


@CLASSIFIERS
@pytest.mark.parametrize("copies", [2, 200])
def test_classes_that_a_category_settles_are_all_predicted(kind, copies):
    frame, classes = pd.DataFrame({"site": list("abc") * copies}), list("pqr") * copies
    assert short(kind).fit(frame, classes).predict(frame).tolist() == classes


def test_a_rule_over_a_few_ratings_is_learned_from_their_repeats():
    x = np.random.default_rng(0).integers(3, size=(2000, 2))
    y = (x == 1).all(1)
    assert short(SymbolicClassifier).fit(x, y).score(x, y) == 1


def test_the_noisiest_rows_are_not_fitted_by_spikes():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 60))
    y = x[:, 0] + 0.5 * np.exp(0.8 * x[:, 1].clip(-3, 3)) * rng.normal(size=6000)
    model = SymbolicRegressor(generations=300, random_state=0).fit(x[:2000], y[:2000])
    assert model.score(x[2000:], x[2000:, 0]) > 0.99


def with_a_mistake():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 5, (100, 2))
    return x, (x[:, 0] / x[:, 1] + 0.05 * rng.normal(size=100)) * np.where(np.arange(100), 1, 100)


@pytest.mark.parametrize("whole_table", [False, True])
def test_a_saved_search_goes_on_with_the_rows_that_it_had(whole_table, tmp_path):
    (x, y), path = with_a_mistake(), tmp_path / "fit.npz"
    model = SymbolicRegressor(generations=20, checkpoint=path)
    if whole_table:
        first = evolve(SumOfBlocks(), problems.Regression(x, y), generations=20, checkpoint=path)
        history = first.history
    else:
        history = model.fit(x, y).history_
    model.set_params(generations=100).fit(x, y)
    assert [each.seconds for each in model.history_[:20]] == [each.seconds for each in history[:20]]
    assert model.outliers_.tolist() == [0]
    assert model.score(x[1:], y[1:]) > 0.99


def test_ctrl_c_during_the_choice_leaves_a_fitted_estimator(monkeypatch, ctrl_c):
    choose = Choice.best
    monkeypatch.setattr(Choice, "best", lambda *arguments: ctrl_c() or choose(*arguments))
    (x, y), model = with_a_mistake(), short(SymbolicRegressor)
    with pytest.raises(KeyboardInterrupt):
        model.fit(x, y)
    assert model.score(x[1:], y[1:]) > 0.99


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("law", [lambda a, b: np.exp(a), lambda a, b: 3 * a / b + 2])
def test_a_steep_law_is_found_in_twenty_rows_with_a_little_noise(law, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(1, 5, (1020, 2))
    y = law(*x.T)
    model = short(SymbolicRegressor, seed).fit(x[:20], y[:20] * rng.normal(1, 0.01, 20))
    assert model.score(x[20:], y[20:]) > 0.999
    assert not len(model.outliers_)


def plane(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(1200, 3))
    return x, 2 * x[:, 0] - x[:, 1] + 0.3 * rng.normal(size=1200)


@REGRESSORS
@pytest.mark.parametrize("weight", [1e3, 1e8])
def test_a_heavy_row_is_met_and_does_not_silence_the_others(kind, weight):
    x, y = plane(0)
    model = short(kind).fit(x[:200], y[:200], sample_weight=[weight] + [1] * 199)
    assert model.predict(x[:1])[0] == pytest.approx(y[0], abs=0.03)
    assert model.score(x[200:], y[200:]) > 0.96


@pytest.mark.parametrize(
    ("rows", "count", "code"),
    [(200, 1, 1e20), (200, 1, 9.96921e36), (50, 3, -999), (200, 40, -999)],
)
@pytest.mark.parametrize("seed", range(2))
def test_codes_for_a_missing_target_are_all_named(rows, count, code, seed):
    x, y = plane(seed)
    y[:count] = code
    model = short(SymbolicRegressor, seed).fit(x[:rows], y[:rows])
    assert model.outliers_.tolist() == list(range(count))
    assert model.score(x[200:], y[200:]) > 0.97


@CLASSIFIERS
def test_a_stray_input_is_named_and_does_not_harm_a_classifier(kind):
    x, y = plane(2)
    x[0, 0] = -9999 * np.sign(y[0])
    model = short(kind).fit(x[:200], y[:200] > 0)
    assert model.outliers_.tolist() == [0]
    assert model.score(x[200:], y[200:] > 0) > 0.94


@pytest.mark.parametrize("rare", [1, 2, 3])
def test_a_rare_class_does_not_cost_the_others_their_formulas(rare):
    x, y = plane(0)
    classes = np.digitize(y, [-2, -1, 0, 1, 2])
    classes[:rare] = 9
    model = SymbolicClassifier(loss="squared", random_state=0).fit(x[:200], classes[:200])
    assert model.score(x[200:], classes[200:]) > 0.7


@REGRESSORS
def test_a_constant_target_gives_that_constant(kind):
    x, _ = plane(0)
    assert (short(kind).fit(x[:50], np.full(50, 0.1)).predict(x) == 0.1).all()


def test_a_network_ignores_an_input_that_was_constant_in_training():
    x, _ = plane(0)
    x[:200, 2] = 7
    model = short(NetworkRegressor).fit(x[:200], x[:200, 0] * x[:200, 1])
    assert model.best_.n_hidden
    assert all(2 not in entry.model.used_inputs() for entry in model.front_)
    assert model.score(x[200:] * [1, 1, 1e4], x[200:, 0] * x[200:, 1]) > 0.8
