import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from jaxevo import NNDT, Network, problems
from jaxevo.core.task import Task
from jaxevo.device.tiling import buckets, map_models
from jaxevo.networks.activations import IDENTITY
from jaxevo.networks.network import Node
from jaxevo.networks.population import Networks
from tests.helpers import CPU, GPU_SCHEDULE, exported, grown_networks
from tests.reference.networks import as_dict, as_genomes, forward


def outputs_of(tile, x, _):
    return tile.step(None, x.T)[1].T


@pytest.mark.parametrize("backend", [CPU, GPU_SCHEDULE])
@pytest.mark.parametrize(("inputs", "outputs", "kind"), [(2, 1, "unit"), (11, 3, "real")])
def test_the_forward_pass_matches_the_plain_one(backend, inputs, outputs, kind):
    networks = grown_networks(inputs, outputs, kind, population=700, generations=14)
    assert np.ptp(networks.slots()) > 4
    x = np.random.default_rng(0).uniform(-1, 1, (700, inputs)).astype(np.float32)
    expected = [
        forward(as_dict(networks.genomes, i), x[i].tolist(), outputs, kind == "unit")
        for i in range(700)
    ]
    np.testing.assert_allclose(
        map_models(outputs_of, networks, backend, own=x), expected, atol=2e-3
    )
    champions = [networks[i](x[i]) for i in range(700)]
    np.testing.assert_allclose(champions, expected, atol=1e-10)


def test_padding_grows_so_that_no_gene_is_dropped():
    nodes = np.random.default_rng(0).permutation(70) + 3  # ids say nothing of the order
    chain = {(int(s), int(t)): 0.45 for s, t in zip([1, *nodes], [*nodes, 2], strict=True)}
    genes = chain | {(0, int(node)): 0.0 for node in [2, *nodes]}
    networks = Networks(as_genomes([genes, {(0, 2): 0.25}], 1, 1), Task(1, 1))
    found = map_models(outputs_of, networks, CPU, own=np.array([[-0.5], [np.nan]], np.float32))
    np.testing.assert_allclose(found[0], forward(genes, [-0.5], 1, False), rtol=1e-4)
    assert found[1] == 0.25  # no link, so a defined value whatever the input


def test_buckets_serve_everyone_once_and_small_ones_join_the_next():
    needs = np.repeat([0, 4, 7, 16, 100], [300, 5, 10, 400, 1])
    found = [(slots, sorted(set(needs[rows])), len(rows)) for slots, rows in buckets(needs, CPU)]
    assert found == [(4, [0, 4], 305), (16, [7, 16], 410), (128, [100], 1)]


@pytest.mark.parametrize("backend", [CPU, GPU_SCHEDULE])
@pytest.mark.parametrize("bits", [1, 2, 5])
def test_parity_scores_are_rows_less_squared_error(backend, bits):
    networks = grown_networks(bits, 1, "boolean", generations=8)
    scores = problems.Parity(bits).evaluate(networks, backend)
    x = [[int(bit) for bit in f"{row:0{bits}b}"] for row in range(2**bits)]
    misses = np.array([network(x)[:, 0] for network in networks]) - [1 - sum(r) % 2 for r in x]
    np.testing.assert_allclose(scores.fitness, 2**bits - (misses**2).sum(1), atol=1e-3)
    np.testing.assert_array_equal(scores.solved, (abs(misses) < 0.5 - 1e-5).all(1))


@pytest.mark.parametrize(("outputs", "kind"), [(1, "unit"), (3, "real")])
def test_exported_and_saved_networks_agree_with_the_network(outputs, kind, tmp_path):
    x = np.random.default_rng(0).normal(size=(5, 4)) * [1, 1, 1, 1e6]
    for network in list(grown_networks(4, outputs, kind))[::10]:
        model = exported(network)
        assert isinstance(model(*x[0].tolist()), float if outputs == 1 else tuple)
        rows = np.reshape([model(*row) for row in x.tolist()], (5, outputs))
        np.testing.assert_allclose(rows, network(x), rtol=1e-12, atol=1e-12)
        network.save(tmp_path / "m.json")
        assert jaxevo.load(tmp_path / "m.json") == network


