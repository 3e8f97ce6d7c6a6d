import dataclasses
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxevo
from jaxevo import NNDT, Activation, evolve, problems
from jaxevo.core.task import Task
from jaxevo.device import widths
from jaxevo.device.precision import float64
from jaxevo.networks.activations import BUILT_IN
from jaxevo.networks.population import Networks
from jaxevo.problems.rollout import roll_out
from tests.helpers import CPU, GPU_SCHEDULE, exported, grown_networks, gruaus_fitness
from tests.reference import pole
from tests.reference.networks import as_dict, as_genomes, step
from tests.reference.rounding import assert_agrees

SOFTSIGN = Activation("softsign", lambda z: z / (1 + jnp.abs(z)), "{0} / (1 + abs({0}))")
PLAIN = (math.tanh, lambda z: max(z, 0), lambda z: z / (1 + abs(z)))


@pytest.fixture(scope="module")
def networks():
    settings = {"recurrent": True, "activations": ["tanh", "relu", SOFTSIGN]}
    return grown_networks(2, 2, population=600, generations=18, **settings)


def plain_episode(networks, index, x):
    genes, memory, outputs = as_dict(networks.genomes, index), {}, []
    for row in x.tolist():
        memory, y = step(genes, memory, row, 2, activations=PLAIN)
        outputs.append(y)
    return outputs


def episode(model, x, state=None, step=None):
    state, outputs = model.initial_state() if state is None else state, []
    for row in x:
        state, y = model.step(state, row) if step is None else step(state, *row)
        outputs.append(y)
    return np.array(outputs)


def test_population_champion_export_and_file_all_match_the_plain_network(networks, tmp_path):
    x = np.random.default_rng(0).uniform(-1, 1, (4, 600, 2))
    expected = np.stack([plain_episode(networks, n, x[:, n]) for n in range(600)], 1)
    np.testing.assert_allclose(episode(networks, x), expected, atol=3e-3)
    assert {node.activation.name for model in networks for node in model.nodes} > {
        "relu",
        "softsign",
    }
    for n in np.argsort(networks.sizes)[::-40]:
        model = networks[n]
        model.save(tmp_path / "m.json")
        assert jaxevo.load(tmp_path / "m.json", activations=[SOFTSIGN]) == model
        state, own_step = exported(model, "initial_state")(), exported(model, "step")
        np.testing.assert_allclose(episode(model, x[:, n]), expected[:, n], atol=1e-9)
        np.testing.assert_allclose(
            episode(model, x[:, n], state, own_step), expected[:, n], atol=1e-9
        )


class Countdown:
    """Shows a cue once, and pays the first output at every step until its time is up."""

    def observe(self, state):
        return jnp.stack([state[0] == 0, state[0] / 100])

    def act(self, state, outputs):
        return (state[0] + 1, state[1]), outputs[0], state[0] + 1 == state[1]


@pytest.mark.parametrize("backend", [CPU, GPU_SCHEDULE])
def test_memory_lasts_through_the_stages_of_an_episode(networks, backend, monkeypatch):
    monkeypatch.setattr(widths, "GPU", dataclasses.replace(widths.GPU, free_state_bytes=0))
    networks.genomes.weights[:] *= 0.25  # so that rounding dies away rather than grows
    lengths = np.where(networks.slots() > 4, 40, 90).astype(np.int32)  # the wide ones end first
    starts = np.zeros(600, np.int32), lengths
    returns, lasted = roll_out(networks, Countdown(), starts, 70, backend, paired=True)
    x = np.stack([np.arange(70) == 0, np.arange(70) / 100], 1)
    chosen = range(0, 600, 15)
    expected = [np.sum(plain_episode(networks, n, x[: lengths[n]]), 0)[0] for n in chosen]
    networks.genomes.weights[:] *= 4
    np.testing.assert_allclose(returns[chosen, 0], expected, atol=2e-3)
    assert lasted[:, 0].tolist() == (lengths == 90).tolist()
    assert 0 < lasted.sum() < 600


def test_calling_a_recurrent_model_says_how_to_step_it(networks):
    for model, x in ((networks[0], [0, 0]), (networks, np.zeros((600, 2)))):
        with pytest.raises(TypeError, match=r"model\.initial_state\(\)"):
            model(x)
    with pytest.raises(ValueError, match="set recurrent=False"):
        evolve(NNDT(recurrent=True), problems.XOR())


def test_a_recurrent_network_without_memories_keeps_its_calls():
    genomes = as_genomes([{(0, 2): 0.5, (1, 2): 2.0}], 1, 1, recurrent=True)
    model = Networks(genomes, Task(1, 1))[0]
    assert exported(model, "step")(exported(model, "initial_state")(), 1.0) == ((), 2.5)
    assert model.step(model.initial_state(), [1.0])[1] == 2.5


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_activation_agrees_with_its_exported_form(name):
    genomes = as_genomes([{(0, 2): 0.0, (3, 2): 1.0, (0, 3): -0.5, (1, 3): 2.0}], 1, 1)
    networks, x = Networks(genomes, Task(1, 1), (BUILT_IN[name],)), np.linspace(-2, 2, 9)
    expected = [exported(networks[0])(value) for value in x]
    np.testing.assert_allclose(networks[0](x[:, None])[:, 0], expected, atol=1e-12)
    np.testing.assert_allclose(networks(x[None, :, None])[0, :, 0], expected, atol=1e-5)


def test_the_search_finds_the_activation_that_fits():
    x = np.linspace(-3, 3, 64)[:, None]
    algorithm = NNDT(activations=["tanh", "sin", "abs"], learning_steps=20)
    result = evolve(algorithm, problems.Regression(x, abs(x[:, 0])), target=0.9999, generations=60)
    assert result.solved
    assert "abs" in {node.activation.name for node in result.best.nodes}


def test_a_champion_steps_inside_the_users_own_scan(networks):
    model, x = networks[int(networks.sizes.argmax())], jnp.ones((3, 5, 2))
    outputs = jax.jit(lambda x: jax.lax.scan(model.step, model.initial_state((5,)), x)[1])(x)
    np.testing.assert_allclose(outputs[:, 0], episode(model, np.ones((3, 2))), atol=1e-3)


def test_the_pole_without_velocities_is_solved_with_gruaus_fitness():
    problem = problems.DoublePole(velocities=False)
    result = evolve(NNDT(population=100, recurrent=True), problem)
    assert result.solved
    best = exported(result.best, "initial_state")(), exported(result.best, "step")
    assert pole.gruau(*best) == (1000, pytest.approx(result.fitness, rel=0.01))
    few = result.population.take(np.arange(20))
    assert_agrees(problem.evaluate(few, CPU).fitness, list(few), gruaus_fitness, rtol=1e-3)


def test_one_function_serves_the_search_and_the_champion_under_float64():
    def fitness(model, key):
        return jax.lax.scan(model.step, model.initial_state(), jnp.ones((5, 1), "float32"))[1].sum()

    with float64():
        problem = problems.Custom(fitness, inputs=1, outputs=1)
        result = evolve(NNDT(population=20, recurrent=True), problem, generations=2)
        assert fitness(result.best, None) == pytest.approx(result.fitness, rel=1e-5)
