"""Each family of files, and numbers as people write them."""

import bz2
import gzip
import io
import json
import lzma
import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from jaxevo.cli.reading import formats
from tests.commands import CLEAN, in_a_folder, selected, workbook  # noqa: F401

FRAME = pd.read_csv(io.StringIO(CLEAN), dtype=object).astype(float)
CELLS = [list(FRAME), *FRAME.to_numpy().tolist()]


def zipped(**files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def open_document(rows):
    cell = '<table:table-cell office:value-type="string" office:string-value="{}"/>'
    lines = (f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in rows)
    files = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<table:table table:name="data">{"".join(lines)}</table:table>',
    }
    return zipped(**files)


def column(*cells, separator=";", beside="1"):
    rows = [("v", "w", "Push"), *((cell, beside, str(n)) for n, cell in enumerate(cells))]
    return "\n".join(map(separator.join, rows))


FAMILIES = {
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(table=CLEAN),
    "workbook": workbook(data=CELLS),
    "workbook of text": workbook(data=[map(str, row) for row in CELLS]),
    "zipped workbook": zipped(table=workbook(data=CELLS)),
    "ods": open_document(CELLS),
    "parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_gives_the_clean_files_numbers(family):
    data = selected(FAMILIES[family])
    assert data.inputs.join(data.target).to_dict("list") == FRAME.to_dict("list")
    assert data.left_out == []


@pytest.mark.parametrize("family", FAMILIES)
def test_a_file_that_is_cut_short_is_called_damaged(family):
    with pytest.raises(ValueError, match=r"t\.csv is .*damaged"):
        selected(FAMILIES[family][:-40])


def test_the_limit_of_size_holds_after_decompression(monkeypatch):
    monkeypatch.setattr(formats, "MAX_BYTES", len(CLEAN) - 1)
    with pytest.raises(ValueError, match=r"holds more than .* GB"):
        selected(FAMILIES["gzip"])


def test_an_archive_of_several_files_is_refused():
    with pytest.raises(ValueError, match="is an archive of 2 files"):
        selected(zipped(a=CLEAN, b=CLEAN))


def test_a_tar_archive_is_not_taken_for_text():
    member = tarfile.TarInfo("t.csv")
    member.size = len(CLEAN)
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(CLEAN.encode()))
    with pytest.raises(ValueError, match="is not text"):
        selected(file.getvalue())


def test_aligned_columns_may_hold_single_spaces():
    frame = FRAME.rename(columns={"mass": "body mass"}).assign(city=["New York", "Rome"] * 20)
    data = selected(frame.to_string(index=False, col_space=12))
    assert data.inputs.to_dict("list") == frame.drop(columns="Push").to_dict("list")


@pytest.mark.parametrize(
    "note", ["Flat 2, 10 High St,\nLeeds, LS1", "1, 2, 3\n4, 5, 6, 7\n8,9,1,2"]
)
def test_a_quoted_cell_may_hold_line_breaks_and_commas(note):
    data = selected(FRAME.assign(note=[note, "none"] * 20))
    assert data.inputs.note.tolist() == [note, "none"] * 20
    assert data.target.index[1] == 3 + note.count("\n")


@pytest.mark.parametrize(("name", "family"), [("-", "workbook"), ("/dev/stdin", "gzip")])
def test_a_pipe_is_read(name, family, tmp_path):
    arguments = "fit", name, "--target", "Push", "--generations", "30", "--json"
    root = str(Path(__file__).parent.parent)
    done = subprocess.run(
        [sys.executable, "-m", "jaxevo", *arguments],
        input=FAMILIES[family],
        capture_output=True,
        check=True,
        env=os.environ | {"XDG_CACHE_HOME": str(tmp_path), "PYTHONPATH": root},
    )
    assert json.loads(done.stdout)["formula"] == "2 * mass * speed + 1"


def test_the_sheet_with_the_target_is_read_and_the_others_are_listed():
    book = workbook(notes=[["Push"], ["in newtons"]], empty=[], data=CELLS, old=CELLS[:9])
    data = selected(book)
    assert len(data.target) == 40
    assert [note.split(":")[0] for note in data.left_out] == ["sheet 'notes'", "sheet 'old'"]
    assert len(selected(book, "--sheet", "OLD").target) == 8
    with pytest.raises(ValueError, match="no sheet 'new'; it has 'notes', 'data', 'old'"):
        selected(book, "--sheet", "new")


