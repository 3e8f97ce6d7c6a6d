import dataclasses
import socket

import jax
import numpy as np
import pytest

from jaxevo import GP, NNDT, evolve, problems
from tests.helpers import CPU, GPU_SCHEDULE, gruaus_fitness, scenario_process
from tests.reference import trees as plain
from tests.reference.rounding import assert_agrees
from tests.scenarios import SCENARIOS, X, Y, digest, run

SHARDED = ["networks", "memory", "learning", "custom", "tape", "subtrees"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.mark.usefixtures("on_the_cpu")
def test_several_devices_give_the_result_of_one():
    with scenario_process(*SHARDED, "--devices", 3) as process:
        expected = [f"3 × cpu;{digest(run(name))}" for name in SHARDED]
        output, errors = process.communicate(timeout=300)
    assert output.splitlines() == expected, errors


@pytest.mark.usefixtures("on_the_cpu")
def test_two_processes_give_the_result_of_one_and_survive_a_death(tmp_path):
    def both(*second):
        common = "networks", "--port", free_port(), "--checkpoint", tmp_path / "run.npz"
        with (
            scenario_process(*common, "--process", 0) as one,
            scenario_process(*common, "--process", 1, *second) as other,
        ):
            return [(*each.communicate(timeout=120), each.returncode) for each in (one, other)]

    (_, errors, status), _ = both("--die-at", 3)
    assert status != 0
    assert "start them all again to resume from the checkpoint" in errors
    assert run("networks", 1, checkpoint=tmp_path / "run.npz").generations == 3
    for output, errors, status in both():
        assert (output.splitlines()[-1], status) == (f"2 × cpu;{digest(run('networks'))}", 0), (
            errors
        )


@pytest.mark.parametrize("backend", [CPU, GPU_SCHEDULE])
@pytest.mark.parametrize("name", ["networks", "memory", "custom", "tape"])
def test_scores_do_not_depend_on_the_budget(name, backend):
    models, problem = run(name, 3).population, SCENARIOS[name]()[1]

    def scores(backend):
        return problem.evaluate(models, backend).fitness

    def with_least_budget(budget=2**20):
        try:
            return scores(dataclasses.replace(backend, budget=budget))
        except MemoryError as error:
            assert "one chunk of this work takes" in str(error)
            return with_least_budget(2 * budget)

    np.testing.assert_array_equal(with_least_budget(), scores(backend))


def plain_parity(model, shake):
    table = problems.Parity(3).table
    return 8 - np.sum((model(table.x)[:, 0] - np.ravel(table.y)) ** 2)


def plain_noisy_fit(tree, shake):
    rows = np.asarray(jax.random.normal(jax.random.key(5), (8, 2))).tolist()
    return -np.mean([(plain.value(tree, row, shake) - row[0] * row[1]) ** 2 for row in rows])


def plain_r2(tree, shake):
    return plain.r2(tree, X, Y, None, shake)


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("networks", plain_parity),
        ("memory", gruaus_fitness),
        ("custom", plain_noisy_fit),
        ("tape", plain_r2),
    ],
)
def test_the_schedules_differ_only_where_the_reference_is_ill_conditioned(name, reference):
    models, problem = run(name, 3).population, SCENARIOS[name]()[1]

    def scores(backend):
        if name == "custom":
            return problem.play(models, np.array([5], np.uint32), backend)[:, 0]
        return problem.evaluate(models, backend).fitness

    narrow, wide = scores(CPU), scores(GPU_SCHEDULE)
    checked = ~np.isclose(narrow, wide, rtol=1e-4, atol=1e-4)
    checked[:: len(models) // 100] = True  # and some on which they agree
    few = models.take(np.flatnonzero(checked))
    cases = plain.read_all(few.forest, few.language) if name in ("custom", "tape") else list(few)
    for found in (narrow, wide):
        assert_agrees(found[checked], cases, reference, rtol=1e-4, atol=1e-4)


@pytest.mark.usefixtures("on_the_cpu")
@pytest.mark.parametrize("kind", [NNDT, GP])
def test_a_population_that_cannot_fit_is_refused_with_one_that_would(kind, monkeypatch):
    monkeypatch.setenv("JAXEVO_MEMORY", "0.01")
    with pytest.raises(MemoryError, match=r"population=\d+ would fit") as refusal:
        evolve(kind(population=16_000_000), problems.XOR())
    most = int(str(refusal.value).split("=")[1].split()[0])
    assert evolve(kind(population=most), problems.XOR(), generations=1).evaluations == most


def test_the_node_pool_stays_bounded():
    algorithm, rng, sizes = NNDT(restart_after=None), np.random.default_rng(0), []
    state = algorithm.init(inputs=8, outputs=1)
    for _ in range(1000):
        state = algorithm.tell(state, rng.normal(size=150) - abs(algorithm.ask(state).sizes - 30))
        sizes.append(len(state.networks.pool.links))
    assert state.networks.pool.next_node > 4 * max(sizes)
