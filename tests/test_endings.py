"""However a run ends, its work is saved or returned."""

import errno
import io
import itertools
import math
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import time
import warnings

import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from jaxevo import GP, NNDT, Checkpoint, LearningGP, SumOfBlocks, evolve, problems
from jaxevo.algorithms.sums.search import Search
from jaxevo.cli import main as cli
from jaxevo.driver import timekeeping
from tests.helpers import scenario_process
from tests.scenarios import TABLE, outcome

PARITY = problems.Parity(6)
SIGNALS = signal.SIGINT, signal.SIGTERM
posix_only = pytest.mark.skipif(os.name != "posix", reason="it sends signals to a process")


@pytest.fixture(autouse=True)
def handlers_are_left_as_found(ctrl_c):
    before = list(map(signal.getsignal, SIGNALS))
    yield
    assert list(map(signal.getsignal, SIGNALS)) == before


@pytest.fixture
def path(tmp_path):
    (tmp_path / "drive").mkdir()
    return tmp_path / "drive" / "run.npz"


def sigterm():
    assert signal.getsignal(signal.SIGTERM) != signal.SIG_DFL  # or it would end the tests
    signal.raise_signal(signal.SIGTERM)


def sigint():
    signal.raise_signal(signal.SIGINT)


def fail():
    raise ConnectionError("the simulator broke")


def run_with(event, place, monkeypatch, **arguments):
    """The event happens in the fourth call of the problem, the algorithm or the callback."""
    calls = itertools.count(1)

    def before(function):
        def both(*arguments):
            if next(calls) == 4:
                event()
            return function(*arguments)

        return both

    with monkeypatch.context() as patch:
        if place == "callback":
            arguments["callback"] = before(lambda _: None)
        else:
            owner = type(PARITY) if place == "evaluate" else NNDT
            patch.setattr(owner, place, before(getattr(owner, place)))
        return evolve(NNDT(), PARITY, generations=9, **arguments)


def assert_resumes(path, generations):
    assert evolve(NNDT(), PARITY, generations=1, checkpoint=path).generations == generations
    resumed = evolve(NNDT(), PARITY, generations=6, checkpoint=path)
    assert outcome(resumed) == outcome(evolve(NNDT(), PARITY, generations=6))
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("saved", [True, False])
@pytest.mark.parametrize("place", ["evaluate", "advance", "callback"])
@pytest.mark.parametrize("event", [sigint, sigterm])
def test_a_signal_ends_the_run_with_its_work(event, place, saved, path, monkeypatch, recwarn):
    result = run_with(event, place, monkeypatch, checkpoint=path if saved else None)
    is_dropped = place == "evaluate" and (event is sigterm or not saved)
    assert (result.reason, result.generations) == ("interrupted", 4 - is_dropped)
    assert result.fitness == max(report.best_fitness for report in result.history)
    assert any("SIGTERM" in str(each.message) for each in recwarn) == (event is sigterm)
    if saved:
        assert_resumes(path, result.generations)


@pytest.mark.parametrize(("place", "done"), [("evaluate", 3), ("advance", 3), ("callback", 4)])
def test_an_error_leaves_the_checkpoint_and_the_best_so_far(place, done, path, monkeypatch):
    with pytest.raises(ConnectionError, match="best_so_far") as caught:
        run_with(fail, place, monkeypatch, checkpoint=path)
    result = caught.value.best_so_far()
    assert (result.reason, result.generations) == ("error", done)
    errors = (result.best(PARITY.table.x)[:, 0] - PARITY.table.y) ** 2
    assert result.fitness == pytest.approx(64 - errors.sum(), rel=1e-5)
    assert str(pickle.loads(pickle.dumps(caught.value))) == "the simulator broke"
    assert_resumes(path, done)


def test_a_champion_that_cannot_be_checked_is_returned_without_a_fitness(monkeypatch):
    monkeypatch.setattr(type(PARITY), "confirm", lambda *_: fail())
    with pytest.raises(ConnectionError) as caught:
        evolve(NNDT(), PARITY, generations=3)
    result = caught.value.best_so_far()
    assert (result.generations, result.best.inputs, result.solved) == (3, 6, False)
    assert math.isnan(result.fitness)


def test_an_error_before_any_work_offers_none(monkeypatch):
    monkeypatch.setattr(type(PARITY), "evaluate", lambda *_: fail())
    with pytest.raises(ConnectionError) as caught:
        evolve(NNDT(), PARITY)
    assert not hasattr(caught.value, "best_so_far")


