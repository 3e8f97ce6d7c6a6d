import pickle

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from jaxevo import (
    GP,
    NNDT,
    LearningGP,
    NetworkClassifier,
    NetworkRegressor,
    Primitive,
    SymbolicClassifier,
    SymbolicRegressor,
)
from tests.helpers import counting_compilations

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.uniform(1, 3, (300, 3)), columns=["N", "lambda", "x %"])
TRUTH = FRAME["N"] * FRAME["lambda"] / FRAME["x %"]
NOISY = (TRUTH + 0.2 * RNG.normal(size=300)).rename("out")


@parametrize_with_checks(
    [
        SymbolicRegressor(generations=8, random_state=0),
        SymbolicClassifier(generations=8, random_state=0),
        NetworkRegressor(generations=2, random_state=0),
        NetworkClassifier(generations=2, random_state=0),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("algorithm", [None, GP(), LearningGP()])
def test_the_choice_from_the_front_generalises(algorithm):
    model = SymbolicRegressor(algorithm, generations=100, random_state=0).fit(FRAME, NOISY)
    assert model.best_.size <= 20
    assert model.best_ in [entry.model for entry in model.front_]
    assert model.score(FRAME, TRUTH) > 0.995
    assert model.best_.labels.target == "out"
    row = {sympy.Symbol(name): value for name, value in FRAME.iloc[0].items()}
    assert float(model.to_sympy().subs(row)) == pytest.approx(model.predict(FRAME)[0], rel=1e-9)


def test_max_size_bounds_the_choice():
    assert SymbolicRegressor(GP(), generations=20, max_size=5).fit(FRAME, NOISY).best_.size <= 5


def test_later_folds_of_a_cross_validation_compile_nothing():
    model = SymbolicRegressor(generations=10, random_state=0)
    model.fit(FRAME[:230], NOISY[:230])
    with counting_compilations() as events:
        assert cross_val_score(model, FRAME, NOISY, cv=5).min() > 0.8
    assert events == []


def test_a_limit_in_seconds_ends_the_search_and_still_gives_a_model():
    model = SymbolicRegressor(seconds=0).fit(FRAME, NOISY)
    assert len(model.history_) == 1
    assert model.score(FRAME, NOISY) > 0.3


def cube(x):
    return jnp.power(x, 3)


def test_an_estimator_with_a_users_primitive_clones_and_pickles_without_its_data():
    algorithm = GP(population=200, primitives=["add", "mul", Primitive("cube", 1, cube, "{0}**3")])
    model = clone(SymbolicRegressor(algorithm, generations=10)).fit(FRAME, FRAME["N"] ** 3)
    saved = pickle.dumps(model)
    np.testing.assert_array_equal(pickle.loads(saved).predict(FRAME), model.predict(FRAME))
    assert FRAME["x %"].to_numpy()[:1].tobytes() not in saved


def test_the_wrong_kind_of_algorithm_is_refused():
    with pytest.raises(ValueError, match=r"SumOfBlocks\(\) or GP\(\) or LearningGP\(\)"):
        SymbolicRegressor(NNDT()).fit(FRAME, NOISY)


def test_ctrl_c_stops_a_fit_but_leaves_the_best_so_far(monkeypatch):
    def interrupt(self, state):
        if state.evaluations == 3000:
            raise KeyboardInterrupt
        return {}

    monkeypatch.setattr(GP, "details", interrupt)
    model = SymbolicRegressor(GP())
    with pytest.raises(KeyboardInterrupt):
        model.fit(FRAME, NOISY)
    assert model.score(FRAME, NOISY) > 0.5


def test_each_of_many_classes_gets_enough_nodes_to_be_predicted():
    x = RNG.uniform(0, 1, (800, 2))
    y = (x[:, 0] * 20).astype(int)
    assert SymbolicClassifier(generations=100, random_state=0).fit(x, y).score(x, y) > 0.85
