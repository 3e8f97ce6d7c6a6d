import re
from pathlib import Path

import pytest

NOTEBOOKS = sorted((Path(__file__).parent.parent / "experiments").glob("*.ipynb"))
SMALL = {"RUNS": 2, "SECONDS": 2, "POPULATION": 300}


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_at_a_small_size_and_shows_pictures(path, tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(path, as_version=4)
    for cell in notebook.cells:
        for name, value in SMALL.items():
            cell.source = re.sub(rf"^{name} = .*", f"{name} = {value}", cell.source, flags=re.M)
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=600)
    shown = str([output for cell in notebook.cells for output in cell.get("outputs", ())])
    assert "Running on" in shown
    assert shown.count("image/png") >= 2
    # Compiling may take most of so short a limit, and a run then says so.
    assert "Warning" not in shown.replace("UserWarning: the limit of", "")
    assert len(list(tmp_path.glob("*.json"))) == 1