@pytest.mark.parametrize(
    ("algorithm", "problem", "owner", "step"),
    [
        (LearningGP(population=50), PARITY, LearningGP, "_mutations"),
        (SumOfBlocks(), TABLE, Search, "propose"),
    ],
)
def test_a_second_ctrl_c_saves_no_state_that_is_half_changed(
    algorithm, problem, owner, step, path, monkeypatch
):
    def interrupt(report):
        monkeypatch.setattr(owner, step, lambda *_: (sigint(), sigint()))

    evolve(algorithm, problem, generations=2, checkpoint=path)
    result = evolve(algorithm, problem, generations=9, checkpoint=path, callback=interrupt)
    monkeypatch.undo()
    assert (result.reason, result.generations) == ("interrupted", 3)
    resumed = evolve(algorithm, problem, generations=9, checkpoint=path)
    assert outcome(resumed) == outcome(evolve(algorithm, problem, generations=9))


def test_a_handler_of_the_programs_own_is_left_to_it(monkeypatch):
    seen = []
    before = signal.signal(signal.SIGTERM, lambda *_: seen.append("own"))
    try:
        assert run_with(sigterm, "evaluate", monkeypatch).reason == "generations"
    finally:
        signal.signal(signal.SIGTERM, before)
    assert seen == ["own"]


def test_a_run_works_off_the_main_thread(path):
    thread = threading.Thread(target=lambda: evolve(NNDT(), PARITY, generations=3, checkpoint=path))
    thread.start()
    thread.join()
    assert_resumes(path, 3)


@pytest.mark.parametrize("algorithm", [NNDT(), GP(population=40, selection="mgg")])
@pytest.mark.parametrize(("event", "kept"), [(sigterm, 5), (fail, 4)])
def test_ask_and_tell_keep_their_work(algorithm, event, kept, path):
    first = algorithm.init(inputs=2, outputs=1)
    ending = KeyboardInterrupt if event is sigterm else ConnectionError
    with pytest.raises(ending), Checkpoint(path, algorithm, first) as checkpoint:
        state = checkpoint.state
        for step in range(8):
            if step == 4:
                event()
            state = algorithm.tell(state, algorithm.ask(state).sizes % 7)
            checkpoint.keep(state)
    assert Checkpoint(path, algorithm, algorithm.init(inputs=2, outputs=1)).steps == kept


def test_an_error_between_tell_and_keep_saves_no_spent_state(path):
    algorithm = GP(population=40, selection="mgg")
    first = algorithm.init(inputs=2, outputs=1)
    with pytest.raises(ConnectionError), Checkpoint(path, algorithm, first) as checkpoint:
        state = first
        for step in range(4):
            state = algorithm.tell(state, algorithm.ask(state).sizes % 7)
            checkpoint.keep(state) if step < 3 else fail()
    again = Checkpoint(path, algorithm, first)
    assert again.steps == 1
    assert algorithm.tell(again.state, np.zeros(20)).evaluations == 60


@pytest.mark.parametrize("generation", [1, 3])
def test_a_lost_folder_costs_a_warning_and_not_the_result(generation, path):
    def unmount(report):
        if report.generation == generation:
            shutil.rmtree(path.parent)

    with pytest.warns(UserWarning, match=r"saving failed.*run\.npz"):
        result = evolve(NNDT(), PARITY, generations=5, checkpoint=path, callback=unmount)
    assert outcome(result) == outcome(evolve(NNDT(), PARITY, generations=5))
    assert not path.parent.exists()


def test_a_folder_that_is_lost_before_the_first_save_and_comes_back_gets_the_run(path, monkeypatch):
    def remount(report):
        path.parent.mkdir(exist_ok=True)

    def evaluate(_, *arguments):
        monkeypatch.undo()
        shutil.rmtree(path.parent)
        return PARITY.evaluate(*arguments)

    monkeypatch.setattr(type(PARITY), "evaluate", evaluate)
    with pytest.warns(UserWarning, match="saving failed"):
        evolve(NNDT(), PARITY, generations=5, checkpoint=path, callback=remount)
    assert_resumes(path, 5)


def test_a_lost_log_does_not_end_the_run(monkeypatch):
    class Lost(io.StringIO):
        def write(self, text):
            raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(sys, "stderr", Lost())
    assert evolve(NNDT(), PARITY, generations=3, progress=True).generations == 3


