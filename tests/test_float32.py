"""Champions on JAX's float32 arrays, where the user's units are extreme."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from jaxevo import NetworkRegressor, SymbolicRegressor
from jaxevo.device.precision import float64

U = np.random.default_rng(0).uniform(1, 5, (200, 2))
Y = U[:, 0] * U[:, 1] ** 2
each_estimator = pytest.mark.parametrize("estimator", [SymbolicRegressor, NetworkRegressor])


@each_estimator
@pytest.mark.parametrize("unit", [1e-19, 1e23])
def test_extreme_units_give_the_values_of_predict(estimator, unit):
    X = U * [1e-19, 1e23]
    model = estimator(generations=3, random_state=0).fit(X, Y * unit)
    for call in (model.best_, jax.jit(jax.vmap(model.best_))):
        outputs = call(jnp.asarray(X))
        assert outputs.dtype == jnp.float32
        np.testing.assert_allclose(outputs[:, 0], model.predict(X), atol=1e-3 * unit)


@each_estimator
@pytest.mark.parametrize(("scale", "shift"), [(100, 1.7e9), (1e-50, 0), (1e50, 0)])
def test_an_input_that_float32_cannot_hold_is_refused_in_it(estimator, scale, shift, tmp_path):
    X = U * [scale, 1] + [shift, 0]
    model = estimator(generations=3, random_state=0).fit(X, Y)
    model.best_.save(tmp_path / "m.json")
    loaded = jaxevo.load(tmp_path / "m.json")
    with pytest.raises(ValueError, match="float32 cannot hold 'x0'"):
        jax.jit(loaded)(jnp.ones((1, 2)))
    with float64():
        np.testing.assert_allclose(loaded(jnp.asarray(X))[:, 0], model.predict(X), atol=1e-5)


def test_unix_times_over_years_are_held_well_enough():
    X = U * [3e7, 1] + [1.7e9, 0]
    model = NetworkRegressor(generations=3, random_state=0).fit(X, Y)
    np.testing.assert_allclose(model.best_(jnp.asarray(X))[:, 0], model.predict(X), atol=0.01)
