import importlib.util
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import jaxevo
from jaxevo import NNDT, Network, Tree, evolve, problems
from jaxevo.algorithms.learning_gp.building_block import building_block
from jaxevo.cli.main import main
from jaxevo.networks.activations import IDENTITY
from jaxevo.networks.network import Memory, Node
from jaxevo.trees.expression.primitives import BUILT_IN
from jaxevo.trees.expression.symbols import Input

plots = pytest.importorskip("jaxevo.plots")
AND, OR, XOR, NOT, ADD, MUL = (BUILT_IN[name] for name in ("and", "or", "xor", "not", "add", "mul"))
A, B = Input(0), Input(1)
NASTY = "<b>$\\frac{$</b>"


@pytest.fixture(scope="module")
def result():
    return evolve(NNDT(), problems.Parity(4), generations=12)


@pytest.fixture(autouse=True)
def no_disk_cache(monkeypatch):
    monkeypatch.setattr("jaxevo.cli.main._set_up_jax", lambda: None)


def test_the_curves_are_the_historys(result):
    frame = result.history.to_frame()
    (best, _, mean), (size,) = (draw(result).axes[0].lines for draw in (plots.fitness, plots.size))
    for line, column in ((best, "best_fitness"), (mean, "mean_fitness"), (size, "mean_size")):
        assert list(line.get_ydata()) == frame[column].tolist()
    areas = plots.species(result).axes[0].collections
    assert len(areas) == 1 + len({n for r in result.history for n in r.details["species_sizes"]})
    assert areas[-1].get_paths()[0].vertices[:, 1].max() == 150
    assert frame.species.max() > 1


def test_links_show_their_sign_and_their_delay():
    node = Node(IDENTITY, 0.0, ((0, 2.0), (1, -0.5), (2, 1.0)))
    links = plots.network(Network(2, 1, (node,), (Memory(0, 1, 0),))).axes[0].collections[0]
    assert [red > blue for red, _, blue, _ in links.get_colors()] == [False, True, False]
    assert [dashes is not None for _, dashes in links.get_linestyles()] == [False, False, True]
    assert np.argsort(links.get_linewidths()).tolist() == [1, 2, 0]


def test_the_building_block_is_the_best_and_smallest_subtree():
    boolean = Tree(2, (AND, A, NOT, NOT, XOR, A, B), boolean=True)
    assert building_block(boolean, problems.XOR().table) == slice(4, 7)
    x = np.random.default_rng(0).normal(size=(50, 2))
    real, problem = Tree(2, (ADD, A, MUL, 3.0, MUL, A, B)), problems.Regression(x, x.prod(1))
    assert building_block(real, problem.table) == slice(4, 7)
    boxes = [text.get_bbox_patch() for text in plots.tree(real, problem).axes[0].texts[:7]]
    assert [box.get_facecolor()[2] < 0.5 for box in boxes] == [False] * 4 + [True] * 3


@pytest.mark.parametrize(
    "model",
    [
        Tree(1, (1.0,)),
        Tree(2, (ADD,) * 3000 + (A,) * 3001),
        Network(1, 1, (Node(IDENTITY, 0.0, ()),)),
        Network(500, 1, (Node(IDENTITY, 0.0, tuple((n, 1.0) for n in range(300))),)),
    ],
    ids=repr,
)
def test_the_smallest_and_large_models_display_themselves(model):
    assert "data:image/png;base64,iVBOR" in model._repr_html_()


@pytest.mark.parametrize("kind", ["SymbolicClassifier", "NetworkRegressor"])
def test_users_words_stay_text(kind):
    x = pd.DataFrame({NASTY: np.arange(40.0)})
    y = pd.Series(np.where(x[NASTY] > 9, "$a^$", "b") if "Class" in kind else x[NASTY], name=NASTY)
    fitted = getattr(jaxevo, kind)(generations=2, random_state=0).fit(x, y)
    assert plots.overview(fitted, x, y)._repr_png_().startswith(b"\x89PNG")
    assert "<b>" not in fitted.best_._repr_html_()
    assert "&lt;b&gt;" in fitted.best_._repr_html_()


def test_the_animation_ends_when_a_pole_falls():
    still = Network(6, 1, (Node(IDENTITY, 0.5, ()),))  # no force: the 23rd step fails
    animation = plots.double_pole(still)
    assert len(list(animation.new_frame_seq())) == 12
    assert animation._repr_html_().count("data:image/png") == 12


@pytest.mark.parametrize(
    ("command", "start"),
    [
        ("run nndt xor --plot a.svg", b"<?xml"),
        ("run neat double-pole --generations 1 --plot a.gif", b"GIF"),
        ("fit t.csv --target y --generations 3 --plot a.png", b"\x89PNG"),
    ],
)
def test_the_command_writes_a_picture_and_a_history(command, start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"x": np.arange(30) % 7, "y": np.sqrt(np.arange(30))}).to_csv("t.csv", index=False)
    assert main([*command.split(), "--history", "h.csv"]) == 0
    assert (tmp_path / command.split()[-1]).read_bytes().startswith(start)
    history = pd.read_csv("h.csv")
    assert history.generation.tolist() == list(range(1, 1 + len(history)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--plot a.gif", "must end in .png"),
        ("--save a --history ./a", "overwrite the file of --save"),
    ],
)
def test_a_bad_file_name_is_refused_before_the_run(options, message, capsys):
    with pytest.raises(SystemExit):
        main(f"run nndt xor {options}".split())
    assert message in capsys.readouterr().err


def test_without_matplotlib_the_install_command_is_given(result, monkeypatch):
    monkeypatch.delitem(sys.modules, "jaxevo.plots")
    monkeypatch.delattr(jaxevo, "plots")
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(ModuleNotFoundError, match='pip install "matplotlib'):
        jaxevo.plots.network(result.best)
    assert "pip install" in result._repr_html_()


def test_piped_progress_is_a_few_plain_lines(capsys, monkeypatch):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    evolve(NNDT(), problems.Parity(4), generations=12, progress=True)
    output, errors = capsys.readouterr()
    assert (output, "\r" in errors) == ("", False)
    assert [line.split(",")[0].split()[-1] for line in errors.splitlines()] == ["1", "12"]


def test_importing_starts_no_device_changes_no_setting_and_loads_nothing_heavy():
    script = """
import os, sys, jax
before = dict(jax.config.values), dict(os.environ)
import jaxevo
assert before == ({name: jax.config.values[name] for name in before[0]}, dict(os.environ))
assert not {"matplotlib", "optax", "pandas", "sklearn", "sympy", "tqdm"} & set(sys.modules)
jax.config.update("jax_num_cpu_devices", 2)  # which is refused once a device has started
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr) == (0, "")
