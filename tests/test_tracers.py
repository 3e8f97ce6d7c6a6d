"""Models inside the user's own JAX transformations."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxevo import GP, NNDT
from jaxevo.data.actions import Bounds
from jaxevo.problems import Custom

X = np.random.default_rng(0).uniform(-1, 1, (20, 2))


def first_models(algorithm):
    return algorithm.ask(algorithm.init(inputs=2, outputs=1))


@pytest.fixture(params=[NNDT(population=20), GP(population=20, max_depth=3)], ids=["NNDT", "GP"])
def models(request):
    return first_models(request.param)


@pytest.mark.parametrize(
    "call",
    [
        lambda models: jax.jit(lambda batch: batch(X))(models.batch()),
        lambda models: jax.jit(lambda batch: batch(X.tolist()))(models.batch()),
        lambda models: jax.jit(lambda: models(X))(),
        lambda models: jax.jit(lambda x: models([list(row) for row in x]))(X),
        lambda models: jax.lax.map(lambda zero: models(X) + zero, jnp.zeros(1))[0],
    ],
)
def test_a_traced_population_takes_numpy_arrays_and_lists(models, call):
    expected = [model(row) for model, row in zip(models, X, strict=True)]
    np.testing.assert_allclose(call(models), expected, atol=1e-4)


def test_a_traced_memory_goes_with_numpy_inputs():
    models = first_models(NNDT(population=20, recurrent=True))
    state = models.initial_state()
    outputs = jax.jit(lambda state: models.step(state, X)[1])(state)
    np.testing.assert_allclose(outputs, models.step(state, X)[1], atol=1e-5)


def test_a_champion_takes_a_list_of_tracers(models):
    for model in models.take(np.arange(4)):
        found = jax.jit(lambda a, model=model: model([a, 0.5]))(0.25)
        np.testing.assert_allclose(found, model([0.25, 0.5]), atol=1e-5)
        rows = jax.vmap(lambda a, model=model: model([(a, a), (0.5, a)]))(X[:, 0])
        np.testing.assert_allclose(rows[3], model([[X[3, 0]] * 2, [0.5, X[3, 0]]]), atol=1e-5)


def test_float32_stays_within_limits_that_it_cannot_hold():
    actions = jax.jit(lambda y: Bounds((-0.1,), (0.1,), "float64").choose(jnp, y))(X * 1e6)
    assert 0.0999999 < float(abs(actions).min()) <= float(abs(actions).max()) <= 0.1


def ignoring(model, key):
    return model(X).sum()


def drawing(model, key):
    return model(jax.random.normal(key, (2,)))[0]


def in_a_loop(limit, step):
    return lambda *given: jax.lax.while_loop(
        lambda total: total < limit(*given), lambda total: total + step(*given), 0.0
    )


@pytest.mark.parametrize(("fitness", "is_noisy"), [(ignoring, False), (drawing, True)])
@pytest.mark.parametrize(
    "wrap",
    [
        jax.jit,
        jax.checkpoint,
        lambda f: jax.jit(jax.jit(f)),
        lambda f: lambda model, key: jax.lax.cond(model.size > 3, f, f, model, key),
        lambda f: lambda model, key: jax.lax.map(lambda _: jax.jit(f)(model, key), X).sum(),
        lambda f: in_a_loop(lambda *_: 2, jax.jit(f)),
        lambda f: in_a_loop(jax.jit(f), lambda *_: 1.0),
    ],
)
def test_a_function_is_noisy_only_if_its_key_is_read_at_some_depth(wrap, fitness, is_noisy):
    assert Custom(wrap(fitness), inputs=2, outputs=1).is_noisy == is_noisy
