"""The schema of checkpoints, the migration of older files, and defaults that have changed."""

import dataclasses
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxevo
from jaxevo import GP, NNDT, Checkpoint, SumOfBlocks, SymbolicRegressor, evolve, parts, schema
from jaxevo.cli import main as cli
from jaxevo.driver.checkpoints.records import fields_of
from jaxevo.driver.checkpoints.runs import RunCheckpoint
from jaxevo.driver.run import Run
from tests.saved_searches import (
    PARITY,
    RESUMED,
    SAVED,
    SEARCHES,
    WITH_A_MISTAKE,
    Climber,
    Node,
    X,
    Y,
    figures,
)
from tests.test_released_checkpoints import RESUMED as FIRST_RESUMED
from tests.test_released_files import RUNS

RELEASED = Path(__file__).parent / "released"


def manifest_of(path):
    with np.load(path) as arrays:
        return json.loads(arrays["manifest"].tobytes())


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.npz"


@pytest.mark.parametrize("name", SEARCHES)
@pytest.mark.parametrize("version", [1, 2])
def test_a_saved_search_goes_on_as_it_did_in_the_code_that_saved_it(version, name, path):
    folder = RELEASED / f"checkpoints-{version}"
    shutil.copy(folder / f"{name}.npz", path)
    assert manifest_of(path)["version"] == version
    SEARCHES[name](path, SAVED + 1)  # so that it is saved anew in between
    assert manifest_of(path)["version"] == 2
    expected = json.loads((folder / "expected.json").read_text())[name]
    np.testing.assert_allclose(SEARCHES[name](path, RESUMED), expected, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("version", [1, 2])
def test_a_users_own_records_come_back_whole(version, path):
    shutil.copy(RELEASED / f"checkpoints-{version}" / "own-networks.npz", path)
    algorithm = Climber(population=6)
    first = algorithm.start(PARITY.task, 0)
    run = Run(algorithm, PARITY, 0, first, algorithm.new_archive(PARITY))
    run = RunCheckpoint(path, run, notes=None).state
    champion, notes = last = run.state.last
    assert type(last) is Node
    assert champion == run.scored[notes["scores"].winner()]
    assert notes["scores"].fitness.max() == run.history[-1].best_fitness
    assert notes["noise"] == parts.Noise(0.8, 0.5)
    if version > 1:  # the first release wrote any algorithm as the run's own
        assert notes["method"] == NNDT(population=9)


def test_every_key_of_the_present_format_is_still_read():
    """To drop or rename one is a new format, with a migration."""
    keys = json.loads((RELEASED / "checkpoints-2" / "schema.json").read_text())
    for name, saved in keys.items():
        assert set(saved) <= set(schema.BY_NAME[name].fields), name
    for each in schema.BY_NAME.values():
        assert set(each.fields.values()) <= set(fields_of(each.kind)), each.name


@pytest.mark.parametrize("name", RUNS)
def test_no_class_of_ours_is_named_in_a_file(name, path):
    evolve(*RUNS[name], generations=3, checkpoint=path)
    labels = [each[1] for each in manifest_of(path)["objects"] if isinstance(each[1], str)]
    assert len(set(labels)) > 10
    assert [label for label in labels if not re.fullmatch(r"[a-z][a-z0-9_ #]*", label)] == []


def test_a_renamed_class_and_field_read_the_same_file(path, monkeypatch):
    monkeypatch.setitem(schema.BY_NAME, "weight noise", schema.BY_NAME["weight noise"])
    algorithm = GP(population=4)
    first = algorithm.init(inputs=1, outputs=1)
    Checkpoint(path, algorithm, first).keep(parts.Noise(0.25, 0.5))

    @dataclasses.dataclass
    class Jitter:
        links: float
        bias_rate: float
        bias_step: float
        fresh_weight: float
        added_later: int = 3

    monkeypatch.setitem(schema.BY_KIND, Jitter, None)
    keys = "bias_rate", "bias_step", "fresh_weight", "added_later"
    schema.saved_as("weight noise", *keys, link_rate="links")(Jitter)
    assert Checkpoint(path, algorithm, first).state == Jitter(0.25, 0.5, 1.0, 0.0, 3)


def change_defaults(monkeypatch, kind, **defaults):
    """As a later release might."""
    for name, value in defaults.items():
        monkeypatch.setitem(kind.__init__.__kwdefaults__, name, value)
        monkeypatch.setattr(kind.__dataclass_fields__[name], "default", value)


@pytest.mark.parametrize(
    ("name", "chosen", "defaults"),
    [
        ("nndt", {"activations": ["tanh", "relu"]}, {"max_species": 2, "weight_step": 0.01}),
        ("neat", {"node_rate": 0.5}, {"activations": ("sin",), "crossover_rate": 0.0}),
        ("gp", {}, {"selection": "lexicase", "max_size": 7, "primitives": ("add",)}),
        ("learning-gp", {"library_size": 64}, {"mutation_rate": 0.0, "cost_variance": None}),
        ("sums", {}, {"primitives": ("add", "mul"), "max_rows": 32}),
    ],
)
def test_a_released_file_resumes_as_before_once_a_default_has_changed(
    name, chosen, defaults, path, monkeypatch
):
    before, problem = RUNS[name]
    change_defaults(monkeypatch, type(before), **defaults)
    algorithm = type(before)(population=8, **chosen)
    assert algorithm != before
    shutil.copy(RELEASED / "1" / f"{name}.npz", path)
    expected = FIRST_RESUMED[name]
    for generations in range(5, 5 + len(expected)):
        result = evolve(algorithm, problem, generations=generations, checkpoint=path, target=np.inf)
    np.testing.assert_allclose(figures(result.history[4:]), expected, rtol=1e-3, atol=1e-5)


def test_a_new_file_resumes_as_before_too_and_a_chosen_setting_is_still_refused(path, monkeypatch):
    limits = {"checkpoint": path, "target": np.inf}
    whole = evolve(NNDT(), PARITY, generations=9, target=np.inf)
    evolve(NNDT(), PARITY, generations=3, **limits)
    change_defaults(monkeypatch, NNDT, population=20, max_species=2)
    with pytest.raises(ValueError, match="max_species was 16, not 3"):
        evolve(NNDT(max_species=3), PARITY, generations=6, **limits)
    for generations in (6, 9):
        resumed = evolve(NNDT(), PARITY, generations=generations, **limits)
    assert resumed.history == whole.history


@pytest.mark.parametrize("max_species", [2, 64])
def test_ask_and_tell_go_on_under_either_value_of_a_changed_default(max_species, path, monkeypatch):
    def go_on(algorithm, state):
        for _ in range(12):
            state = algorithm.tell(state, algorithm.ask(state).sizes)
        return state

    old = NNDT(species_threshold=0.01)
    state = go_on(old, old.init(inputs=2, outputs=1))
    Checkpoint(path, old, state).keep(state)
    change_defaults(monkeypatch, NNDT, max_species=max_species)
    new = NNDT(species_threshold=0.01)
    checkpoint = Checkpoint(path, new, new.init(inputs=2, outputs=1))
    assert checkpoint.algorithm == old
    assert list(go_on(old, checkpoint.state).networks) == list(go_on(old, state).networks)
    species = new.details(go_on(new, checkpoint.state))["species"]
    assert species > 16 if max_species > 16 else species <= 16


@pytest.mark.parametrize("version", [1, 2])
def test_an_estimator_resumes_with_the_method_that_it_was_saved_with(version, path):
    folder = RELEASED / f"checkpoints-{version}"
    shutil.copy(folder / "estimator-gp.npz", path)
    fitted = SymbolicRegressor(generations=RESUMED, checkpoint=path).fit(X, Y)
    expected = json.loads((folder / "expected.json").read_text())["estimator-gp"]
    np.testing.assert_allclose(figures(fitted.history_), expected, rtol=1e-3, atol=1e-5)
    assert fitted.history_[-1].evaluations == 12 * RESUMED


def test_an_estimator_still_refuses_what_the_user_has_changed(path):
    SymbolicRegressor(generations=2, checkpoint=path).fit(X, Y)
    for changes, message in [
        ({"max_size": 30}, "max_size was 100, not 30"),
        ({"algorithm": SumOfBlocks(penalty=1)}, "penalty was 2.5, not 1"),
        ({"algorithm": GP()}, "was SumOfBlocks, not GP"),
    ]:
        with pytest.raises(ValueError, match=message):
            SymbolicRegressor(generations=3, checkpoint=path, **changes).fit(X, Y)
    with pytest.raises(ValueError, match="was SumOfBlocks, not NNDT"):
        jaxevo.NetworkRegressor(generations=3, checkpoint=path).fit(X, Y)


def test_an_estimator_resumes_without_the_rows_that_it_had_set_aside(path, monkeypatch):
    SymbolicRegressor(generations=2, checkpoint=path).fit(X, WITH_A_MISTAKE)
    assert len(manifest_of(path)["notes"]["set aside"]) == 1
    monkeypatch.setattr("jaxevo.choosing.mistakes.before_a_search", lambda table: np.arange(5))
    resumed = SymbolicRegressor(generations=4, checkpoint=path).fit(X, WITH_A_MISTAKE)
    assert (len(resumed.history_), resumed.outliers_.tolist()) == (4, [7])


def test_genes_that_kernels_could_not_take_are_refused_on_loading(path):
    evolve(NNDT(population=8), PARITY, generations=2, checkpoint=path)
    with np.load(path) as file:
        arrays = dict(file)
    objects = manifest_of(path)["objects"]
    genomes = next(each[2] for each in objects if each[:2] == ["record", "genomes"])
    arrays[objects[genomes["counts"][0]][1]] += 1000
    np.savez(path, **arrays)
    with pytest.raises(ValueError, match="is damaged"):
        evolve(NNDT(population=8), PARITY, checkpoint=path)


@pytest.mark.parametrize(("model", "population"), [("gp", 1000), ("network", 8)])
def test_the_command_resumes_with_the_saved_model_and_refuses_another(
    model, population, path, capsys, monkeypatch
):
    monkeypatch.setattr(cli, "_set_up_jax", lambda: None)
    table = path.with_name("table.csv")
    history = path.with_name("history.csv")
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": Y}).to_csv(table, index=False)
    fit = ["fit", str(table), "--target", "y", "--checkpoint", str(path), "--generations"]
    assert cli.main([*fit, "1", "--model", model]) == 0
    assert cli.main([*fit, "2", "--history", str(history)]) == 0
    assert pd.read_csv(history).evaluations[:2].tolist() == [population, 2 * population]
    with pytest.raises(SystemExit):
        cli.main([*fit, "3", "--model", "formula"])
    assert f"with --model {model}, not formula" in capsys.readouterr().err
