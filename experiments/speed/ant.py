"""Brax's ant on spring physics: the return of a short run, and its rate beside a bare rollout."""

import time

import jax
import jax.numpy as jnp
import numpy as np

from experiments.reporting import FIRST_HELD_OUT_SEED, print_table
from experiments.speed.timing import in_fresh_process
from jaxevo import NNDT, evolve, problems

POPULATION, STEPS, GENERATIONS = 8192, 1000, 30


def run() -> None:
    print_table(
        f"The ant, `NNDT(population={POPULATION})`, {STEPS:,} steps an episode",
        ["G steps, at most", "return", "s", "M steps/s", "bare rollout, M steps/s", "share"],
        [in_fresh_process(_row)],
    )


def _row() -> list:
    import brax.envs

    env = brax.envs.get_environment("ant", backend="spring")
    problem = problems.Control(env, episodes=1, steps=STEPS, trials=16)
    algorithm = NNDT(population=POPULATION)
    result = evolve(algorithm, problem, seed=FIRST_HELD_OUT_SEED, generations=GENERATIONS)
    # Late in a run few ants fall, so a generation is close to its most steps.
    rate = POPULATION * STEPS / np.median(np.diff([each.seconds for each in result.history[-9:]]))
    bare = POPULATION * STEPS / _bare_seconds(env)
    return [
        f"{result.evaluations * STEPS / 1e9:.2f}",
        f"{result.fitness:,.0f}",
        f"{result.seconds:.0f}",
        f"{rate / 1e6:.1f}",
        f"{bare / 1e6:.1f}",
        f"{rate / bare:.0%}",
    ]


def _bare_seconds(env: object) -> float:
    """One fixed linear policy under vmap: no search, no packing and no early ends."""
    shape = env.action_size, env.observation_size
    weights = jnp.array(np.random.default_rng(0).normal(0, 0.01, shape))

    def step(_: jax.Array, state: object) -> object:
        return env.step(state, jnp.tanh(weights @ state.obs))

    def episode(key: jax.Array) -> jax.Array:
        return jax.lax.fori_loop(0, STEPS, step, env.reset(key)).reward

    keys = jax.random.split(jax.random.key(0), POPULATION)
    rollouts = jax.jit(jax.vmap(episode)).lower(keys).compile()
    rollouts(keys).block_until_ready()
    started = time.perf_counter()
    rollouts(keys).block_until_ready()
    return time.perf_counter() - started
