import csv
import io

import pytest

import jaxevo
from tests.commands import CLEAN, LINES, ROWS, command, fit, in_a_folder, with_column  # noqa: F401


def with_cell(cell):
    return CLEAN.replace(f"\n{ROWS[3][0]},", f"\n{cell},")


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CLEAN, []),
        (CLEAN.replace(",", "\t"), []),
        (CLEAN.replace(",", ";"), []),
        (CLEAN.replace(",", " , "), []),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), []),
        ("\n\n" + CLEAN.replace("\n", "\n\n") + ",,\n  \n", []),
        (CLEAN.replace("\n", ",,\n"), []),
        (CLEAN.replace("Push", " PUSH"), []),
        ("\n".join('"' + line.replace(",", '";"') + '"' for line in LINES), []),
        (CLEAN.replace(",", ";").replace(".", ","), ["--decimal", ","]),
        (CLEAN.replace(",", ";").replace(".", ","), []),
        (CLEAN.replace(",", "\t").replace(".", ","), []),
        (CLEAN.replace(",", "|"), ["--separator", "|"]),
        ("\n".join(f"{a:>8} {b:>7} {c:>12} " for a, b, c in csv.reader(LINES)), []),
        ("\n".join(f"{a}  {b}\t{c}" for a, b, c in csv.reader(LINES)), ["--separator", "space"]),
        ("# " + CLEAN.replace(",", " "), []),
        (CLEAN.replace("\n", "\r"), []),
        (CLEAN.encode("utf-16"), []),
        (CLEAN.encode("utf-16-be"), []),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_files_result(text, options):
    summary = fit(text, *options)
    assert summary["formula"] == "2 * mass * speed + 1"
    assert (summary["train"]["rows"], summary["test"]["rows"], summary["left_out"]) == (30, 10, [])
    assert summary["test"]["r2"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (with_column("who", ['"Smith, J"'] * 40), "column 'who': it is the same in every row"),
        (
            with_column("who", [f"S{n}" for n in range(40)]),
            "column 'who': its text differs in every row",
        ),
        (
            with_column("note", [f'"{n % 30} a, b,\nc, d, e"' for n in range(40)]),
            "column 'note': its text hardly repeats (30 different values in 40 rows)",
        ),
        (
            with_column("day", ["3 May 2024", "9 May 2024"] * 20),
            "column 'day': it holds dates or times",
        ),
        ("Results\n" + CLEAN, "1 row (line 1): above the header"),
        ("Push,,\nRows,40\n\n" + CLEAN, "2 rows (lines 1, 2): above the header"),
        (CLEAN.replace("Push", "Push\nkg,m/s,N"), "1 row (line 2): words in place of numbers"),
        (CLEAN + "\nSource: our lab\n", "1 row (line 43): words in place of numbers"),
        (with_column("day", ["01.02.2024"] * 40), "column 'day': it holds dates or times"),
        (with_column("rare", [1] + [""] * 39), "column 'rare': 39 of its 40 cells are missing"),
        (with_cell("NA"), "1 row (line 5): missing cells in 'mass' (1)"),
        (
            CLEAN + "NA,NA,NA\n",
            "1 row (line 42): missing cells in 'mass' (1), 'speed' (1), 'Push' (1)",
        ),
        (with_cell(" ? "), "1 row (line 5): missing cells in 'mass' (1)"),
    ],
)
def test_nothing_is_left_out_silently(text, note):
    summary = fit(text)
    assert (summary["left_out"], summary["formula"]) == ([note], "2 * mass * speed + 1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n".join(LINES[1:]), "add a header"),
        (with_cell("").replace(",", "   "), "line 5 has 2 cells, and the header 3"),
        (with_cell('"1,5"'), "line 5: 'mass' is '1,5', not a plain number; the decimal mark is"),
        (with_column("note", ['"big', *"x" * 39]), "line 2: a quotation mark"),
        (CLEAN.replace(",", " ", 2), "separates its names in one way"),
        ('[{"mass": 1, "Push": 2}]', "is JSON, HTML or XML"),
        ("<html><table><tr><td>Push</td></tr></table>", "is JSON, HTML or XML"),
        (with_cell("-"), "if it marks a missing value, name it in --missing"),
        (with_cell("1O.5"), "line 5: 'mass' is '1O.5', not a plain number"),
        (with_column("note", ['"big', *"abc", '5"', *"x" * 35]), "line 2: a quotation mark"),
        (
            with_column("note", ['"a\nb"'] * 40).replace(ROWS[3][0], "1O", 1),
            "line 8: 'mass' is '1O'",
        ),
        (with_column("load", ["4.5 kg"] * 40), "'load' is '4.5 kg', not a plain number"),
        (with_cell("inf"), "line 5: 'mass' is infinite"),
        (with_column("cost", ["$4"] * 40), "line 2: 'cost' is '$4', not a plain number"),
        (with_cell("1,2"), "line 5 has 4 cells, and the header 3"),
        (CLEAN.replace("speed", "mass"), "two columns named 'mass'"),
        (CLEAN.replace("Push", "Pull"), "no column 'Push'; it has 'mass', 'speed', 'Pull'"),
        (bytes(range(256)), "is not text, a workbook or Parquet"),
        ("\n".join(LINES[:3]), "2 complete rows, and a fit needs 3"),
        (LINES[0], "no rows below its header"),
        ("", "is empty"),
    ],
)
def test_what_cannot_be_read_for_certain_gets_one_line_with_the_cause(text, message):
    (line,) = fit(text).splitlines()
    assert message in line


