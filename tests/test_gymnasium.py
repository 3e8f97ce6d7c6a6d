import functools

import numpy as np
import pytest

import jaxevo
from jaxevo import GP, NNDT, evolve
from jaxevo.problems import Control
from tests.helpers import CPU, exported
from tests.simulators import assert_plays_as_a_plain_loop, first_models, simulator

gym = simulator("gymnasium")
MODES = ["NextStep", "SameStep", "Disabled"]
# Forking a process that has run JAX may hang, and these workers have no need of it.
VECTORS = {
    "sync": gym.vector.SyncVectorEnv,
    "sync without copies": functools.partial(gym.vector.SyncVectorEnv, copy=False),
    "async": functools.partial(gym.vector.AsyncVectorEnv, context="forkserver"),
    "async without shared memory": functools.partial(
        gym.vector.AsyncVectorEnv, context="forkserver", shared_memory=False
    ),
}


@pytest.fixture
def vector():
    made = []

    def make(single, kind="sync", mode="NextStep", lanes=3):
        mode = gym.vector.AutoresetMode(mode)
        made.append(VECTORS[kind]([single] * lanes, autoreset_mode=mode))
        return made[-1]

    yield make
    for env in made:
        env.close()


def assert_plays_as(single, env, algorithm, steps=25):
    def step(_, action, clock):
        seen, reward, *endings, _ = single.step(action)
        return None, seen, reward, any(endings)

    def reset(seed):
        return None, single.reset(seed=seed)[0]

    assert_plays_as_a_plain_loop(Control(env, steps=steps), algorithm, CPU, reset, step, steps)


def same_wrappers(name):
    """For a single environment and for a vector of them."""
    arguments = {
        "ClipReward": (-0.5, 0.5),
        "RescaleAction": (np.float32(0), np.float32(1)),
        "TransformObservation": (np.tanh,),
    }.get(name, ())
    single = getattr(gym.wrappers, name, lambda env: env)
    single = functools.partial(single, observation_space=None) if "Observation" in name else single
    return (
        lambda env: single(env, *arguments),
        lambda env: getattr(gym.wrappers.vector, name)(env, *arguments),
    )


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("kind", VECTORS)
def test_each_vector_in_each_mode_gives_the_returns_of_a_plain_loop(vector, kind, mode):
    single = functools.partial(gym.make, "CartPole-v1")
    env, algorithm = vector(single, kind, mode), NNDT(population=12, recurrent=True)
    assert_plays_as(single(), env, algorithm)
    # By now some lanes have just ended an episode. A wrapper makes all lanes start together.
    assert_plays_as(single(), gym.wrappers.vector.ClipReward(env, -9, 9), algorithm)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "name",
    [
        "ClipReward",
        "RescaleAction",
        "TransformObservation",
        "RecordEpisodeStatistics",
        "DictInfoToList",
    ],
)
def test_each_kind_of_wrapper_gives_the_returns_of_a_plain_loop(vector, name, mode):
    def single():
        return gym.wrappers.TransformReward(gym.make("Pendulum-v1", 20), lambda reward: reward / 9)

    wrap_single, wrap_vector = same_wrappers(name)
    algorithm = GP(population=7, max_depth=3)
    assert_plays_as(
        wrap_single(single()), vector(lambda: wrap_single(single()), mode=mode), algorithm
    )
    if (name, mode) != ("TransformObservation", "SameStep"):  # which Gymnasium refuses
        assert_plays_as(wrap_single(single()), wrap_vector(vector(single, mode=mode)), algorithm)


def brief_episodes():
    """They last one step or two, by the seed."""

    class Brief(gym.Env):
        observation_space = action_space = gym.spaces.Box(-1, 1, (1,))

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.seen = self.np_random.uniform(-1, 1, 1).astype("f")
            self.left = 1 + int(self.seen[0] > 0)
            return self.seen, {}

        def step(self, action):
            self.left -= 1
            return self.seen, float(action[0] + self.seen[0]), self.left <= 0, False, {}

    return Brief


