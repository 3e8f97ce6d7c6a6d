import math
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxevo import GP, NNDT, LearningGP, Primitive, SumOfBlocks, evolve, problems
from jaxevo.core.task import Task
from jaxevo.problems import Custom
from jaxevo.trees.evaluation.registers.assembly import assemble, most_registers
from tests.helpers import CPU, GPU_SCHEDULE, counting_compilations, exported, grown_networks
from tests.reference import trees as plain
from tests.reference.rounding import assert_agrees

X = np.random.default_rng(0).uniform(-1, 1, (16, 2))
Y = np.stack([X[:, 0] * X[:, 1], X[:, 0] - X[:, 1]], 1)
PICK = Primitive("pick", 4, lambda a, b, c, d: a + 2 * b - c * d, "{0} + 2 * {1} - {2} * {3}")


def fit(model, key):
    return -jnp.mean((model(X) - Y) ** 2)


FIT = Custom(fit, inputs=2, outputs=2)


def random_trees(inputs=2, outputs=2, primitives=("add", "sub", "mul", "sin", "tanh"), **settings):
    algorithm = GP(population=300, primitives=primitives, min_depth=0, **settings)
    return algorithm.ask(algorithm.start(Task(inputs, outputs), 0))


@pytest.mark.parametrize("backend", [CPU, GPU_SCHEDULE])
@pytest.mark.parametrize("make", [lambda: grown_networks(2, 2, generations=10), random_trees])
def test_a_populations_scores_are_those_of_its_champions(make, backend):
    models = make()
    expected = [-np.mean((model(X) - Y) ** 2) for model in models]
    np.testing.assert_allclose(FIT.evaluate(models, backend).fitness, expected, rtol=2e-3)


@pytest.mark.parametrize("inputs", [3, 40])
@pytest.mark.parametrize(
    "primitives", [("sin", "tanh"), ("add", "sub", "sin"), ("sub", "sin", PICK)]
)
def test_the_register_machine_matches_the_plain_interpreter(primitives, inputs, monkeypatch):
    monkeypatch.setitem(plain.FUNCTIONS, "pick", PICK.function)
    trees = random_trees(inputs, 1, primitives, max_size=120, max_depth=8)
    x = np.random.default_rng(1).uniform(-1, 1, (300, inputs))
    parsed = plain.read_all(trees.forest, trees.language)
    cases = list(zip(parsed, x.tolist(), strict=True))
    assert_agrees(trees(x), cases, lambda case, shake: plain.value(*case, shake), atol=1e-5)
    for n, length in enumerate(trees.slots().tolist()):
        programs = np.empty((1, length, 1 + trees.language.arity, 1), np.int32)
        used = assemble(trees.forest, np.array([n]), trees.language.grammar, programs)
        assert used <= most_registers(length, trees.language.arity)


@pytest.mark.parametrize("algorithm", [NNDT(), GP(population=300)])
def test_the_sign_scale_and_offset_of_fitness_change_nothing(algorithm):
    def champion(change):
        state = algorithm.init(inputs=2, outputs=2)
        for _ in range(20):
            state = algorithm.tell(state, change(FIT.evaluate(algorithm.ask(state), CPU).fitness))
        return algorithm.ask(state)[0]

    changes = lambda f: f, lambda f: f * 2.0**-90, lambda f: f * 2.0**90, lambda f: f + 64
    assert len(set(map(champion, changes))) == 1


@pytest.mark.parametrize(("algorithm", "target"), [(NNDT(), -0.01), (GP(), -1e-9)])
def test_a_fitness_function_evolves_a_model_whose_export_earns_its_fitness(algorithm, target):
    result = evolve(algorithm, FIT, target=target)
    outputs = [exported(result.best)(*row) for row in X]
    assert result.solved
    assert -np.mean((outputs - Y) ** 2) == pytest.approx(result.fitness, abs=1e-6)


def test_luck_does_not_win():
    def lottery(model, key):
        """Its mean is -(y - 1)², under noise that grows with y and differs between models."""
        y = model(jnp.ones(1))[0]
        return -((y - 1) ** 2) + y * y * jnp.sin(997 * y + jax.random.uniform(key) * 2 * jnp.pi)

    result = evolve(NNDT(), Custom(lottery, inputs=1, outputs=1, episodes=8), generations=30)
    truth = -((result.best([1.0])[0] - 1) ** 2)
    assert max(report.best_fitness for report in result.history) > 1
    assert truth > -0.3
    assert result.fitness == pytest.approx(truth, abs=0.3)


