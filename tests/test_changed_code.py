"""A result is measured on the user's code as it is now, in a second run and in a resumed one."""

import functools
import json
import pickle
import warnings
from typing import NamedTuple
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxevo import GP, NNDT, Activation, Primitive, evolve, problems
from jaxevo.problems import Control, Custom, control
from tests.helpers import counting_compilations
from tests.simulators import simulator

ONE = np.ones(1, np.float32)
SMALL = NNDT(population=30)


def on_the_host(function, y):
    return jax.pure_callback(function, y, y, vmap_method="expand_dims")


def with_a_rule(aim):
    """The aim shows only in the derivative."""
    identity = jax.custom_jvp(lambda x: x)
    identity.defjvp(lambda xs, changes: (xs[0], aim * changes[0]))
    return lambda y: y - jax.grad(identity)(1.0)


def from_a_table(aim):
    table = np.zeros(5000, np.float32)  # printing an array leaves out its middle
    table[2500] = aim
    return lambda y: y - jnp.asarray(table).sum()


def in_a_branch(aim):
    helper = jax.jit(from_a_table(aim))
    return lambda y: jax.lax.cond(y < 1e9, helper, jnp.sin, y)


def by_callback(aim):
    def miss(y):
        return np.asarray(y) - np.float32(aim)

    return lambda y: on_the_host(miss, y)


HELPERS = {
    "a number": lambda aim: lambda y: y - aim,
    "a long array": from_a_table,
    "a jitted helper's array": lambda aim: jax.jit(from_a_table(aim)),
    "an array in a branch": in_a_branch,
    "a callback": by_callback,
    "a callback's closure": lambda aim: lambda y: by_callback(aim)(y),
    "a derivative's rule": with_a_rule,
}


@pytest.mark.parametrize("wrap", [lambda fitness: fitness, jax.jit], ids=["plain", "jitted"])
@pytest.mark.parametrize("kind", HELPERS)
def test_each_run_scores_with_the_helper_that_is_bound_now(kind, wrap):
    helper = HELPERS[kind](1.0)
    problem = Custom(wrap(lambda model, _: -(helper(model(ONE)[0]) ** 2)), inputs=1, outputs=1)
    for aim in (1.0, -3.0):
        helper = HELPERS[kind](aim)
        result = evolve(SMALL, problem, generations=2)
        assert result.fitness == pytest.approx(-((result.best(ONE)[0] - aim) ** 2), abs=1e-4)


def test_a_run_sees_that_a_helper_now_passes_the_memory_on():
    def forgetting(model):
        state = model.initial_state()
        model.step(state, ONE)
        return model.step(state, ONE)[1][0]

    def remembering(model):
        state = model.initial_state()
        state, _ = model.step(state, ONE)
        return model.step(state, ONE)[1][0]

    second_output = forgetting
    problem = Custom(lambda model, _: second_output(model), inputs=1, outputs=1)
    for second_output in (forgetting, remembering):
        result = evolve(NNDT(population=30, recurrent=True), problem, generations=3)
        assert result.fitness == pytest.approx(second_output(result.best), rel=1e-4)
    assert forgetting(result.best) != pytest.approx(result.fitness, rel=1e-2)


@pytest.mark.parametrize("is_made_again", [False, True])
def test_each_run_scores_with_an_own_primitive_as_it_is_now(is_made_again):
    def shifted(a):
        return a + shift

    def make():
        return GP(population=20, primitives=[Primitive("own", 1, shifted, "{0}")], max_depth=2)

    shift = 0.0
    algorithm, problem = make(), Custom(lambda model, _: model(ONE)[0], inputs=1, outputs=1)
    for shift in (10.0, 1000.0):
        result = evolve(make() if is_made_again else algorithm, problem, generations=1)
        assert result.fitness == pytest.approx(result.best(ONE)[0])
        assert result.fitness > shift
        np.testing.assert_allclose(result.population(np.ones((20, 1))).max(), result.fitness)
    with counting_compilations() as events:
        evolve(algorithm, problem, generations=1)
    assert not any("backend_compile" in event for event in events)


