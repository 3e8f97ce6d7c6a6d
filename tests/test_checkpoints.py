import errno
import json
import os
import random
import time

import jax.numpy as jnp
import numpy as np
import pytest

from jaxevo import GP, NNDT, Activation, Checkpoint, LearningGP, SymbolicRegressor, evolve, problems
from jaxevo.cli.main import main
from tests.helpers import scenario_process
from tests.scenarios import SCENARIOS, TABLE, X, digest, outcome, run

PARITY = problems.Parity(6)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.npz"


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_resumed_run_is_the_unbroken_one(name, path):
    generations = 30 if name == "sums" else 4
    whole = outcome(run(name, generations))
    run(name, generations // 2, checkpoint=path)
    assert outcome(run(name, generations, checkpoint=path)) == whole
    saved = path.read_bytes()
    finished = run(name, generations, checkpoint=path, callback=lambda _: pytest.fail("it ran"))
    assert outcome(finished) == whole
    assert path.read_bytes() == saved


def test_a_run_that_stopped_within_a_generation_resumes_within_it(path):
    algorithm = LearningGP(population=100, batch=10)
    assert evolve(algorithm, PARITY, evaluations=230, checkpoint=path).generations == 3
    resumed = evolve(algorithm, PARITY, evaluations=500, checkpoint=path)
    assert outcome(resumed) == outcome(evolve(algorithm, PARITY, evaluations=500))


@pytest.mark.usefixtures("on_the_cpu")
def test_a_run_that_is_killed_at_random_moments_loses_nothing(path):
    rng, arguments = random.Random(0), ["networks", "--generations", 60, "--checkpoint", path]
    for _ in range(3):
        with scenario_process(*arguments) as process:
            process.stderr.readline()  # a generation has ended, and all time now goes on saves too
            time.sleep(rng.uniform(0, 0.05))
    assert 1 <= run("networks", 1, checkpoint=path).generations < 60
    assert digest(run("networks", 60, checkpoint=path)) == digest(run("networks", 60))
    assert list(path.parent.iterdir()) == [path]


def test_the_first_generation_is_saved_and_then_only_by_the_clock(path):
    contents = []
    evolve(
        NNDT(),
        PARITY,
        generations=5,
        checkpoint=path,
        callback=lambda _: contents.append(path.read_bytes()),
    )
    assert len(set(contents)) == 1
    assert evolve(NNDT(), PARITY, generations=1, checkpoint=path).generations == 5


@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_saves_the_run(path, ctrl_c, presses):
    def interrupt(report):
        for _ in range(presses * (report.generation == 3)):
            ctrl_c()

    assert evolve(NNDT(), PARITY, checkpoint=path, callback=interrupt).reason == "interrupted"
    assert evolve(NNDT(), PARITY, generations=1, checkpoint=path).generations == 3


def test_a_state_that_is_half_changed_is_not_saved(path, monkeypatch):
    algorithm = LearningGP(population=50)
    evolve(algorithm, PARITY, generations=2, checkpoint=path)
    with monkeypatch.context() as patch:
        patch.setattr(LearningGP, "_mutations", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            evolve(algorithm, PARITY, generations=4, checkpoint=path)
    resumed = evolve(algorithm, PARITY, generations=4, checkpoint=path)
    assert outcome(resumed) == outcome(evolve(algorithm, PARITY, generations=4))


@pytest.mark.parametrize("algorithm", [NNDT(recurrent=True), GP(population=40, selection="mgg")])
def test_ask_and_tell_resume_after_ctrl_c(algorithm, path, ctrl_c):
    def loop(path, interrupt_at=None):
        with Checkpoint(path, algorithm, algorithm.init(inputs=2, outputs=1)) as checkpoint:
            state = checkpoint.state
            for step in range(checkpoint.steps, 8):
                if step == interrupt_at:
                    ctrl_c()
                state = algorithm.tell(state, algorithm.ask(state).sizes % 7)
                checkpoint.keep(state)
        return list(algorithm.ask(state))

    with pytest.raises(KeyboardInterrupt):
        loop(path, interrupt_at=4)
    assert Checkpoint(path, algorithm, algorithm.init(inputs=2, outputs=1)).steps == 5
    assert loop(path) == loop(path.with_name("unbroken"))


def own_activation(function):
    return {
        "algorithm": NNDT(
            activations=[Activation("own", function, f"math.{function.__name__}({{0}})")]
        )
    }


def aiming_at(value):
    return problems.Custom(lambda m, key: -abs(m(jnp.ones(1))[0] - value), inputs=1, outputs=1)


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ({}, {"algorithm": NNDT(population=151)}, "the setting population was 150, not 151"),
        ({}, {"algorithm": NNDT(activations=["sin"])}, "activations was steep_tanh, not sin"),
        (own_activation(jnp.sin), own_activation(jnp.cos), "was own = math.sin"),
        ({}, {"algorithm": GP()}, "the algorithm was NNDT, not GP"),
        ({}, {"seed": 1}, "the seed was 0, not 1"),
        ({}, {"problem": problems.Multiplexer(6)}, "the problem was Parity, not Multiplexer"),
        ({"problem": TABLE}, {"problem": problems.Regression(X, X[:, 0])}, "the problem's table"),
        ({"problem": aiming_at(1)}, {"problem": aiming_at(2)}, "is from another problem"),
    ],
)
def test_a_file_from_another_run_is_refused_by_name_and_left_alone(before, after, message, path):
    common = {"algorithm": NNDT(), "problem": PARITY, "generations": 1, "checkpoint": path}
    evolve(**common | before)
    saved = path.read_bytes()
    with pytest.raises(ValueError, match=f"run.npz .*{message}"):
        evolve(**common | after)
    assert path.read_bytes() == saved


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:-1],
        lambda data: b"",
        lambda data: b"a,b\n1,2\n",
        lambda data: data[:-9000] + bytes([data[-9000] ^ 1]) + data[-8999:],
    ],
)
def test_a_damaged_or_foreign_file_is_refused_by_name_and_left_alone(spoil, path):
    evolve(NNDT(), PARITY, generations=2, checkpoint=path)
    path.write_bytes(spoiled := spoil(path.read_bytes()))
    with pytest.raises(ValueError, match=r"run\.npz is damaged, or is not a checkpoint"):
        evolve(NNDT(), PARITY, checkpoint=path)
    assert path.read_bytes() == spoiled


