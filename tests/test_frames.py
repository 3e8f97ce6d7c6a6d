"""Data frames: names, categories and times."""

import datetime
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sympy
from sklearn.model_selection import cross_val_score

import jaxevo
from jaxevo import NetworkRegressor, SymbolicClassifier, SymbolicRegressor, plots, problems
from jaxevo.data.labels import Labels
from jaxevo.trees.expression.algebra import ADD, DIV, MUL
from jaxevo.trees.expression.symbols import Input
from jaxevo.trees.tree import Tree
from tests.helpers import exported

SITES = ["east", "north", "south"] * 20
MASSES = np.random.default_rng(0).uniform(1, 5, 60)
COLUMNS = {"site": SITES, "mass": MASSES}
FRAME = pd.DataFrame(COLUMNS)
Y = 2 * MASSES + 3 * (np.array(SITES) == "north")
FRAMES = {
    "pandas": FRAME,
    "object": FRAME.astype({"site": object}),
    "string": FRAME.astype({"site": "string", "mass": "Float64"}),
    "category": FRAME.astype({"site": "category"}),
    "polars": pl.DataFrame(COLUMNS),
    "polars categorical": pl.DataFrame(COLUMNS).cast({"site": pl.Categorical}),
    "arrow": pa.table(COLUMNS),
    "arrow dictionary": pa.table({"site": pa.array(SITES).dictionary_encode(), "mass": MASSES}),
}
LABELS = Labels(("site", "mass"), categories=(("east", "north", "south"), ()))
FORMULA = Tree(4, (ADD, MUL, 3.0, Input(1), MUL, 2.0, Input(3)), labels=LABELS)


def fitted(X, y=Y):
    return SymbolicRegressor(generations=20, random_state=0).fit(X, y)


@pytest.mark.parametrize("kind", FRAMES)
def test_text_is_fitted_as_categories_in_every_kind_of_frame(kind):
    model = fitted(FRAMES[kind])
    assert set(str(model.best_).split(" + ")) == {"3 * (site == 'north')", "2 * mass"}
    assert (model.n_features_in_, list(model.feature_names_in_)) == (2, ["site", "mass"])
    np.testing.assert_allclose(model.predict(FRAMES[kind]), Y)
    np.testing.assert_allclose(model.best_(FRAME[["mass", "site"]])[:, 0], Y)
    assert problems.Regression(FRAMES[kind], Y).table.labels == LABELS


def test_categories_work_in_a_classifier_and_under_cross_validation():
    labels = np.where(FRAME.site == "south", "warm", "cold")
    model = SymbolicClassifier(generations=10, random_state=0)
    assert cross_val_score(model, FRAME, labels, cv=2).tolist() == [1, 1]


def test_booleans_and_numbers_kept_as_text_stay_numbers_and_declared_codes_do_not():
    frame = pd.DataFrame(
        {
            "flag": [True, False, True],
            "text": ["1.5", "2", "3"],
            "code": pd.Categorical([10, 2, 10]),
        }
    )
    table = problems.Regression(frame, [1, 2, 3]).table
    assert table.labels.categories == ((), (), (2, 10))
    assert sorted(table.x.tolist()) == [[0, 2, 1, 0], [1, 1.5, 0, 1], [1, 3, 0, 1]]


def test_a_frame_without_names_may_hold_categories():
    frame = FRAME.set_axis([0, 1], axis=1)
    model = fitted(frame)
    assert "3 * (x0 == 'north')" in str(model.best_)
    assert model.predict([["north", 1], ["east", 1]]).tolist() == [5, 2]


@pytest.mark.parametrize("estimator", [SymbolicRegressor, NetworkRegressor])
def test_the_saved_and_the_exported_model_take_the_users_own_columns(estimator, tmp_path):
    frame = FRAME.replace({"north": 'it\'s "{0}" + -\nimport os', "east": "math.Zürich"})
    model = estimator(generations=5, random_state=0).fit(frame, Y).best_
    model.save(tmp_path / "m.json")
    assert json.loads((tmp_path / "m.json").read_text())["version"] == 2
    assert jaxevo.load(tmp_path / "m.json") == model
    function = exported(model)
    results = [function(*row) for row in frame.itertuples(index=False)]
    np.testing.assert_allclose(results, model(frame)[:, 0])
    np.testing.assert_allclose(results, Y, atol=0.5)
    assert "os" not in function.__code__.co_names
    with pytest.raises(ValueError, match="x0 is 'west', which is no known category"):
        function("west", 1)
    texts = [text.get_text() for text in plots.model(model).axes[0].texts]
    assert any(text.startswith("site = it's") for text in texts)


