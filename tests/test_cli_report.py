"""The rows that a fit holds out, and what its report says."""

import datetime

import numpy as np
import pandas as pd
import pytest

import jaxevo
from jaxevo.cli.judging.figures import judge
from jaxevo.cli.preparing import splitting
from jaxevo.data.labels import Labels
from jaxevo.tables.losses import LOSSES
from jaxevo.trees.expression.algebra import ADD, DIV, MUL, SUB
from jaxevo.trees.expression.symbols import Input
from jaxevo.trees.tree import Tree
from tests.commands import CLEAN, LINES, command, fit, in_a_folder, selected, workbook  # noqa: F401

LINE = Tree(2, (ADD, MUL, 2.0, Input(0), Input(1)), labels=Labels(("a", "b")))
SQUARED = LOSSES["squared"]
NO_ROWS = np.array([], int)


def noisy_line(rows=200):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 5, (rows, 2)), columns=["a", "b"])
    return table.assign(Push=2 * table.a + table.b + 0.3 * rng.normal(size=rows))


def split_of(table, target="Push"):
    return splitting.split(selected(table, target=target), None, 0)


def report_of(table, *options):
    return command(table, "fit", "t.csv", "--target", "Push", "--generations", "20", *options)[1]


def test_the_baselines_are_scored_on_the_same_rows():
    table = noisy_line()
    testing, summary = split_of(table).testing, fit(table)
    terms, y = np.column_stack([table.a, table.b, np.ones(200)]), table.Push.to_numpy()
    line = terms @ np.linalg.lstsq(terms[~testing], y[~testing])[0]
    for name, predictions in (("constant", y[~testing].mean()), ("linear", line)):
        rmse = np.sqrt(np.mean((y - predictions)[testing] ** 2))
        assert summary["baselines"][name]["rmse"] == pytest.approx(rmse, rel=0.01)
    assert (summary["split"], summary["outliers"], summary["hints"]) == ("random", [], [])


@pytest.mark.parametrize("column", ["Push", "a"])
def test_a_mistyped_cell_among_the_held_out_rows_is_named_and_does_not_rule(column):
    table = noisy_line()
    row = np.flatnonzero(split_of(table).testing)[3]
    table.loc[row, column] *= 10
    summary = fit(table)
    assert [outlier["line"] for outlier in summary["outliers"]] == [row + 2]
    assert summary["test"]["r2"] > 0.97 > 0.5 > summary["test_with_outliers"]["r2"]
    assert summary["baselines"]["linear"]["r2"] > 0.97
    text = report_of(table)
    assert f"Likely mistake in line {row + 2}: 'Push' is " in text
    assert "not counting 1 likely mistake\n" in text


def test_a_pole_of_the_model_is_not_blamed_on_the_row():
    data, testing = selected(noisy_line()), np.arange(200) < 50
    pole = (ADD, *LINE.symbols, DIV, 1e-6, SUB, Input(0), float(data.inputs.a.iloc[0]) + 1e-9)
    verdict = judge(Tree(2, pole, labels=LINE.labels), data, testing, NO_ROWS, SQUARED)
    assert verdict["outliers"] == []
    assert verdict["test"]["r2"] < -100


def test_rows_that_the_fit_set_aside_are_named_by_their_lines():
    table, testing = noisy_line(), np.arange(200) < 50
    table.loc[57, "Push"] = 1000
    verdict = judge(LINE, selected(table), testing, np.array([7]), SQUARED)
    assert [(row["line"], row["value"]) for row in verdict["outliers"]] == [(59, 1000)]
    assert min(verdict["train"]["r2"], verdict["baselines"]["linear"]["r2"]) > 0.97


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("clock", ["t", "day", "none"])
def test_a_random_walk_is_tested_on_its_last_rows(clock, seed):
    walks = np.random.default_rng(seed).normal(size=(300, 2)).cumsum(0)
    times = {"t": np.arange(300), "day": pd.date_range("2020-01-01", periods=300), "none": 1}
    table = pd.DataFrame(walks, columns=["other", "Push"]).assign(**{clock: times[clock]})
    assert np.flatnonzero(split_of(table).testing).tolist() == list(range(225, 300))


def test_a_random_walk_is_not_flattered():
    walk = np.random.default_rng(1).normal(size=400).cumsum()
    table = pd.DataFrame({"t": np.arange(400), "Push": walk})
    assert fit(table)["test"]["r2"] < 0.3 < 0.8 < fit(table, "--split", "random")["test"]["r2"]
    assert "the last in the file, since neighbouring rows are alike" in report_of(table)


def test_batches_that_share_an_error_are_held_out_in_stretches():
    table = noisy_line(600)
    table["Push"] += np.repeat(np.random.default_rng(1).normal(0, 3, 60), 10)
    split = split_of(table)
    assert split.kind == "stretches"
    assert (split.testing.sum(), np.count_nonzero(np.diff(split.testing))) == (150, 6)


def test_short_sweeps_of_an_experiment_are_held_out_in_stretches():
    """Neighbours are very alike, but the last quarter would hide whole settings from the fit."""
    levels = np.repeat(np.random.default_rng(1).normal(0, 9, 80), 25)
    table = noisy_line(2000).assign(Push=levels + np.tile(np.arange(25) / 5, 80))
    assert table.Push.autocorr() > 0.9
    assert split_of(table).kind == "stretches"


def test_classes_that_come_in_spells_are_not_split_at_random():
    table = noisy_line().assign(Push=np.tile(np.repeat(["on", "off"], 20), 5))
    assert split_of(table).kind == "last"