def test_saving_never_overwrites_the_table(tmp_path):
    assert "would overwrite the table" in fit(CLEAN, "--save", "./t.csv")
    assert (tmp_path / "t.csv").read_text() == CLEAN


def test_text_output_has_the_formula_the_held_out_error_and_the_device():
    _, out, _ = command(CLEAN, "fit", "t.csv", "--target", "push", "--generations", "30")
    formula, _, held_out, constant, linear, size = out.splitlines()
    assert formula == "Push = 2 * mass * speed + 1"
    assert held_out.startswith("Held out 10 rows: RMSE ")
    assert constant.startswith("  a constant gets RMSE ")
    assert linear.startswith("  a linear model gets RMSE ")
    assert size.startswith("Size 7, found in ")


@pytest.mark.parametrize("model", ["formula", "gp", "network"])
def test_predict_matches_columns_by_name_and_keeps_a_line_for_each_row(model):
    fit(CLEAN, "--save", "m.json", "--model", model)
    status, out, err = command(
        "note;SPEED;mass\na;2;3\nNA;NA;NA\nc;5;6\n", "predict", "m.json", "t.csv"
    )
    header, first, gap, last = csv.reader(io.StringIO(out))
    expected = jaxevo.load("m.json")([[3, 2], [6, 5]])[:, 0].tolist()
    assert (status, header, gap, [float(*first), float(*last)]) == (0, ["Push"], [""], expected)
    assert expected == pytest.approx([13, 61], abs=6)  # a network of 30 rows is rough
    assert "no prediction for 1 row (line 3): missing cells" in err
    assert "has no column 'speed'" in command("mass\n1\n", "predict", "m.json", "t.csv")[2]


@pytest.mark.parametrize(
    ("labels", "written"), [(["007", "1"], ["007", "1"]), (["=1+1", "-2"], ["'=1+1", "-2"])]
)
def test_classes_come_back_as_they_were_written_but_inert(labels, written):
    text = with_column("kind", [labels[float(row[0]) > 5] for row in ROWS])
    summary = fit(
        text, "--save", "m.json", "--ignore", "push", "--task", "classification", target="kind"
    )
    assert summary["test"]["accuracy"] >= 0.9
    out = command("mass,speed\n1,5\n9,5\n", "predict", "m.json", "t.csv")[1]
    assert out.splitlines() == ["kind", *written]


def test_a_class_that_looks_missing_is_named_and_can_be_kept():
    text = with_column("region", ["EU", "NA", "-", "EU"] * 10)
    (note,) = fit(text, target="region")["left_out"]
    assert note.endswith("'region' (10); if 'NA' is a class, pass --missing ''")
    summary = fit(text, "--missing", "", target="region")
    assert (summary["left_out"], summary["formula"].count("\n")) == ([], 2)


def test_predict_reads_a_single_column_with_decimal_commas():
    fit(
        with_column("double", [2 * float(row[0]) for row in ROWS]),
        "--save",
        "m.json",
        "--ignore",
        "speed",
        "--ignore",
        "push",
        target="double",
    )
    out = command("mass\n1,5\nNA\n2,5\n", "predict", "m.json", "t.csv", "--decimal", ",")[1]
    assert out.splitlines() == ["double", "3.0", '""', "5.0"]


def test_predict_reads_a_single_column_whose_name_has_a_space():
    fit("body mass,Push\n1,3\n2,6\n4,12\n5,15\n", "--save", "m.json")
    assert command("body mass\n1.5\n", "predict", "m.json", "t.csv")[1] == "Push\n4.5\n"


def test_predict_needs_only_the_columns_that_the_formula_uses():
    fit(with_column("idle", [n * 7 % 5 + 0.5 for n in range(40)]), "--save", "m.json")
    assert command("mass,speed\n2,3\n", "predict", "m.json", "t.csv") == (0, "Push\n13.0\n", "")


def test_predict_does_not_take_a_row_that_happens_to_add_up_for_a_total():
    fit(CLEAN, "--save", "m.json")
    _, out, err = command("mass,speed\n1,1\n2,2\n3,3\n", "predict", "m.json", "t.csv")
    assert (out.split(), err) == (["Push", "3.0", "9.0", "19.0"], "")


def test_predict_reads_categories_and_names_those_that_it_does_not_know():
    sites = ["north", "NA", "south", "north"] * 10
    rows = [f"{s},{a},{float(a) + 3 * (s == 'NA')}" for s, (a, *_) in zip(sites, ROWS, strict=True)]
    fit("\n".join(["site,mass,Push", *rows]), "--save", "m.json")
    new = "mass,site\n1,NA\n1, North\n1,west\n1,\n2,south\nTotal,\n"
    status, out, err = command(new, "predict", "m.json", "t.csv")
    found = [float(cell) if cell else None for (cell,) in csv.reader(out.splitlines()[1:])]
    assert (status, found) == (0, pytest.approx([4, 1, None, None, 2, None]))
    assert "(line 4): 'site' has a category that the model was not fitted on, as 'west'" in err
    assert "(line 5): missing cells" in err