def test_a_node_with_thousands_of_links_exports():
    network = Network(5000, 1, (Node(IDENTITY, -1.0, tuple((i, 2.0) for i in range(5000))),))
    assert exported(network)(*[1.0] * 5000) == 9999


def test_a_champion_works_inside_jit_and_in_steps():
    network, x = grown_networks(3, 2)[0], np.linspace(-1, 1, 24).reshape(2, 4, 3)
    assert network(x).dtype == np.float64
    np.testing.assert_allclose(jax.jit(network)(jnp.asarray(x)), network(x), atol=1e-3)
    np.testing.assert_array_equal(network.step(network.initial_state(), x)[1], network(x))
    with pytest.raises(ValueError, match=r"shape \[..., 3\], not \[2, 4\]"):
        network(x[..., 0])


def test_a_network_prints_as_its_equations():
    network = Network(2, 1, (Node(IDENTITY, -0.5, ((0, 1.23456), (1, -2.0))),))
    assert str(network).splitlines() == [
        "Network(inputs=2, outputs=1, hidden=0, links=2)",
        "  y0 = 1.235 * x0 - 2 * x1 - 0.5",
    ]


SAVED = {
    "format": "jaxevo",
    "version": 1,
    "kind": "network",
    "inputs": 1,
    "outputs": 1,
    "labels": {"inputs": None, "target": None, "classes": None},
    "nodes": [
        {"activation": "steep_tanh", "bias": 0.0, "links": [[0, 1.0]]},
        {"activation": "identity", "bias": 1.0, "links": [[0, 2.0], [1, 3.0]]},
    ],
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_version_1_file_opens(tmp_path, encoding):
    (tmp_path / "m.json").write_text(json.dumps(SAVED, indent=2), encoding, newline="\r\n")
    assert jaxevo.load(tmp_path / "m.json")([1.0]) == pytest.approx(3 + 3 * np.tanh(2.45))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 7', "format version 7"),
        ('"jaxevo"', '"other"', "not a saved model"),
        ("]]}]}", "]]", "not valid JSON"),
        ('"network"', '"forest"', "its kind must be 'network' or 'tree', not 'forest'"),
        ('"nodes"', '"knots"', "it lacks 'nodes'"),
        ("[1, 3.0]", "[2, 3.0]", "source must be a whole number from 0 to 1"),
        ("3.0", "NaN", "weight must be a finite number"),
        ("3.0", '"exit()"', "weight must be a finite number"),
        ('"identity"', '"relu6"', "uses the activation 'relu6'"),
        ('"outputs": 1', '"outputs": 3', "outputs must be"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, old, new, message):
    (tmp_path / "m.json").write_text(json.dumps(SAVED).replace(old, new))
    with pytest.raises(ValueError, match=f"m.json .*{message}"):
        jaxevo.load(tmp_path / "m.json")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "m.json").write_text("old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match=r"No space left.*m\.json"):
        grown_networks(1, 1, generations=0)[0].save(tmp_path / "m.json")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("backend", [CPU, GPU_SCHEDULE])
@pytest.mark.parametrize("population", [8, 70])  # for each of the two passes
@pytest.mark.parametrize("classes", [0, 3])
def test_scores_on_a_table_are_those_of_the_champions(classes, population, backend):
    x = np.random.default_rng(0).normal(5, 3, (301, 4))
    problem = (
        problems.Classification(x, x[:, :3].argmax(1))
        if classes
        else problems.Regression(x, x[:, 0])
    )
    algorithm = NNDT(population=population, initial_hidden=5, activations=["relu", "sin"])
    networks = algorithm.ask(algorithm.start(problem.task, 0))
    expected = [problem.confirm(model, None)[0] for model in networks]
    np.testing.assert_allclose(
        problem.evaluate(networks, backend).fitness, expected, rtol=1e-4, atol=1e-4
    )