def test_a_later_format_is_named(path):
    manifest = json.dumps({"format": "jaxevo checkpoint", "version": 99}).encode()
    np.savez(path, manifest=np.frombuffer(manifest, np.uint8))
    with pytest.raises(ValueError, match="format version 99"):
        evolve(NNDT(), PARITY, checkpoint=path)


def test_a_full_disk_leaves_the_last_checkpoint_and_the_result(path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    evolve(NNDT(), PARITY, generations=2, checkpoint=path)
    saved = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.warns(UserWarning, match="No space left"):
        assert evolve(NNDT(), PARITY, generations=4, checkpoint=path).generations == 4
    with pytest.raises(OSError, match="No space left"):
        evolve(NNDT(), PARITY, checkpoint=path.with_name("first"))
    assert path.read_bytes() == saved
    assert list(path.parent.iterdir()) == [path]


def test_the_command_and_the_estimators_resume(path, capsys, monkeypatch):
    monkeypatch.setattr("jaxevo.cli.main._set_up_jax", lambda: None)
    for generations in (3, 1):
        main(f"run nndt parity-6 --json --generations {generations} --checkpoint {path}".split())
        assert json.loads(capsys.readouterr().out)["generations"] == 3
    settings = {"random_state": 0, "checkpoint": path.with_name("fit")}
    first, again = (
        SymbolicRegressor(generations=n, **settings).fit(X, TABLE.table.y[:, 0]) for n in (9, 1)
    )
    assert (first.best_, len(again.history_)) == (again.best_, 9)