def test_a_generation_shares_its_keys_and_the_next_has_others():
    problem = Custom(lambda model, key: jax.random.uniform(key), inputs=1, outputs=1)
    history = evolve(NNDT(population=70), problem, generations=4).history
    assert all(report.best_fitness == pytest.approx(report.mean_fitness) for report in history)
    assert len({report.best_fitness for report in history}) == 4
    assert problem.is_noisy
    assert not FIT.is_noisy


def test_a_rare_episode_of_nan_loses_neither_the_run_nor_the_champion():
    def fitness(model, key):
        return jnp.where(jax.random.uniform(key) < 0.05, jnp.nan, -(model(jnp.ones(1))[0] ** 2))

    result = evolve(NNDT(), Custom(fitness, inputs=1, outputs=1, trials=1), generations=10)
    assert min(report.best_fitness for report in result.history) == -np.inf
    assert result.fitness == -np.inf
    assert abs(result.best([1.0])[0]) < 0.05


def test_nan_ranks_last():
    problem = Custom(lambda model, key: -jnp.sqrt(model(jnp.ones(1))[0]), inputs=1, outputs=1)
    result = evolve(NNDT(), problem, generations=10)
    assert 0 <= result.best([1.0])[0] < 0.01


def test_a_fitness_function_may_differentiate_the_model():
    def slope(model, key):
        return -((jax.grad(lambda x: model(x)[0])(jnp.ones(1))[0] - 2) ** 2)

    best = evolve(NNDT(), Custom(slope, inputs=1, outputs=1), target=-1e-4).best
    assert (best([1.001]) - best([0.999]))[0] / 0.002 == pytest.approx(2, abs=0.02)