@pytest.mark.parametrize(
    "table",
    [
        noisy_line().sort_values("Push"),
        noisy_line().sort_values("a").eval("Push = Push + 20 * sin(2 * a)"),
        noisy_line().sort_values("a").eval("Push = exp(a)"),
        noisy_line().assign(Push=np.repeat(["a", "b"], 100)),
    ],
)
def test_a_table_that_is_merely_sorted_is_split_at_random(table):
    assert split_of(table).kind == "random"


def test_copies_stay_together_and_rows_that_are_equal_by_chance_do_not():
    copies = split_of(pd.concat([noisy_line(40)] * 3)).testing.reshape(3, 40)
    assert (copies == copies[0]).all()
    assert copies[0].sum() == 10
    coins = pd.DataFrame(np.random.default_rng(0).integers(2, size=(400, 3)), columns=[*"ab", "y"])
    assert len(coins[~split_of(coins, "y").testing].drop_duplicates()) == 8


def test_no_category_is_held_out_whole():
    table = noisy_line(80).assign(site=[f"s{n}" for n in range(30)] + ["main"] * 50)
    assert table.site[~split_of(table).testing].nunique() == 31


@pytest.mark.parametrize(
    ("table", "options", "rows", "reason"),
    [
        ("\n".join(LINES[:7]), [], 6, "there are only 6 different rows"),
        ("\n".join(LINES[:1] + LINES[1:5] * 250), [], 1000, "there are only 4 different rows"),
        (CLEAN, ["--all-rows"], 40, "--all-rows asks"),
    ],
    ids=["six", "repeats", "asked"],
)
def test_a_table_is_fitted_whole_and_the_report_says_so(table, options, rows, reason):
    summary = fit(table, *options)
    assert (summary["train"]["rows"], summary["test"]["rows"]) == (rows, 0)
    assert (summary["split"], summary["test"]["r2"]) == ("none", None)
    assert f"Nothing was held out, as {reason}" in report_of(table, *options, "--plot", "p.png")


def test_a_rare_class_gets_balanced_accuracy_beside_a_constants():
    table = noisy_line(2000).assign(Push=(np.arange(2000) % 500 == 0).astype(int))
    summary = fit(table, "--generations", "2")
    constant = summary["baselines"]["constant"]
    assert (constant["accuracy"], constant["balanced_accuracy"]) == (0.998, 0.5)
    assert summary["test"]["balanced_accuracy"] <= 0.5
    assert summary["hints"] == ["on the held-out rows, this model does no better than a constant"]


def test_a_class_of_one_row_is_called_untested():
    summary = fit(noisy_line(500).assign(Push=["yes"] + ["no"] * 499), "--generations", "2")
    assert summary["test"]["balanced_accuracy"] is None
    assert "too few rows are 'yes' to hold one out, so that is untested" in summary["hints"]


def test_the_loss_reaches_the_fit():
    """Four rows in ten are raised, which moves the mean and not the median."""
    table = noisy_line().eval("Push = 2 * a") + np.outer(np.arange(200) % 5 < 2, [0, 0, 5])
    for loss, at_one in (("absolute", 2), ("squared", 4)):
        fit(table, "--loss", loss, "--all-rows", "--ignore", "b", "--save", "m.json")
        assert jaxevo.load("m.json")([3])[0] - 4 == pytest.approx(at_one, abs=0.5)
    assert "loss must be 'squared' or 'absolute'" in fit(table, "--loss", "logistic")


@pytest.mark.parametrize("seed", range(3))
def test_an_untidy_workbook_gives_a_sound_formula(seed):
    rng = np.random.default_rng(seed)
    sites = rng.choice(["east", "north", "south"], 160).tolist()
    mass, speed = rng.uniform(1, 5, (2, 160)).round(2)
    truth = 2 * mass * speed + 6 * (np.array(sites) == "north")
    push = (truth + 0.2 * rng.normal(size=160)).round(2)
    days = [datetime.date(2024, 1, 1 + n % 28) for n in range(160)]
    table = pd.DataFrame(
        {"Sample no": range(1, 161), "day": days, "site": sites, "mass": mass, "speed": speed}
    ).assign(Push=push)
    testing = split_of(table).testing
    mistyped = [np.flatnonzero(testing)[5], np.flatnonzero(~testing)[50]]
    table.loc[mistyped, "Push"] *= 10
    rows = [
        ["Push tests, spring 2024"],
        [],
        list(table),
        *table.to_numpy().tolist(),
        ["Total", None, None, *table[["mass", "speed", "Push"]].sum()],
        ["Checked by A. N."],
    ]
    book = workbook(about=[["Our tests"]], tests=[[None, *row] for row in rows])

    summary = fit(book, "--generations", "60", "--save", "m.json")
    assert [note.split(":")[0] for note in summary["left_out"]] == [
        "sheet 'about'",
        "1 row (line 1)",
        "1 row (line 165)",
        "1 row (line 164)",
        "column 'Sample no'",
        "column 'day'",
    ]
    assert [row["line"] for row in summary["outliers"]] == sorted(n + 4 for n in mistyped)
    assert summary["test"]["r2"] > 0.99 > summary["baselines"]["linear"]["r2"]
    assert "(site == 'north')" in summary["formula"]
    assert summary["size"] <= 13
    lines = command(book, "predict", "m.json", "t.csv")[1].splitlines()
    np.testing.assert_allclose(np.array(lines[1:161], float), truth, atol=0.2)


def test_a_classification_names_a_row_with_a_stray_input():
    x = np.random.default_rng(0).normal(size=100)
    table = pd.DataFrame({"a": np.where(np.arange(100) == 10, 9999, x), "Push": x > 0})
    assert "Likely mistake in line 12: an input is far" in report_of(table, "--all-rows")
