"""Files that a released version wrote must open, whole, in every later one.

To add those of a new format version: python -m tests.test_released_files tests/released/VERSION
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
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
FOLDERS = sorted((Path(__file__).parent / "released").glob("*"))


def outputs_of(model):
    x = np.resize(np.arange(5) / 2, (6, model.inputs)) + (model.inputs == 2)
    return model.step(model.step(model.initial_state(), x)[0], x)[1].tolist()


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_released_model_and_checkpoint_open_and_go_on(folder, name, tmp_path):
    outputs, bests = json.loads((folder / "expected.json").read_text())[name]
    np.testing.assert_allclose(outputs_of(jaxevo.load(folder / f"{name}.json")), outputs)
    checkpoint = shutil.copy(folder / f"{name}.npz", tmp_path)
    finished = evolve(*RUNS[name], generations=4, checkpoint=checkpoint)
    np.testing.assert_allclose(outputs_of(finished.best), outputs, rtol=1e-3)
    resumed = evolve(*RUNS[name], generations=6, checkpoint=checkpoint)
    assert [report.best_fitness for report in resumed.history[:-2]] == bests


if __name__ == "__main__":
    folder, expected = Path(sys.argv[1]), {}
    folder.mkdir(parents=True)
    for name, run in RUNS.items():
        result = evolve(*run, generations=4, checkpoint=folder / f"{name}.npz")
        result.best.save(folder / f"{name}.json")
        expected[name] = outputs_of(result.best), [report.best_fitness for report in result.history]
    (folder / "expected.json").write_text(json.dumps(expected))
