"""Files that a released version wrote must open, whole, in every later one.

A folder holds the files of one format version. See saved_searches.py for more checkpoints.
To add a new version's models: python -m tests.test_released_files tests/released/VERSION
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxevo
from jaxevo import GP, NEAT, NNDT, LearningGP, SumOfBlocks, evolve, problems

X = np.array([[1 + n % 5, 1 + n * 7 % 11] for n in range(32)]) / 4
TABLE = problems.Regression(X, X[:, 0] ** 2 / (1 + X[:, 1]) + np.arange(32) % 3)
RUNS = {
    "nndt": (NNDT(population=8, activations=["tanh", "relu"]), TABLE),
    "recurrent": (NNDT(population=8, recurrent=True), problems.DoublePole(velocities=False)),
    "neat": (NEAT(population=8, node_rate=0.5), problems.Parity(4)),
    "gp": (GP(population=8), TABLE),
    "mgg": (GP(population=8, selection="mgg"), problems.Parity(4)),
    "learning-gp": (LearningGP(population=8, library_size=64), problems.Parity(4)),
    "sums": (SumOfBlocks(population=8), TABLE),
}
RELEASED = Path(__file__).parent / "released"
FRAME = pd.DataFrame(
    {
        "site": ["east", "north", "Zürich", "east"] * 8,
        "mass": X[:, 0],
        "grade": pd.Categorical(np.arange(32) % 3),
        "time": 1.7e9 + 100 * X[:, 1],
        "charge": 1e-19 * X[::-1, 0],
    }
)
PUSH = FRAME.mass * 2 + 3 * (FRAME.site == "north") + (FRAME.grade == 1) + X[:, 1]
RUNS_ON_A_FRAME = {
    "formula": (SumOfBlocks(), problems.Regression(FRAME, PUSH.rename("push"))),
    "network": (NNDT(initial_hidden=2), problems.Classification(FRAME, PUSH > 5)),
}


def outputs_of(model):
    x = np.resize(np.arange(5) / 2, (6, model.inputs)) + (model.inputs == 2)
    return model.step(model.step(model.initial_state(), x)[0], x)[1].tolist()


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.parametrize("folder", [RELEASED / "1"], ids=lambda folder: folder.name)
def test_a_released_model_and_checkpoint_open_and_go_on(folder, name, tmp_path):
    outputs, bests = json.loads((folder / "expected.json").read_text())[name]
    np.testing.assert_allclose(outputs_of(jaxevo.load(folder / f"{name}.json")), outputs)
    checkpoint = shutil.copy(folder / f"{name}.npz", tmp_path)
    finished = evolve(*RUNS[name], generations=4, checkpoint=checkpoint)
    np.testing.assert_allclose(outputs_of(finished.best), outputs, rtol=1e-3)
    resumed = evolve(*RUNS[name], generations=6, checkpoint=checkpoint)
    assert [report.best_fitness for report in resumed.history[:-2]] == bests


@pytest.mark.parametrize("name", RUNS_ON_A_FRAME)
def test_a_released_model_with_categories_opens_whole(name):
    model = jaxevo.load(RELEASED / "2" / f"{name}.json")
    expected = json.loads((RELEASED / "2" / "expected.json").read_text())[name]
    np.testing.assert_allclose(model(FRAME), expected, atol=1e-6)
    assert model.labels.categories == (("Zürich", "east", "north"), (), (0, 1, 2), (), ())
    assert (model.labels.need_float64, model.labels.extreme_units) == ((7,), True)


def test_a_checkpoint_keeps_the_categories(tmp_path):
    run = RUNS_ON_A_FRAME["formula"]
    first = evolve(*run, generations=2, checkpoint=tmp_path / "run.npz")
    again = evolve(*run, generations=2, checkpoint=tmp_path / "run.npz")
    assert again.best == first.best
    assert again.best.labels.categories[0] == ("Zürich", "east", "north")


if __name__ == "__main__":
    folder, expected = Path(sys.argv[1]), {}
    folder.mkdir(parents=True)
    for name, run in RUNS_ON_A_FRAME.items():
        model = evolve(*run, generations=20).best
        model.save(folder / f"{name}.json")
        expected[name] = model(FRAME).tolist()
    (folder / "expected.json").write_text(json.dumps(expected))