@pytest.mark.parametrize("wrap", [lambda env: env, gym.wrappers.vector.DictInfoToList])
def test_lanes_that_are_never_all_free_of_an_autoreset_still_play(vector, wrap):
    env = vector(brief_episodes(), "async without shared memory")
    assert_plays_as(brief_episodes()(), wrap(env), NNDT(population=9))


def test_a_vector_with_one_seed_gives_each_lane_the_return_of_a_plain_loop():
    class Small(gym.vector.VectorWrapper):
        """It refuses large seeds as Atari's does, and notes the others."""

        def reset(self, *, seed, options=None):
            if seed + self.num_envs > 2**31:
                raise TypeError("incompatible function arguments")
            taken.append(seed)
            return super().reset(seed=seed, options=options)

    taken, env = [], gym.make_vec("CartPole-v1", 10)
    problem = Control(Small(env), steps=30)
    models = first_models(NNDT(population=10), problem)
    for seed in np.arange(8, dtype=np.uint32):
        found = problem.play(models, np.array([seed]), CPU)[:, 0]
        seen, totals, running = env.reset(seed=taken[-1])[0], np.zeros(10), np.ones(10, bool)
        for _ in range(30):
            actions = [model.action(model(x)) for model, x in zip(models, seen, strict=True)]
            seen, rewards, terminated, truncated, _ = env.step(np.array(actions))
            totals += rewards * running
            running &= ~(terminated | truncated)
        assert found.tolist() == totals.tolist()
    assert len(set(taken[-8:])) == 8


class OwnBox(gym.spaces.Box):
    pass


@pytest.mark.parametrize(
    "space",
    [
        gym.spaces.Box(-0.1, 0.1, (2,), np.float64),
        gym.spaces.Box(np.float32(-0.1), np.float32(0.3), (2, 2), np.float32),
        gym.spaces.Box(-0.5, 0.5, (2,), np.float16),
        OwnBox(0.1, 0.7, (1,), np.float64),
        gym.spaces.Discrete(3, start=-1),
    ],
    ids=str,
)
def test_actions_lie_within_the_space_and_have_its_dtype(vector, space, tmp_path):
    class Strict(gym.Env):
        observation_space, action_space = OwnBox(-99, 99, (1,)), space

        def reset(self, *, seed=None, options=None):
            return np.ones(1, "f"), {}

        def step(self, action):
            assert space.contains(action)
            return np.full(1, -50, "f"), float(np.sum(action)), False, False, {}

    result = evolve(NNDT(population=20), Control(vector(Strict), steps=3, trials=2), generations=3)
    result.best.save(tmp_path / "m.json")
    for model in (result.best, jaxevo.load(tmp_path / "m.json")):
        for outputs in (model([1e6]), model([-1e6]), [1] * model.outputs):
            action = model.action(outputs)
            assert (action.dtype, action.ndim) == (space.dtype, min(1, len(space.shape)))
            assert space.contains(action.reshape(space.shape))
        as_exported = exported(model, "action")(exported(model)(1e6))
        np.testing.assert_allclose(as_exported, model.action(model([1e6])), rtol=1e-3)


def test_outputs_stay_within_the_actions_limits():
    models = first_models(NNDT(), Control(gym.make_vec("Pendulum-v1", 2)))
    x = np.full((150, 3), 100.0)
    assert set(np.abs(models(x)).ravel()) == {2} == {abs(exported(models[0])(*x[0]))}
    np.testing.assert_allclose(models(x / 500)[7], models[7](x[7] / 500), atol=1e-5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gym.make("CartPole-v1"), r"gymnasium.make_vec\(name, num_envs=64\)"),
        (lambda: "CartPole-v1", "Control takes gymnax.make"),
        (lambda: gym.make_vec("FrozenLake-v1", 2), "FlattenObservation"),
        (lambda: gym.wrappers.vector.NormalizeObservation(gym.make_vec("Acrobot-v1", 2)), "leave"),
        (lambda: gym.make_vec("Acrobot-v1", 2, wrappers=[gym.wrappers.NormalizeReward]), "leave"),
    ],
)
def test_an_unsuitable_environment_is_refused_with_its_fix(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Control(make())
