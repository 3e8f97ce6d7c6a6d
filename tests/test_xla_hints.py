"""A jax that refuses what XLA does not document must cost only speed."""

import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxevo import GP, problems
from jaxevo.device import compiling, hints
from tests.helpers import CPU, GPU_SCHEDULE, counting_compilations
from tests.simulators import first_models

X = np.arange(4, dtype=np.float32)
METADATA = "jax.experimental.xla_metadata"


@pytest.fixture(autouse=True)
def nothing_probed_yet(monkeypatch):
    monkeypatch.delenv("JAXEVO_XLA_HINTS", raising=False)
    hints._accepted.cache_clear()
    yield
    hints._accepted.cache_clear()


def squares(x):
    return x * x


def assert_computes(backend):
    assert compiling.CodeCache().on_one_device(squares, backend)(X).tolist() == [0, 1, 4, 9]


def is_marked():
    return "xla_cpu_small_call" in jax.jit(compiling.suited_to(CPU, squares)).lower(X).as_text()


def test_this_jax_takes_every_hint_and_is_asked_once():
    assert hints.usable(CPU) == hints.CPU_HINTS
    with counting_compilations() as events:
        hints.usable(CPU)
    assert not events
    assert is_marked()


def test_the_first_question_may_come_while_the_user_is_tracing():
    found = []
    jax.jit(lambda: found.append(hints.usable(CPU)))()
    assert found == [hints.CPU_HINTS]


@pytest.mark.parametrize("backend", [CPU, GPU_SCHEDULE])
def test_the_switch_drops_them_all(backend, monkeypatch):
    monkeypatch.setenv("JAXEVO_XLA_HINTS", "0")
    assert hints.usable(backend) == hints.Hints({}, one_kernel=False)
    assert not is_marked()
    assert_computes(backend)


def test_the_tape_scores_rightly_without_them(monkeypatch):
    monkeypatch.setenv("JAXEVO_XLA_HINTS", "0")
    problem = problems.Parity(9)
    trees = first_models(GP(population=20, primitives=["xor", "nor"]), problem)
    right = [np.sum(tree(problem.table.x)[:, 0] == problem.table.y) for tree in trees]
    assert problem.evaluate(trees, CPU).fitness.tolist() == right


def test_a_bad_value_of_the_switch_is_refused(monkeypatch):
    monkeypatch.setenv("JAXEVO_XLA_HINTS", "off")
    problem = problems.Custom(lambda model, _: model(jnp.ones(1))[0], inputs=1, outputs=1)
    with pytest.raises(
        ValueError, match="JAXEVO_XLA_HINTS must be 0 for off or 1 for on, not 'off'"
    ):
        problem.evaluate(first_models(GP(population=20), problem), CPU)


def test_without_the_metadata_module_only_its_hint_is_lost(monkeypatch):
    monkeypatch.setitem(sys.modules, METADATA, None)
    assert hints.usable(CPU) == hints.Hints(hints.CPU_HINTS.options, one_kernel=False)
    assert not is_marked()
    assert_computes(CPU)


def test_the_package_imports_without_the_metadata_module():
    program = f"import sys, jax; sys.modules['{METADATA}'] = None; import jaxevo"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(("name", "backend"), [("CPU_HINTS", CPU), ("GPU_HINTS", GPU_SCHEDULE)])
def test_only_an_option_that_is_refused_is_dropped(name, backend, monkeypatch):
    before = hints.usable(backend)
    hints._accepted.cache_clear()
    with_unknown = before._replace(options={"xla_no_such_option": 1} | before.options)
    monkeypatch.setattr(hints, name, with_unknown)
    assert hints.usable(backend) == before
    assert_computes(backend)