def test_a_change_of_folder_does_not_move_the_checkpoint(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    evolve(NNDT(), PARITY, generations=3, checkpoint=path.name, callback=lambda _: os.chdir(".."))
    assert_resumes(path, 3)


def test_a_second_run_on_one_path_is_refused(path):
    def second(report):
        with pytest.raises(ValueError, match=r"another run is using .*run\.npz"):
            evolve(NNDT(), PARITY, generations=9, checkpoint=path)

    evolve(NNDT(), PARITY, generations=3, checkpoint=path, callback=second)
    assert_resumes(path, 3)


def test_a_file_that_another_run_has_saved_to_is_not_overwritten(path):
    algorithm = NNDT()
    states = [algorithm.init(inputs=2, outputs=1, seed=seed) for seed in (0, 1)]
    one, other = (Checkpoint(path, algorithm, state) for state in states)
    one.keep(states[0])
    saved = path.read_bytes()
    with pytest.raises(ValueError, match="another run has saved to"):
        other.keep(states[1])
    assert path.read_bytes() == saved


@posix_only
@pytest.mark.usefixtures("on_the_cpu")
def test_a_run_in_another_process_holds_its_path_until_sigterm_ends_it(path):
    algorithm = NNDT(population=9000)
    with scenario_process("networks", "--generations", 10**6, "--checkpoint", path) as process:
        for _ in range(3):
            process.stderr.readline()
        with pytest.raises(ValueError, match="another run is using"):
            evolve(algorithm, problems.Parity(3), generations=1, checkpoint=path)
        process.terminate()
        assert "SIGTERM ended the run" in process.communicate(timeout=120)[1]
    assert evolve(algorithm, problems.Parity(3), generations=1, checkpoint=path).generations >= 3


def command(arguments, folder):
    return subprocess.Popen(
        [sys.executable, *arguments.split()],
        cwd=folder,
        env=os.environ | {"XDG_CACHE_HOME": str(folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
    )


@posix_only
def test_the_command_writes_its_files_after_sigterm(tmp_path):
    arguments = "-m jaxevo run nndt parity-9 --seconds 600 --checkpoint run.npz --save best.json"
    with command(arguments, tmp_path) as process:
        while not (tmp_path / "run.npz").exists() and process.poll() is None:
            time.sleep(0.05)
        process.terminate()
        output, errors = process.communicate(timeout=120)
    assert output.startswith("Not solved (stopped: interrupted)")
    assert errors.splitlines()[-1].startswith("jaxevo: SIGTERM ended the run")
    assert process.returncode == 130
    assert jaxevo.load(tmp_path / "best.json").inputs == 9


@posix_only
@pytest.mark.parametrize(
    ("arguments", "module"), [("run nndt xor", "numpy"), ("fit t.csv --target y", "sklearn")]
)
def test_ctrl_c_during_the_commands_imports_gets_one_line(arguments, module, tmp_path):
    with command(f"-X importtime -m jaxevo {arguments}", tmp_path) as process:
        next(line for line in process.stderr if f" {module}." in line)
        process.send_signal(signal.SIGINT)
        lines = [line for line in process.stderr if not line.startswith("import time:")]
    assert lines[-1:] == ["jaxevo: interrupted before there was a result\n"]
    assert not any("Traceback" in line for line in lines)
    assert process.returncode == 130


def test_the_command_writes_its_files_after_an_error(tmp_path, monkeypatch, capsys):
    def advance(*_):
        raise MemoryError("no room for more networks")

    plain = iter([NNDT.advance] * 3)
    monkeypatch.setattr(cli, "_set_up_jax", lambda: None)
    monkeypatch.setattr(NNDT, "advance", lambda *arguments: next(plain, advance)(*arguments))
    with pytest.raises(SystemExit):
        cli.main(["run", "nndt", "parity-6", "--save", str(tmp_path / "best.json")])
    assert capsys.readouterr().err == "jaxevo: no room for more networks\n"
    assert jaxevo.load(tmp_path / "best.json").inputs == 6


@pytest.mark.parametrize("answer", [True, np.True_, jnp.array(True)])
def test_true_from_a_callback_stops_the_run(answer):
    assert evolve(NNDT(), PARITY, generations=3, callback=lambda _: answer).generations == 1


@pytest.mark.parametrize("answer", [1, 1.0, "x", [True], np.ones(2, bool), np.False_, print])
def test_nothing_else_does(answer):
    assert evolve(NNDT(), PARITY, generations=3, callback=lambda _: answer).generations == 3


@pytest.mark.parametrize(
    ("starting", "batches", "checking", "message"),
    [
        (1, [1] * 20, 0, None),
        (0, [2, 1, 1, 1, 1, 1, 1, 1, 1], 1.5, None),
        (3, [54], 0, "could not be kept. Of 57.0 s, 3.0 went on starting, 54.0 on the first batch"),
        (0, [1] * 20, 6, "could not be kept.* 8.0 on 8 more, and 6.0 on saving, checking"),
        (1, [8, 1], 0, "left little time for the search.* 8.0 on the first batch"),
    ],
)
def test_a_limit_in_seconds_is_kept_or_the_time_is_accounted_for(
    starting, batches, checking, message, monkeypatch
):
    now = [0.0]

    def taking(name, seconds):
        plain = getattr(type(PARITY), name)

        def slowly(*arguments):
            now[0] += next(seconds)
            return plain(*arguments)

        monkeypatch.setattr(type(PARITY), name, slowly)

    taking("prepare", iter([starting]))
    taking("evaluate", iter(batches))
    taking("confirm", iter([checking]))
    monkeypatch.setattr(timekeeping.time, "perf_counter", lambda: now[0])
    expected = pytest.warns(match=message) if message else warnings.catch_warnings(action="error")
    with expected:
        result = evolve(NNDT(), PARITY, seconds=10)
    assert result.reason == "seconds"
    assert message or result.seconds <= 12
