import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from jaxevo import GP, NNDT, NetworkRegressor, SumOfBlocks, SymbolicRegressor

X = np.random.default_rng(0).uniform(1, 3, (90, 2))
Y = X[:, 0] / X[:, 1] + np.random.default_rng(1).normal(0, 0.05, 90)


@pytest.mark.parametrize("algorithm", [None, SumOfBlocks(population=64)])
def test_a_grid_search_tunes_the_algorithms_settings(algorithm):
    estimator = SymbolicRegressor(algorithm, generations=5, random_state=0)
    search = GridSearchCV(estimator, {"algorithm__penalty": [10_000, 2]}, cv=2).fit(X, Y)
    worse, better = search.cv_results_["mean_test_score"]
    assert worse < 0.95 < better
    assert search.best_estimator_.algorithm.penalty == 2
    assert estimator.algorithm is algorithm


def test_settings_are_read_and_set_as_nested_parameters():
    pipeline = make_pipeline(SymbolicRegressor())
    changes = {"algorithm__tournament": 3, "algorithm": GP(population=50)}
    pipeline.set_params(**{f"symbolicregressor__{name}": v for name, v in changes.items()})
    assert clone(pipeline)[0].algorithm == GP(population=50, tournament=3)
    assert pipeline.get_params()["symbolicregressor__algorithm__tournament"] == 3
    networks = NetworkRegressor().set_params(algorithm__size_penalty=1.0)
    assert networks.algorithm == NNDT.for_tables(size_penalty=1.0)
    with pytest.raises(ValueError, match="SumOfBlocks has no setting 'tournament'; use population"):
        SymbolicRegressor().set_params(algorithm__tournament=3)
    with pytest.raises(ValueError, match="penalty must be a number from 0"):
        SymbolicRegressor().set_params(algorithm__penalty=-1)


@pytest.mark.parametrize("kind", [SymbolicRegressor, NetworkRegressor])
def test_an_estimator_without_a_random_state_resumes(kind, tmp_path):
    first, more = (kind(generations=n, checkpoint=tmp_path / "fit").fit(X, Y) for n in (2, 4))
    assert len(more.history_) == 4
    assert more.history_[:2] == first.history_