def test_a_merged_cell_belongs_to_each_of_its_rows():
    rows = [["site", "Push"], ["a", 1.5], [None, 2], ["b", 3], [None, 4]]
    assert selected(workbook(["A2:A3", "A4:A5"], data=rows)).inputs.site.tolist() == [*"aabb"]


def test_parquets_own_types_are_understood():
    frame = FRAME.assign(
        day=pd.date_range("2024-01-01", periods=40),
        site=pd.Categorical(["a", "b"] * 20),
        on=[True, False] * 20,
        wait=pd.to_timedelta(range(0, 400, 10), "h"),
        parts=[[n] for n in range(40)],
        mass=FRAME.mass.where(FRAME.index != 2),
    )
    data = selected(frame.set_axis([n * n for n in range(40)]).to_parquet())
    assert data.inputs.iloc[0].tolist() == [*CELLS[1][:2], "a", 1]
    assert data.left_out[-1] == "1 row (line 3): missing cells in 'mass' (1)"


@pytest.mark.parametrize(
    ("name", "encoding", "options"),
    [
        ("Größe in µm²", "cp1252", []),
        ("°C", "cp1252", []),
        ("°C", "utf-16", []),
        ("慷铰换彩", "utf-8", []),
        ("Масса", "cp1251", ["--encoding", "cp1251"]),  # noqa: RUF001
    ],
)
def test_names_survive_their_encoding(name, encoding, options):
    assert (
        selected(CLEAN.replace("mass", name).encode(encoding), *options).inputs.columns[0] == name
    )


@pytest.mark.parametrize(
    ("table", "options", "values"),
    [
        (column("3.886", "950", "12"), ["--decimal", ","], [3886, 950, 12]),
        (column("3.886", "950", "12"), ["--decimal", "."], [3.886, 950, 12]),
        (column("3.886", "950", "12", beside="0,5"), [], [3886, 950, 12]),
        (column("3.886", "950", "1.200,5"), [], [3886, 950, 1200.5]),
        (column("3.886", "950", "1.200.000"), [], [3886, 950, 1200000]),
        (column("3.886", "950", "0.125"), [], [3.886, 950, 0.125]),
        (column("3.886", "1.250", "2.000", separator=","), [], [3.886, 1.25, 2]),
        (column('"2,002"', "950", "1", separator=",", beside="0.5"), [], [2002, 950, 1]),
        (column('"2,002.5"', "950", "1", separator=","), [], [2002.5, 950, 1]),
        (column("1\u00a0234,5", "−2,5", "+1e3"), [], [1234.5, -2.5, 1000]),
        (column("1'234.5", ".5", "5."), [], [1234.5, 0.5, 5]),
        (column("0.000000000000000000160218", "0.1", "1e-320"), [], [1.60218e-19, 0.1, 1e-320]),
        (column("0,000000000000000000160218", "1", "2"), [], [1.60218e-19, 1, 2]),
        (workbook(a=[["v", "Push"], [3.886, 1], [950, 2], [12, 4]]), [], [3.886, 950, 12]),
        (
            workbook(a=[["v", "Push"], [3.5, 1], ["1,5", 2], [2, 4]]),
            ["--decimal", ","],
            [3.5, 1.5, 2],
        ),
    ],
    ids=lambda value: "workbook" if isinstance(value, bytes) else None,
)
def test_numbers_are_read_exactly(table, options, values):
    assert selected(table, *options).inputs["v"].tolist() == values


@pytest.mark.parametrize(
    ("table", "advice"),
    [
        (column("3.886", "950", "12"), "--decimal , if it means 3886"),
        (column("3.886", "950", "12", beside="0.5"), "--decimal , if it means 3886"),
        (column("3.886", "1.250", "2.000"), "--decimal , if it means 3886"),
        (column("3.886", "950", "12", separator="\t"), "--decimal , if it means 3886"),
        (column('"2,002"', "950", "12", separator=","), "--decimal . if it means 2002"),
        (workbook(a=[["v", "Push"], ["3.886", "1,5"], ["9.500", "2"]]), "--decimal , if it means"),
    ],
    ids=lambda value: "workbook" if isinstance(value, bytes) else None,
)
def test_a_number_that_can_be_read_in_two_ways_is_refused(table, advice):
    with pytest.raises(ValueError, match=f"line 2: 'v' is .*ambiguous; pass {advice}"):
        selected(table)
