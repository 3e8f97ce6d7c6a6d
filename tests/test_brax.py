import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxevo import NNDT
from jaxevo.problems import Control
from tests.helpers import CPU, GPU_SCHEDULE
from tests.simulators import SEEDS, assert_plays_as_a_plain_loop, first_models, simulator

envs, mjcf = simulator("brax.envs"), simulator("brax.io.mjcf")
pytestmark = pytest.mark.filterwarnings("ignore:.*(deprecated|maintained)")


def assert_plays_as(env, problem, steps, backend=CPU, batch=()):
    jitted_reset, jitted_step = jax.jit(env.reset), jax.jit(env.step)

    def reset(seed):
        state = jitted_reset(jax.random.PRNGKey(seed).reshape(*batch, -1))
        return state, state.obs

    def step(state, action, _):
        state = jitted_step(state, action.reshape(*batch, -1))
        return state, state.obs, state.reward, state.done.any()

    assert_plays_as_a_plain_loop(problem, NNDT(population=6), backend, reset, step, steps)


def test_a_stock_body_gives_the_returns_of_a_plain_loop():
    env = envs.get_environment("inverted_pendulum", backend="spring")
    problem = Control(env, steps=20)
    assert_plays_as(env, problem, 20)
    actions = problem.task.units.labels.actions
    assert (actions.low, actions.high) == ((-1,), (1,))  # which it stretches to its ctrlrange of ±3


class Drift(envs.Env):
    """A point that actions push about, until it strays. It is loose about its state's types."""

    observation_size, action_size, backend = 1, 1, "none"

    def reset(self, rng):
        info = {"key": jax.random.wrap_key_data(rng), "speed": 0, "lag": 0, "pushes": 0}
        place = jax.random.uniform(rng, (1,))
        return envs.State(place, place, reward=0, done=0.0, info=info)

    def step(self, state, action):
        key, own = jax.random.split(state.info["key"])
        place = state.obs + 0.1 * (state.info["lag"] + jax.random.normal(own))
        changes = {"key": key, "speed": action[0], "lag": state.info["speed"]}
        info = state.info | changes | {"pushes": state.info["pushes"] + action}
        done = (abs(place[0]) > 1.5).astype(float)
        return state.replace(
            pipeline_state=place, obs=place, reward=0.3 * place[0], done=done, info=info
        )


class Settled(Drift):
    """Brax's own wrappers need a state that keeps its shapes."""

    def reset(self, rng):
        state = super().reset(rng)
        return state.replace(info=state.info | {"pushes": jnp.zeros(1), "lag": 0.0, "speed": 0.0})


@pytest.mark.parametrize("backend", [CPU, GPU_SCHEDULE])
def test_a_state_may_hold_typed_keys_and_whole_numbers_that_become_fractions(backend):
    assert_plays_as(Drift(), Control(Drift(), steps=40), 40, backend)


@pytest.mark.parametrize(
    ("wrap", "batch"),
    [
        (envs.Wrapper, ()),
        (lambda env: envs.training.EpisodeWrapper(env, 12, 2), ()),
        (lambda env: envs.training.AutoResetWrapper(envs.training.EpisodeWrapper(env, 12, 1)), ()),
        (lambda env: envs.training.wrap(env, 12), (1,)),
        (lambda env: envs.training.EvalWrapper(envs.training.wrap(env, 12, 3)), (1,)),
    ],
)
def test_each_kind_of_wrapper_gives_the_returns_of_a_plain_loop(wrap, batch):
    assert_plays_as(wrap(Settled()), Control(wrap(Settled()), steps=30), 30, batch=batch)


class Slider(envs.PipelineEnv):
    def __init__(self, limits, stretches=False):
        limits = "" if limits is None else f'ctrllimited="true" ctrlrange="{limits[0]} {limits[1]}"'
        body = '<body><joint name="x" type="slide" axis="1 0 0"/><geom size="0.1"/></body>'
        motor = f'<actuator><motor joint="x" {limits}/></actuator>'
        super().__init__(
            mjcf.loads(f"<mujoco><worldbody>{body}</worldbody>{motor}</mujoco>"), "spring"
        )
        self.stretches = stretches

    def reset(self, rng):
        body = self.pipeline_init(jnp.zeros(1), jnp.zeros(1))
        return envs.State(body, jnp.ones(1), 0.0, 0.0)

    def step(self, state, action):
        low, high = self.sys.actuator.ctrl_range.T
        action = low + (action + 1) / 2 * (high - low) if self.stretches else action
        body = self.pipeline_step(state.pipeline_state, action)
        return state.replace(pipeline_state=body, reward=body.qd[0])


@pytest.mark.parametrize(
    ("limits", "stretches", "expected"),
    [
        ((0, 10), False, (0, 10)),
        ((0, 10), True, (-1, 1)),
        ((-0.25, 0.25), False, (-0.25, 0.25)),
        ((-0.25, 0.25), True, (-1, 1)),
        ((-3, 3), False, (-3, 3)),
        (None, False, (-1, 1)),
    ],
)
def test_actions_span_what_the_environment_takes(limits, stretches, expected):
    problem = Control(Slider(limits, stretches), steps=4)
    actions = first_models(NNDT(), problem)(np.full((150, 1), 1e6))
    assert (actions.min(), actions.max()) == expected


class Capped(Slider):
    """Its force is at its greatest long before its control is."""

    def step(self, state, action):
        return super().step(state, jnp.minimum(action, 0.5))


class Still(Slider):
    def step(self, state, action):
        return state.replace(reward=action[0])


@pytest.mark.parametrize(("kind", "limits"), [(Capped, (0, 10)), (Still, (-3, 3))])
def test_the_bodys_range_stands_where_trying_it_settles_nothing(kind, limits):
    actions = Control(kind(limits), steps=4).task.units.labels.actions
    assert (*actions.low, *actions.high) == limits


class Playground(Settled):
    """It has the conventions of MuJoCo Playground."""

    class _config:
        episode_length = 7

    def reset(self, rng):
        state = super().reset(rng)
        return state.replace(obs={"state": state.obs, "privileged_state": jnp.ones(5)})

    def step(self, state, action):
        return state.replace(reward=action[0])


def test_playgrounds_policy_reads_only_its_own_state_for_the_configured_steps():
    problem = Control(envs.Wrapper(Playground()))
    models = first_models(NNDT(population=6), problem)
    starts = [Playground().reset(jax.random.PRNGKey(seed)).obs["state"] for seed in SEEDS]
    expected = [[7 * model(np.asarray(start))[0] for start in starts] for model in models]
    np.testing.assert_allclose(problem.play(models, SEEDS, CPU), expected, atol=1e-4)


class Growing(Settled):
    def step(self, state, action):
        return state.replace(metrics={"new": 1.0})


def randomised():
    def twice(system):
        return system, None

    return envs.training.wrap(Slider(None), randomization_fn=twice)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: envs.training.VmapWrapper(Settled(), 4), "without a batch_size"),
        (randomised, "without a randomization_fn"),
        (Growing, "the same parts as its reset"),
    ],
)
def test_an_unsuitable_environment_is_refused_with_its_fix(make, message):
    with pytest.raises(ValueError, match=message):
        Control(make())