@pytest.mark.parametrize(
    ("fitness", "message"),
    [
        (lambda model, key: np.sum(np.square(model(X))), "jax.numpy in place of numpy"),
        (lambda model, key: 1 if model(X).sum() > 0 else 0, "jnp.where"),
        (lambda model, key: math.exp(model(X).sum()), "ask and tell"),
        (lambda model, key: model(X), r"not an array of float32\[16, 1\]; reduce it"),
        (lambda model, key: None, "one real number, not None"),
        (lambda model, key: model(X.T).sum(), r"shape \[..., 2\], not \[2, 16\]"),
        (lambda model, key: model(np.random.default_rng().random(2))[0], "from its key"),
        ("loss", "must be a function"),
    ],
)
def test_a_bad_function_is_refused_with_its_fix(fitness, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Custom(fitness, inputs=2, outputs=1)


@pytest.mark.parametrize("algorithm", [LearningGP(), SumOfBlocks()])
def test_methods_that_need_a_table_name_gp(algorithm):
    for start in (lambda: evolve(algorithm, FIT), lambda: algorithm.init(inputs=1, outputs=1)):
        with pytest.raises(ValueError, match="use GP"):
            start()


def test_trees_balance_the_poles_with_the_squashing_in_their_export():
    result = evolve(GP(), problems.DoublePole(steps=200))
    assert result.solved
    assert exported(result.best)(*[0.0] * 6) == pytest.approx(result.best(np.zeros(6))[0])
    assert str(result.best).startswith("0.5 + 0.5 * tanh(")


@pytest.mark.parametrize("algorithm", [NNDT(), GP(population=200, selection="mgg")])
def test_ask_and_tell_fit_the_same_data(algorithm):
    state, bests = algorithm.init(inputs=2, outputs=2, seed=1), []
    for _ in range(40):
        models = algorithm.ask(state)
        outputs = models(np.broadcast_to(X, (len(models), *X.shape)))
        scores = np.nan_to_num(-np.mean((outputs.astype(float) - Y) ** 2, (1, 2)), nan=-np.inf)
        bests.append(scores.max())
        state = algorithm.tell(state, scores)
    best = scores.argmax()
    np.testing.assert_allclose(models[best](X), outputs[best], atol=1e-4)
    assert max(bests) > bests[0] / 2


def test_a_batch_goes_through_jit_and_compiles_once_for_a_padding():
    algorithm, traces = NNDT(), []

    @jax.jit
    def score(batch):
        traces.append(len(batch))
        return batch(jnp.ones((len(batch), 2)))[:, 0]

    state = algorithm.init(inputs=2, outputs=1)
    for _ in range(3):
        state = algorithm.tell(state, score(algorithm.ask(state).batch()))
    models = algorithm.ask(state)
    inside = jax.jit(lambda x: models(x))(jnp.ones((150, 2)))
    np.testing.assert_allclose(inside, models(np.ones((150, 2))), atol=1e-5)
    with counting_compilations() as events:
        models(np.zeros((150, 2)))
    assert (traces, events) == ([150], [])
    with pytest.raises(ValueError, match=r"shape \[150, ..., 2\], not \[2\]"):
        models(np.ones(2))


def test_a_state_under_mgg_cannot_be_told_twice():
    algorithm = GP(population=4, selection="mgg")
    state = algorithm.tell(algorithm.init(inputs=1, outputs=1), np.zeros(4))
    algorithm.tell(state, np.zeros(2))
    with pytest.raises(ValueError, match="only once"):
        algorithm.tell(state, np.zeros(2))


def test_a_primitive_that_jax_cannot_trace_is_refused_at_once():
    with pytest.raises(TypeError, match=r"use jax\.numpy"):
        Primitive("own", 1, np.tanh, "math.tanh({0})")


LARGE = np.arange(100_000, dtype=np.float32)


@pytest.mark.parametrize(
    ("fitness", "expected"),
    [
        (lambda model, key: 1.0, 1),
        (lambda model, key: model(X[:0]).sum(), 0),
        (lambda model, key: jnp.asarray(LARGE)[(model(X[0])[0] > 1e9) + 7], 7),
        (lambda model, key: jax.lax.cond(jax.random.uniform(key) < 2, lambda: 3.0, lambda: 0.0), 3),
    ],
)
def test_a_function_may_ignore_the_model_or_the_key(fitness, expected):
    assert evolve(NNDT(), Custom(fitness, inputs=2, outputs=1), generations=1).fitness == expected


def test_an_unused_primitive_cannot_spoil_a_gradient():
    trees, x = random_trees(1, 1, ("sin", "mul", "sqrt", "log"), max_depth=2), -jnp.ones((300, 1))
    batch = trees.batch()
    backward = jax.vjp(batch, x)[1](jnp.ones((300, 1)))[0]
    forward = jax.jvp(batch, [x], [jnp.ones((300, 1))])[1]
    defined = np.isfinite(batch(x) + forward)
    np.testing.assert_allclose(backward[defined], forward[defined], rtol=1e-4, atol=1e-6)
    assert np.count_nonzero(forward[defined]) > 50


def test_default_trees_cannot_use_nan_as_an_answer():
    y = (X > 0).all(1)
    problem = Custom(lambda model, _: jnp.mean((model(X)[:, 0] > 0) == y), inputs=2, outputs=1)
    result = evolve(GP(), problem, generations=10)
    assert np.mean([exported(result.best)(*row) > 0 for row in X] == y) == result.fitness


@pytest.mark.parametrize("make", [float, np.ones(3).__mul__])
def test_each_run_sees_the_functions_variables_as_they_are(make):
    aim = {"at": make(1)}
    problem = Custom(lambda model, _: -jnp.mean((model(X) - aim["at"]) ** 2), inputs=2, outputs=3)
    for value in (1, -3):
        aim["at"] = make(value)
        result = evolve(NNDT(), problem, generations=3)
        assert result.fitness == pytest.approx(-np.mean((result.best(X) - value) ** 2), rel=1e-4)
    with counting_compilations() as events:
        evolve(NNDT(), problem, generations=3)
    assert not any("backend_compile" in event for event in events)


def test_a_function_may_be_jitted_and_may_charge_for_size_and_its_result_pickles():
    problem = Custom(jax.jit(lambda model, _: fit(model, _) - model.size), inputs=2, outputs=2)
    result = pickle.loads(pickle.dumps(evolve(GP(), problem, generations=3)))
    assert result.fitness == pytest.approx(fit(result.best, None) - result.best.size)
    assert result.front[0].model == result.best
