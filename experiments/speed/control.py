"""CartPole at population 10,000, beside neat-python and beside a bare rollout."""

import importlib.util
import time

import jax
import jax.numpy as jnp
import numpy as np

from experiments.reporting import print_table
from experiments.speed.timing import in_fresh_process, time_peer
from jaxevo import NNDT, evolve, problems

POPULATION, EPISODES, STEPS = 10_000, 2, 500


def run() -> None:
    if importlib.util.find_spec("gymnax") is None:
        return print("\nCartPole is left out, as gymnax is not installed.")
    rows = in_fresh_process(_our_rows)
    if peer := time_peer("neat_python", "cartpole_seconds_a_generation", POPULATION, 3):
        rows.append(("neat-python with Gymnasium, first 3", *peer))
    print_table(
        f"CartPole, population {POPULATION:,}, {EPISODES} episodes each",
        ["run", "ms a generation", "mean steps in an episode", "M live steps/s"],
        (
            [name, f"{1e3 * s:,.0f}", f"{n:.0f}", f"{POPULATION * EPISODES * n / s / 1e6:.2f}"]
            for name, s, n in rows
        ),
    )


def _our_rows() -> list[tuple[str, float, float]]:
    import gymnax

    env, params = gymnax.make("CartPole-v1")
    problem, rows = problems.Control(env, params), []
    for _ in range(2):  # the first compiles
        result = evolve(NNDT(population=POPULATION), problem, generations=14)
    ends = [0, *(report.seconds for report in result.history)]
    for name, first, last in (("first 3", 0, 3), ("generations 10 to 14", 9, 14)):
        steps = np.mean([report.mean_fitness for report in result.history[first:last]])
        rows.append((f"`NNDT()`, {name}", (ends[last] - ends[first]) / (last - first), steps))
    hidden = max(model.n_hidden for model in result.population.take(np.arange(0, POPULATION, 50)))
    for name, step in (("step", env.step), ("step_env", env.step_env)):
        seconds = _bare_seconds(env, params, step, hidden)
        rows.append((f"bare rollout by `{name}`, {hidden} hidden nodes", seconds, STEPS))
    return rows


def _bare_seconds(env: object, params: object, step: object, hidden: int) -> float:
    """A vmapped scan of one hidden layer, with no search, and no episode cut short."""

    def episode(weights: tuple, key: jax.Array) -> jax.Array:
        def one_step(carry: tuple, key: jax.Array) -> tuple:
            seen, state, total = carry
            action = jnp.argmax(weights[1] @ jnp.tanh(weights[0] @ seen))
            seen, state, reward, *_ = step(key, state, action, params)
            return (seen, state, total + reward), ()

        start = *env.reset(key, params), 0.0
        return jax.lax.scan(one_step, start, jax.random.split(key, STEPS))[0][2]

    rng = np.random.default_rng(0)
    weights = [jnp.array(rng.normal(size=(POPULATION, *s))) for s in ((hidden, 4), (2, hidden))]
    rollouts = jax.jit(jax.vmap(jax.vmap(episode, (0, None)), (None, 0)))
    keys, times = jax.random.split(jax.random.key(0), EPISODES), []
    for _ in range(4):
        started = time.perf_counter()
        rollouts(weights, keys).block_until_ready()
        times.append(time.perf_counter() - started)
    return float(np.median(times[1:]))
