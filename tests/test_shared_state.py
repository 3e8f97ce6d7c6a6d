"""What outlives a run: idle memory, compiled code, and the kernels' cache on disk."""

import ast
import gc
import weakref
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from jaxevo import NNDT, evolve, problems
from jaxevo.host import memory, sources
from jaxevo.trees.evaluation.tape import interning
from tests.test_changed_code import Aim

PACKAGE = Path(jaxevo.__file__).parent


def test_idle_memory_is_kept_until_the_last_run_ends():
    idle = []

    def run_another(_):
        memory.empty(10**7, np.int64)  # too large for the other run to take
        evolve(NNDT(), problems.XOR(), generations=1)
        idle.append(len(memory._idle))

    evolve(NNDT(), problems.XOR(), generations=1, callback=run_another)
    assert idle[0] > 0
    assert not memory._idle


def custom():
    def fitness(model, _):
        return model(jnp.ones(1))[0]

    return problems.Custom(fitness, inputs=1, outputs=1), fitness


def control():
    env = Aim(0.5)
    return problems.Control(env, steps=1), env


@pytest.mark.parametrize("make", [custom, control])
def test_a_users_problem_is_not_kept_alive_by_its_compiled_code(make):
    problem, users_own = make()
    evolve(NNDT(population=20), problem, generations=1)
    references = [weakref.ref(problem), weakref.ref(users_own)]
    del problem, users_own
    gc.collect()
    assert [reference() for reference in references] == [None, None]


@pytest.mark.parametrize(
    ("edited", "is_noticed"),
    [("loop.py", True), ("deep/codes.py", True), ("order.py", True), ("unrelated.py", False)],
)
def test_a_digest_covers_the_files_that_imports_lead_to(edited, is_noticed, tmp_path):
    texts = {
        "loop.py": "from jaxevo.deep import (\n    NAME,\n    codes,\n)\n",
        "deep/__init__.py": "NAME = 1\n",
        "deep/codes.py": '"""Codes."""\nfrom jaxevo.order import DEFAULTS\n',
        "order.py": "from jaxevo.loop import NAME\nDEFAULTS = 'add', 'mul'\n",
        "unrelated.py": "",
    }

    def digest_of(texts, root):
        (root / "jaxevo/deep").mkdir(parents=True)
        for name, text in texts.items():
            (root / "jaxevo" / name).write_text(text)
        return sources.digest(root / "jaxevo/loop.py", root)

    before = digest_of(texts, tmp_path / "before")
    after = digest_of(texts | {edited: texts[edited] + "MORE = 2\n"}, tmp_path / "after")
    assert (before != after) == is_noticed


def test_a_kernel_is_cached_under_its_files_digest():
    name = interning.answer_nodes.py_func.__qualname__
    assert name == f"answer_nodes_{sources.digest(Path(interning.__file__))}"


def test_the_package_imports_itself_only_in_the_form_that_digests_follow():
    for file in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0, file
            elif isinstance(node, ast.Import):
                assert not any(name.name.startswith("jaxevo.") for name in node.names), file