def test_a_model_of_numbers_alone_is_still_saved_as_version_1(tmp_path):
    fitted(FRAME[["mass"]]).best_.save(tmp_path / "m.json")
    record = json.loads((tmp_path / "m.json").read_text())
    assert (record["version"], "categories" in record["labels"]) == (1, False)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ('["east", "north"]', "must come to 4 inputs"),
        ('["east", "east", "south"]', "must not repeat"),
        ('["east", NaN, "south"]', "lists of text or finite numbers"),
        ('["east", ["x"], "south"]', "lists of text or finite numbers"),
    ],
)
def test_damaged_categories_are_refused(new, message, tmp_path):
    FORMULA.save(path := tmp_path / "m.json")
    path.write_text(path.read_text().replace('["east", "north", "south"]', new))
    with pytest.raises(ValueError, match=message):
        jaxevo.load(path)


def test_categories_in_sympy_and_latex():
    north, mass = sympy.Symbol("(site == 'north')"), sympy.Symbol("mass")
    assert FORMULA.to_sympy() == 3 * north + 2 * mass
    assert FORMULA.to_latex() == r"3 \left[\text{site} = \text{north}\right] + 2 \text{mass}"


def test_an_unseen_category_is_an_error_and_a_missing_one_is_nan():
    west = pd.DataFrame({"site": ["west"], "mass": [1]})
    for call in (FORMULA, fitted(FRAME).predict):
        with pytest.raises(ValueError, match=r"'site' holds 'west'.*knows 'east', 'north'"):
            call(west)
    assert np.isnan(FORMULA(west.assign(site=None))).all()


def test_an_initial_model_must_have_the_same_categories():
    problem = problems.Regression(FRAME.replace({"south": "west"}), Y)
    with pytest.raises(ValueError, match="an initial model has the categories"):
        jaxevo.evolve(jaxevo.GP(), problem, initial=FORMULA, generations=1)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([f"S{n}" for n in range(120)], r"hardly repeats \(120 different values in 120 rows\)"),
        ([f"S{n % 51}" for n in range(120)], "it has 51 categories, and the limit is 50"),
        (["1.5", "2", "?"] * 40, "holds numbers, but row 2 is '?'"),
        (["a", "b", None] * 40, "its column 'c' does in row 2"),
    ],
)
def test_text_that_is_not_categories_is_refused_with_the_cause(column, message):
    with pytest.raises(ValueError, match=message):
        problems.Regression(pd.DataFrame({"c": column}), np.arange(120))


@pytest.mark.parametrize(
    "x",
    [
        pd.Series({"b": 2, "a": 4}),
        pd.Series({"note": "text", "b": 2, "a": 4}),
        {"b": 2, "a": [4]},
        next(pd.DataFrame({"b": [2], "a": [4]}).itertuples()),
        pa.table({"b": [2], "a": [4]}),
        pa.record_batch({"b": [2], "a": [4]}),
        pl.DataFrame({"b": [2], "a": [4]}),
        np.array([(2, 4)], [("b", float), ("a", float)]),
    ],
    ids=lambda x: type(x).__name__,
)
def test_columns_are_taken_by_name_and_an_unused_one_may_be_absent(x):
    model = Tree(3, (DIV, MUL, 3.0, Input(0), Input(1)), labels=Labels(("a", "b", "unused")))
    assert model(x).ravel().tolist() == [6]
    with pytest.raises(ValueError, match="lacks the column 'c'"):
        Tree(2, (Input(1),), labels=Labels(("a", "c")))(x)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    "time",
    [
        datetime.datetime(2024, 1, 2),
        datetime.datetime(2024, 1, 2, tzinfo=datetime.UTC),
        datetime.date(2024, 1, 2),
        datetime.time(12),
        datetime.timedelta(1),
    ],
    ids=str,
)
def test_times_are_refused_in_every_kind_of_frame(library, time):
    frame = library({"mass": [time] * 60})
    for call in (fitted, lambda X: problems.Regression(X, Y), fitted(FRAME[["mass"]]).predict):
        with pytest.raises(ValueError, match="the column 'mass' holds times"):
            call(frame)


def test_times_are_refused_in_an_array():
    days = np.arange(60).astype("datetime64[D]")[:, None]
    for call in (fitted, fitted(MASSES[:, None]).predict):
        with pytest.raises(ValueError, match="X holds times"):
            call(days)
