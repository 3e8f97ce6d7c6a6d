"""Importing the optional simulators, and plain loops over their episodes."""

import importlib
import importlib.util
import os
import warnings

import numpy as np
import pytest

from tests.reference.rounding import assert_agrees

SEEDS = np.array([3, 4], np.uint32)


def simulator(name):
    """The module. One that is installed but broken fails the test, as a missing one does in CI."""
    is_missing = importlib.util.find_spec(name.split(".")[0]) is None
    if is_missing and not os.environ.get("JAXEVO_REQUIRE_SIMULATORS"):
        pytest.skip(f"{name} is not installed", allow_module_level=True)
    with warnings.catch_warnings(action="ignore"):
        return importlib.import_module(name)


def first_models(algorithm, problem):
    return algorithm.ask(algorithm.start(problem.task, 0))


def assert_plays_as_a_plain_loop(problem, algorithm, backend, reset, step, steps, seeds=SEEDS):
    """`reset(seed)` gives a state and an observation, and `step(state, action, clock)` gives
    those, the reward and whether the episode is over.
    """
    models = first_models(algorithm, problem)

    def plain(case, shake):
        model, seed = case
        (state, seen), memory, total = reset(seed), model.initial_state(), 0.0
        for clock in range(steps):
            memory, y = model.step(memory, shake(np.ravel(seen).astype(float)))
            state, seen, reward, over = step(state, model.action(shake(y, 1)), clock)
            total += float(np.squeeze(reward))
            if over:
                break
        return total

    found = problem.play(models, seeds, backend)
    cases = [(model, int(seed)) for model in models for seed in seeds]
    assert_agrees(found, cases, plain, rtol=1e-4, atol=1e-4)
    assert len(np.unique(found)) > 2  # or a mix-up of models or seeds could not show
