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
    seconds = _bare_seconds(env, params, max(1, hidden))
    return [*rows, (f"bare rollout, {hidden} hidden nodes", seconds, STEPS)]


def _bare_seconds(env: object, params: object, hidden: int) -> float:
    """One fixed network under vmap and scan: no search, no packing, no resets, no early ends."""
    rng = np.random.default_rng(0)
    inner, outer = (jnp.array(rng.normal(size=shape)) for shape in ((hidden, 4), (2, hidden)))

    def episode(key: jax.Array) -> jax.Array:
        def one_step(_: jax.Array, carry: tuple) -> tuple:
            seen, state, total = carry
            action = jnp.argmax(outer @ jnp.tanh(inner @ seen))
            seen, state, reward, *_ = env.step_env(key, state, action, params)
            return seen, state, total + reward

        return jax.lax.fori_loop(0, STEPS, one_step, (*env.reset(key, params), 0.0))[2]

    rollouts, times = jax.jit(jax.vmap(episode)), []
    keys = jax.random.split(jax.random.key(0), POPULATION * EPISODES)
    for _ in range(4):
        started = time.perf_counter()
        rollouts(keys).block_until_ready()
        times.append(time.perf_counter() - started)
    return float(np.median(times[1:]))
