import json
import os
import subprocess
import sys

import pytest

import jaxevo
from jaxevo.cli import main as cli
from jaxevo.device.backend import Backend


@pytest.fixture(autouse=True)
def no_disk_cache(monkeypatch):
    monkeypatch.setattr(cli, "_set_up_jax", lambda: None)


def test_the_command_solves_xor_in_a_fresh_process(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "jaxevo", "run", "nndt", "xor", "--json", "--save", "m.json"],
        capture_output=True,
        check=True,
        cwd=tmp_path,
        env=os.environ
        | {"XDG_CACHE_HOME": str(tmp_path), "XLA_PYTHON_CLIENT_PREALLOCATE": "false"},
    )
    summary, names = json.loads(done.stdout), {}
    assert summary["solved"] is True
    assert summary["evaluations"] == 150 * summary["generations"]
    assert summary["device"] == Backend.default().name
    assert summary["python"] == jaxevo.load(tmp_path / "m.json").to_python()
    exec(summary["python"], names)
    assert [round(names["model"](a, b)) for a in (0, 1) for b in (0, 1)] == [0, 1, 1, 0]


def test_text_output_names_the_outcome_and_the_device(capsys):
    assert cli.main(["run", "nndt", "parity-7", "--population", "20", "--generations", "2"]) == 0
    text = capsys.readouterr().out
    assert text.startswith("Not solved (stopped: generations) after 40 evaluations in 2 gen")
    assert f"on {Backend.default().name}" in text
    assert "Network(inputs=7" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run neet xor", "nndt-paper"),
        ("run nndt or", "unknown problem 'or'; use xor, parity-N"),
        ("run nndt parity-N", "where N is a number"),
        ("run nndt parity-99", "bits must be a whole number from 1 to 20, not 99"),
        ("run nndt xor --population 0", "population must be a whole number from 2 to"),
        ("run nndt xor --save no/such/m.json", "not a file in a folder that can be written"),
    ],
)
def test_bad_input_gets_one_line(arguments, message, capsys):
    with pytest.raises(SystemExit) as stop:
        cli.main(arguments.split())
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert stop.value.code == 2


def test_a_closed_pipe_does_not_cost_the_saved_model(tmp_path, monkeypatch):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w", buffering=1) as pipe:
        monkeypatch.setattr(sys, "stdout", pipe)
        assert cli.main(["run", "nndt", "xor", "--save", str(tmp_path / "m.json")]) == 1
    assert jaxevo.load(tmp_path / "m.json").inputs == 2
