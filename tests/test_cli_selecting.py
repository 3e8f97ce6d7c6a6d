"""The columns and rows that a fit leaves out, and those that it must keep."""

import numpy as np
import pandas as pd
import pytest

import jaxevo
from tests.commands import ROWS, fit, in_a_folder, selected, with_column  # noqa: F401

RNG = np.random.default_rng(0)
COUNT = np.arange(1, 121)
SORTED = pd.DataFrame({"noise": RNG.normal(size=120), "kind": np.repeat(["a", "b"], 60)})
SALES = pd.DataFrame(
    {"shop": list("abcd") * 5, "staff": RNG.integers(1, 9, 20), "Push": RNG.integers(9, 99, 20)}
)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("sample_no", COUNT),
        ("Unnamed: 0", COUNT - 1),
        ("", COUNT),
        ("id", COUNT + (COUNT > 50)),
        ("PatientID", 1000 + 17 * (COUNT // 2)),
        ("Sample Number", np.tile(COUNT[:60], 2)),
        ("No.", RNG.permutation(COUNT)),
        ("#", COUNT[::-1]),
        ("Probe", COUNT),
        ("Probe", np.sort(RNG.choice(400, 120, replace=False))),
        ("serial_number", RNG.integers(10**6, 10**7, 120)),
    ],
)
def test_an_identifier_is_left_out_and_listed(name, values):
    table = SORTED.assign(**{name: values})
    data = selected(table, target="kind")
    assert list(data.inputs) == ["noise"]
    assert "it only numbers the rows" in data.left_out[0]
    assert selected(table, "--keep", name or "(column 3)", target="kind").left_out == []


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("year", 1900 + COUNT),
        ("x", COUNT),
        ("time (s)", COUNT),
        ("dose", COUNT),
        ("Hub [mm]", COUNT),
        ("Reynolds number", 500 * COUNT),
        ("refractive index", 1 + COUNT / 100),
        ("room number", COUNT % 3),
        ("acid", RNG.permutation(COUNT)),
    ],
)
def test_a_quantity_that_counts_up_is_kept(name, values):
    assert list(selected(SORTED.assign(**{name: values}), target="kind").inputs) == ["noise", name]


def test_a_count_of_unknown_meaning_gets_a_hint_when_the_formula_uses_it():
    summary = fit(pd.DataFrame({"turn": COUNT, "Push": 3 * COUNT}))
    assert summary["formula"] == "3 * turn"
    assert summary["hints"][0].startswith("'turn' counts the rows")


def summed(label, rows=SALES):
    return pd.DataFrame([{"shop": label, "staff": rows.staff.sum(), "Push": rows.Push.sum()}])


@pytest.mark.parametrize(
    ("parts", "lines"),
    [
        ([SALES, summed("Total")], "1 row (line 22)"),
        ([SALES, summed("")], "1 row (line 22)"),
        ([SALES, summed("Yhteensä")], "1 row (line 22)"),
        (
            [SALES, summed("TOTAL:", SALES[:1]), summed("Average", SALES[:1])],
            "2 rows (lines 22, 23)",
        ),
        ([summed("Total"), SALES], "1 row (line 2)"),
        (
            [SALES[:8], summed("Subtotal", SALES[:8]), SALES[8:], summed("Subtotal", SALES[8:])],
            "2 rows (lines 10, 23)",
        ),
    ],
)
def test_totals_are_left_out_and_listed(parts, lines):
    data = selected(pd.concat(parts))
    assert data.left_out == [f"{lines}: totals or averages"]
    assert data.target.tolist() == SALES.Push.tolist()


def test_a_total_whose_label_stands_in_a_column_of_numbers_is_left_out():
    table = pd.concat([SALES, summed("").assign(staff="Total")]).drop(columns="shop")
    assert selected(table).left_out == ["1 row (line 22): totals or averages"]


def test_a_series_that_doubles_does_not_end_in_a_total():
    assert (
        selected(pd.DataFrame({"n": 2 ** COUNT[:20], "Push": 3 * 2 ** COUNT[:20]})).left_out == []
    )


@pytest.mark.parametrize("word", ["total", "average"])
def test_a_category_that_is_called_total_is_kept(word):
    assert selected(SALES.replace({"d": word})).left_out == []


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["east", "north", "south", "east"], []),
        (["no", "yes", "no", "no"], []),
        (["1st", "2nd", "3rd", "1st"], []),
        (["7A", "7B", "8A", "9A"], []),
        (["EU", "NA", "AS", "EU"], []),
        (["ok", "", "late", "ok"], []),
        (["", "x", "", ""], []),
        (["1", "2", "3", "1"], ["--category", "site"]),
    ],
)
def test_a_column_of_groups_is_used_as_categories(cells, options):
    masses = np.array([float(row[0]) for row in ROWS])
    pushes = 2 * masses + np.tile([0, 30, 0, 0], 10)
    table = pd.DataFrame({"site": cells * 10, "mass": masses, "Push": pushes})
    summary = fit(table, "--save", "m.json", *options)
    model = jaxevo.load("m.json")
    assert model.labels.categories == (tuple(sorted(set(cells))), ())
    np.testing.assert_allclose(model(table)[:, 0], pushes)
    assert "(site == " in summary["formula"]
    assert summary["left_out"] == []


def test_a_few_remarks_are_not_categories():
    data = selected(with_column("remark", ["redone", "redone", "wet", "late"] + [""] * 36))
    assert data.left_out == ["column 'remark': 36 of its 40 cells are missing"]


def test_spellings_of_one_category_are_merged_and_named():
    table = with_column("site", ["north", "Zürich", "north", "Zu\u0308rich"] * 9 + ["North"] * 4)
    data = selected(table)
    assert data.inputs.site.value_counts().to_dict() == {"north": 22, "Zürich": 18}
    assert data.hints == ["in 'site', 'North' is read as 'north'; --category keeps them apart"]
    assert selected(table, "--category", "site").inputs.site.nunique() == 3


@pytest.mark.parametrize("form", ["{}kg", "{} kg", "{}°C", "{}%", "${}", "{}km/h", "{} grams"])
def test_a_target_with_a_unit_is_refused(form):
    table = with_column("load", [form.format(200 + n % 19) for n in range(40)])
    assert "not a plain number; save numbers without units" in fit(table, target="load")


@pytest.mark.parametrize(
    "cells", [[f"item {n}" for n in range(40)], [f"1:{10 + n % 8}" for n in range(40)]]
)
def test_a_target_of_free_text_or_times_is_refused(cells):
    assert "'name' is neither numbers nor classes" in fit(with_column("name", cells), target="name")


def test_a_target_of_codes_gets_a_hint():
    table = with_column("code", [0, 1, 2, 1] * 10)
    assert "pass --task classification" in selected(table, target="code").hints[0]
    assert selected(table, "--task", "regression", target="code").hints == []