def test_a_variable_that_changes_during_a_run_is_never_half_seen():
    aim = [1.0]
    problem = Custom(lambda model, _: model.size - aim[0], inputs=1, outputs=1)
    with pytest.raises(ValueError, match="changed during the run"):
        evolve(GP(population=50), problem, generations=30, callback=lambda _: aim.insert(0, 5.0))
    aim[0] = 1.0
    result = evolve(GP(population=50), problem, generations=30)
    assert result.fitness == result.population.sizes.max() - 1


def near_one(model, _):
    return -jnp.abs(jax.nn.relu(model(ONE)[0]) - 1)


def test_an_unchanged_function_is_known_whole_and_its_problem_pickles():
    problem = Custom(near_one, inputs=1, outputs=1)
    first, copy = evolve(SMALL, problem, generations=2), pickle.loads(pickle.dumps(problem))
    with counting_compilations() as events:
        evolve(SMALL, problem, generations=2)
    assert not any("backend_compile" in event for event in events)
    assert problem.fingerprint.is_complete
    assert evolve(SMALL, copy, generations=2).fitness == first.fitness


class State(NamedTuple):
    obs: jax.Array
    reward: jax.Array
    done: jax.Array


class Aim:
    """It has Brax's methods."""

    action_size = 1

    def __init__(self, aim, ceiling=9.0):
        self.aim, self.ceiling = aim, ceiling

    def reset(self, key):
        return State(1 + 0.01 * jax.random.uniform(key, (1,)), 0.0, 0.0)

    def step(self, state, action):
        return state._replace(reward=jnp.minimum(-abs(action[0] - self.aim), self.ceiling))


def test_each_run_plays_in_the_environment_as_it_is_now():
    env = Aim(0.5)
    problem = Control(env, steps=1)
    for env.aim in (0.5, -0.7):
        result = evolve(SMALL, problem, generations=3)
        assert result.fitness == pytest.approx(-abs(result.best([1.005])[0] - env.aim), abs=0.01)
    with counting_compilations() as events:
        evolve(SMALL, problem, generations=3)
    assert not any("backend_compile" in event for event in events)
    assert problem.fingerprint.is_complete  # or chaos could pass for a change, in a resumed run


def is_traced_for_a_run(problem):
    with mock.patch.object(control, "_simulator", wraps=control._simulator) as tracing:
        problem.prepare()
    return tracing.called


def test_a_stock_body_is_traced_again_only_once_something_of_it_has_changed():
    envs = simulator("brax.envs")
    with warnings.catch_warnings(action="ignore"):
        body = envs.get_environment("inverted_pendulum", backend="spring")
    problem = Control(envs.training.wrap(body))
    assert not is_traced_for_a_run(problem)
    before, body.sys = problem.fingerprint, body.sys.replace(gravity=body.sys.gravity / 2)
    assert is_traced_for_a_run(problem)
    assert problem.fingerprint != before
    assert not is_traced_for_a_run(problem)


@pytest.mark.parametrize("where", ["subclass", "class", "instance"])
def test_a_stock_environment_with_a_method_of_the_users_is_always_traced_again(where, monkeypatch):
    env, params = simulator("gymnax").make("CartPole-v1")
    kind, stock_step = type(env), type(env).step_env
    assert not is_traced_for_a_run(Control(env, params))

    def step_env(*arguments):
        seen, state, _, *rest = stock_step(*arguments)
        return seen, state, pay, *rest

    if where == "subclass":
        env = type("Own", (kind,), {"step_env": step_env, "__module__": __name__})()
    elif where == "class":
        monkeypatch.setattr(kind, "step_env", step_env)
    else:
        env.step_env = functools.partial(step_env, env)
    pay = 1.0
    problem = Control(env, params, steps=1)
    for pay in (2.0, 3.0):
        assert evolve(SMALL, problem, generations=1).fitness == pay


def lasting(steps=5000, penalty=0.0, luck=0.0, host=False):
    """Only a model near the aim lasts 500 steps, so random ones cannot tell the versions apart."""

    def fitness(model, key):
        miss = abs(model(ONE)[0] - 6)
        miss += luck * jax.random.uniform(key) if luck else 0
        miss = on_the_host(np.abs, miss) if host else miss
        earned = jnp.minimum(100 / miss**2, steps)
        return earned - penalty * model.size * (earned > 500)

    return Custom(fitness, inputs=1, outputs=1)


