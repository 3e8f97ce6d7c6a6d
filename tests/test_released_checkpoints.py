"""A checkpoint of the first release goes on as it did in that release."""

import math
import shutil
from pathlib import Path

import numpy as np
import pytest

from jaxevo import evolve
from tests.test_released_files import RUNS

FOLDER = Path(__file__).parent / "released" / "1"
# The best fitness, the mean fitness and the mean size that release 0.1.0 reported on resuming.
# The fifth generation is the saved population, and the sixth is bred from all of the saved state.
RESUMED = {
    "nndt": [(0.0412, -3.14555, 3.875), (0.0412, -0.88026, 3.125)],
    "recurrent": [(0.0052, 0.00294, 5.875), (0.0052, 0.0034, 5.125)],
    "neat": [(10.90218, 9.73812, 5.875), (11.01725, 9.33194, 7.0), (10.8731, 9.01312, 10.75)],
    "gp": [(0.09101, 0.07989, 1.125), (0.09101, 0.06866, 1.625)],
    "mgg": [(8, 8, 55), (8, 8, 57.25), (8, 8, 59), (8, 8, 53.5)],
    "learning-gp": [(8, 8, 4.25), (9, 8.125, 4.25), (9, 8.25, 4.25), (9, 8.25, 4.25)],
    "sums": [(0, 0, 1)],
}


@pytest.mark.parametrize("name", RUNS)
def test_the_resumed_generations_are_those_of_the_release(name, tmp_path):
    expected, checkpoint = RESUMED[name], shutil.copy(FOLDER / f"{name}.npz", tmp_path)
    for generations in range(5, 5 + len(expected)):  # so that it is saved anew in between
        result = evolve(
            *RUNS[name], generations=generations, checkpoint=checkpoint, target=math.inf
        )
    found = [(each.best_fitness, each.mean_fitness, each.mean_size) for each in result.history[4:]]
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-5)
    assert result.evaluations == 8 * generations
