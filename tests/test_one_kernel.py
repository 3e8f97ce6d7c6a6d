"""The CPU's speed rests on a hint that XLA does not document, and that fails in silence."""

import re

import jax.numpy as jnp
import numpy as np
import pytest

from jaxevo import GP, NNDT, problems
from jaxevo.device import compiling, dispatch
from tests.helpers import CPU
from tests.simulators import first_models, simulator

pytestmark = pytest.mark.usefixtures("on_the_cpu")
X = np.random.default_rng(0).normal(size=(16, 2))


def is_one_kernel(function, *arguments):
    """Whether XLA kept the marked call, and left no loop outside it."""
    jitted = compiling.jit_for(CPU, compiling.suited_to(CPU, function))
    entry = jitted.lower(*arguments).compile().as_text().split("\nENTRY")[1]
    marked = re.search(r' call\(.*inlineable="false".*xla_cpu_small_call="true"', entry)
    return bool(marked) and " while(" not in entry


def custom(x):
    return problems.Custom(lambda model, _: -abs(model(x)).mean(), inputs=2, outputs=1)


@pytest.mark.parametrize("kind", [NNDT, GP])
@pytest.mark.parametrize(
    "make",
    [
        lambda: custom(X),
        lambda: custom(X.astype(np.float32)),
        lambda: custom(jnp.asarray(X)),
        lambda: problems.DoublePole(steps=10),
        lambda: problems.Control(simulator("gymnax").make("CartPole-v1"), steps=10),
    ],
    ids=["float64 array", "float32 array", "JAX array", "double pole", "gymnax"],
)
def test_a_populations_scoring_is_one_kernel(kind, make, monkeypatch):
    verdicts, compute = [], dispatch._compute

    def checked(function, arguments, backend, code):
        verdicts.append(is_one_kernel(function, *arguments))
        return compute(function, arguments, backend, code)

    problem = make()
    models = first_models(kind(population=20), problem)
    monkeypatch.setattr(dispatch, "_compute", checked)
    problem.evaluate(models, CPU)
    assert set(verdicts) == {True}


def test_a_function_that_sorts_is_left_as_it_is():
    assert not is_one_kernel(jnp.sort, X)
    compiled = compiling.CodeCache().on_one_device(jnp.sort, CPU)
    np.testing.assert_allclose(compiled(X), np.sort(X), rtol=1e-6)
