"""A loss is one entry in one table, and `help` explains every argument of a problem or a plot."""

import dataclasses
import inspect
import re

import numpy as np
import pytest

from jaxevo import problems
from jaxevo.tables.losses import LOSSES
from tests.commands import CLEAN, fit, in_a_folder  # noqa: F401

X = np.arange(12.0)[:, None]


@pytest.fixture
def twin(monkeypatch):
    """Absolute loss under another name, so that only its facts can tell what it is."""
    monkeypatch.setitem(LOSSES, "twin", dataclasses.replace(LOSSES["absolute"], name="twin"))


def test_a_new_loss_is_accepted_for_its_own_tasks_only(twin):
    assert problems.Regression(X, X[:, 0], loss="twin").table.loss is LOSSES["twin"]
    with pytest.raises(ValueError, match="must be 'logistic' or 'squared', not 'twin'"):
        problems.Classification(X, X[:, 0] > 5, loss="twin")
    with pytest.raises(ValueError, match="must be 'squared' or 'absolute' or 'twin', not 'other'"):
        problems.Regression(X, X[:, 0], loss="other")


def test_the_command_treats_a_new_loss_by_its_facts(twin):
    def constant(loss):
        return fit(CLEAN, "--loss", loss, "--generations", "2")["baselines"]["constant"]

    assert constant("twin") == constant("absolute") != constant("squared")


@pytest.mark.parametrize(("loss", "targets"), [("logistic", {0, 1}), ("squared", {-2, 2})])
def test_classes_are_fitted_as_chances_or_as_the_tangent_of_their_log_odds(loss, targets):
    assert set(problems.Classification(X, X[:, 0] > 5, loss=loss).table.y.ravel()) == targets


def assert_explains_its_arguments(function, arguments):
    _, _, section = inspect.getdoc(function).partition("\nArgs:\n")
    assert re.findall(r"^    (\w+): ", section, re.MULTILINE) == arguments, function


@pytest.mark.parametrize("name", sorted(set(problems.__all__) - {"Problem"}))
def test_help_explains_a_problems_arguments(name):
    kind = getattr(problems, name)
    _self, *arguments = inspect.signature(kind.__init__).parameters
    assert_explains_its_arguments(kind, arguments)


def test_help_explains_each_plots_arguments():
    plots = pytest.importorskip("jaxevo.plots")
    for name in plots.__all__:
        function = getattr(plots, name)
        assert_explains_its_arguments(function, list(inspect.signature(function).parameters))
