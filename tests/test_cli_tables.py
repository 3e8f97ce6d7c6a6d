import csv
import io
import json

import numpy as np
import pytest

import jaxevo
from jaxevo.cli import main as cli

RNG = np.random.default_rng(0)
ROWS = [
    (f"{a:.2f}", f"{b:.2f}", f"{2 * a * b + 1:.4f}") for a, b in RNG.uniform(1, 9, (40, 2)).round(2)
]
LINES = ["mass,speed,Push", *map(",".join, ROWS)]
CLEAN = "\n".join(LINES) + "\n"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(cli, "_set_up_jax", lambda: None)
    monkeypatch.chdir(tmp_path)

    def run(text, *arguments):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        try:
            status = cli.main(arguments)
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def fit(command):
    def run(text, *options, target="Push"):
        arguments = "fit", "t.csv", "--target", target, "--generations", "30", "--json", *options
        status, out, err = command(text, *arguments)
        return json.loads(out) if status == 0 else err

    return run


def with_column(name, cells):
    return "\n".join(f"{cell},{line}" for cell, line in zip([name, *cells], LINES, strict=True))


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
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_files_result(fit, text, options):
    summary = fit(text, *options)
    assert summary["formula"] == "2 * mass * speed + 1"
    assert (summary["train"]["rows"], summary["test"]["rows"], summary["left_out"]) == (30, 10, [])
    assert summary["test"]["r2"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (with_column("who", ['"Smith, J"'] * 40), "column 'who': it holds text or dates"),
        (with_column("day", ["01.02.2024"] * 40), "column 'day': it holds text or dates"),
        (with_column("", range(40)), "column '(column 1)': it only numbers the rows"),
        (with_column("rare", [1] + [""] * 39), "column 'rare': 39 of its 40 cells are missing"),
        (with_cell("NA"), "1 row (line 5): missing cells in 'mass' (1)"),
        (
            CLEAN + "NA,NA,NA\n",
            "1 row (line 42): missing cells in 'mass' (1), 'speed' (1), 'Push' (1)",
        ),
        (with_cell(" ? "), "1 row (line 5): missing cells in 'mass' (1)"),
    ],
)
def test_nothing_is_left_out_silently(fit, text, note):
    summary = fit(text)
    assert (summary["left_out"], summary["formula"]) == ([note], "2 * mass * speed + 1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace(",", ";").replace(".", ","), "if that is a decimal comma, pass --decimal ,"),
        ("Results\n" + CLEAN, "line 1 names 1 of 3 columns; if it is a title"),
        ("Results,,\n\n" + CLEAN, "line 1 names 1 of 3 columns; if it is a title"),
        ("\n".join(LINES[1:]), "add a header"),
        (CLEAN.replace(",", "   "), "the columns are aligned with spaces"),
        (with_cell("1O.5"), "line 5: 'mass' is '1O.5', not a plain number"),
        (with_column("note", ['"big', *"abc", '5"', *"x" * 35]), "line 2: a quotation mark"),
        (
            with_column("note", ['"a\nb"'] * 40).replace(ROWS[3][0], "1O", 1),
            "line 8: 'mass' is '1O'",
        ),
        (with_column("load", ["4.5 kg"] * 40), "'load' is '4.5 kg', not a plain number"),
        (with_cell("inf"), "line 5: 'mass' is infinite"),
        (with_column("cost", ["$4"] * 40), "line 2: 'cost' is '$4', not a plain number"),
        (with_cell("1,2"), "Expected 3 fields in line 5, saw 4"),
        (CLEAN.replace("speed", "mass"), "two columns named 'mass'"),
        (CLEAN.replace("Push", "Pull"), "no column 'Push'; it has 'mass', 'speed', 'Pull'"),
        (CLEAN.encode("utf-16"), "is not UTF-8 text"),
        ("\n".join(LINES[:4]), "3 complete rows, and a fit needs 8"),
        (LINES[0], "no rows below its header"),
        ("", "is empty"),
    ],
)
def test_what_cannot_be_read_for_certain_gets_one_line_with_the_cause(fit, text, message):
    (line,) = fit(text).splitlines()
    assert message in line


def test_saving_never_overwrites_the_table(fit, tmp_path):
    assert "would overwrite the table" in fit(CLEAN, "--save", "./t.csv")
    assert (tmp_path / "t.csv").read_text() == CLEAN


def test_text_output_has_the_formula_the_held_out_error_and_the_device(command):
    _, out, _ = command(CLEAN, "fit", "t.csv", "--target", "push", "--generations", "30")
    formula, _, held_out, size = out.splitlines()
    assert formula == "Push = 2 * mass * speed + 1"
    assert held_out.startswith("Held out 10 rows: RMSE ")
    assert size.startswith("Size 7, found in ")


@pytest.mark.parametrize("model", ["formula", "gp", "network"])
def test_predict_matches_columns_by_name_and_keeps_a_line_for_each_row(fit, command, model):
    fit(CLEAN, "--save", "m.json", "--model", model)
    status, out, err = command(
        "note;SPEED;mass\na;2;3\nNA;NA;NA\nc;5;6\n", "predict", "m.json", "t.csv"
    )
    header, first, gap, last = csv.reader(io.StringIO(out))
    expected = jaxevo.load("m.json")([[3, 2], [6, 5]])[:, 0].tolist()
    assert (status, header, gap, [float(*first), float(*last)]) == (0, ["Push"], [""], expected)
    assert expected == pytest.approx([13, 61], rel=0.15)
    assert "no prediction for 1 row (line 3): missing cells" in err
    assert "has no column 'speed'" in command("mass\n1\n", "predict", "m.json", "t.csv")[2]


@pytest.mark.parametrize(
    ("labels", "written"), [(["007", "1"], ["007", "1"]), (["=1+1", "-2"], ["'=1+1", "-2"])]
)
def test_classes_come_back_as_they_were_written_but_inert(fit, command, labels, written):
    text = with_column("kind", [labels[float(row[0]) > 5] for row in ROWS])
    summary = fit(
        text, "--save", "m.json", "--ignore", "push", "--task", "classification", target="kind"
    )
    assert summary["test"]["accuracy"] >= 0.9
    out = command("mass,speed\n1,5\n9,5\n", "predict", "m.json", "t.csv")[1]
    assert out.splitlines() == ["kind", *written]


def test_a_class_that_looks_missing_is_named_and_can_be_kept(fit):
    text = with_column("region", ["EU", "NA", "-", "EU"] * 10)
    (note,) = fit(text, target="region")["left_out"]
    assert note.endswith("'region' (10); if 'NA' is a class, pass --missing ''")
    summary = fit(text, "--missing", "", target="region")
    assert (summary["left_out"], summary["formula"].count("\n")) == ([], 2)


def test_predict_reads_a_single_column_with_decimal_commas(fit, command):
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