def edit_identity(path, edit):
    arrays = dict(np.load(path))
    manifest = json.loads(arrays["manifest"].tobytes())
    edit(manifest["identity"])
    arrays["manifest"] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    np.savez(path, **arrays)


def as_first_released(identity):
    del identity["code"], identity["processor"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.npz"


@pytest.mark.parametrize(
    ("kind", "change", "edit"),
    [
        ({}, {"steps": 500}, len),
        ({}, {"steps": 50_000}, len),
        ({}, {"penalty": 0.01}, len),
        ({"luck": 0.01}, {"steps": 500}, len),
        ({"luck": 0.01}, {"penalty": 0.01}, len),
        ({"host": True}, {"steps": 500}, len),
        ({}, {"steps": 500}, as_first_released),
    ],
)
def test_a_checkpoint_whose_champion_now_earns_another_score_is_refused(kind, change, edit, path):
    assert evolve(NNDT(), lasting(**kind), target=5000, checkpoint=path).fitness == 5000
    edit_identity(path, edit)
    saved = path.read_bytes()
    with pytest.raises(ValueError, match="its champion scored 5000, and not"):
        evolve(NNDT(), lasting(**kind, **change), target=5000, checkpoint=path)
    assert path.read_bytes() == saved
    assert evolve(NNDT(), lasting(**kind), target=5000, checkpoint=path).fitness == 5000


def test_an_environment_that_changed_only_for_good_models_is_refused(path):
    evolve(NNDT(), Control(Aim(0.31), steps=1), target=-0.003, checkpoint=path)
    with pytest.raises(ValueError, match="its champion scored"):
        evolve(NNDT(), Control(Aim(0.31, ceiling=-0.01), steps=1), checkpoint=path)


@pytest.mark.parametrize("luck", [0, 0.01])
def test_on_another_machine_a_resumed_champion_gets_the_score_that_it_earns_now(luck, path):
    evolve(NNDT(), lasting(luck=luck), target=5000, checkpoint=path)
    edit_identity(path, lambda identity: identity.update(processor="another"))
    result = evolve(NNDT(), lasting(500, luck=luck), generations=1, target=501, checkpoint=path)
    assert (result.fitness, result.solved) == (500, False)


def test_a_change_that_no_trace_shows_still_reaches_the_result(path):
    def fitness(model, _):
        # Before there is a model, the function is traced on one that has a memory.
        return jnp.minimum(model(ONE)[0], 99 if model.remembers else ceiling)

    for ceiling in (9, 8):
        problem = Custom(fitness, inputs=1, outputs=1)
        assert evolve(NNDT(), problem, target=ceiling, checkpoint=path).fitness == ceiling


def test_a_function_that_is_rewritten_but_scores_alike_resumes(path):
    evolve(NNDT(), lasting(), target=5000, checkpoint=path)
    assert evolve(NNDT(), lasting(host=True), target=5000, checkpoint=path).fitness == 5000


def test_a_run_whose_lanes_have_their_own_luck_resumes_exactly(path):
    def run(generations, **arguments):
        problem = Control(simulator("gymnasium").make_vec("CartPole-v1", 64), steps=200)
        result = evolve(SMALL, problem, generations=generations, **arguments)
        return result.best, result.fitness, result.history

    run(2, checkpoint=path)
    assert run(5, checkpoint=path) == run(5)


@pytest.mark.parametrize(
    "make",
    [
        lambda scale: NNDT(activations=[Activation("own", lambda z: scale * z, "{0}")]),
        lambda mask: GP(primitives=["or", Primitive("own", 1, lambda a: a ^ mask, "{0}", True)]),
    ],
)
def test_an_own_function_is_not_recognised_by_its_python_form(make, path):
    for _ in range(2):
        evolve(make(1), problems.Parity(3), generations=1, checkpoint=path)
    with pytest.raises(ValueError, match="own's values"):
        evolve(make(2), problems.Parity(3), checkpoint=path)
