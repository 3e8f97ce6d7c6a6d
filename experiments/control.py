"""Controllers, with default settings: python -m experiments.control

Needs the `simulators` extra. Champions are evolved in gymnax and exported, and their exported code
is then scored in Gymnasium's own environment.
"""

import argparse
from collections.abc import Iterator

import gymnasium
import gymnax
import jax
import jax.numpy as jnp
import numpy as np

from experiments.reporting import held_out_seeds, mean_with_interval, print_table
from jaxevo import GP, NNDT, evolve, problems
from jaxevo.core.model import Model
from tests.helpers import exported

GOALS = {
    "CartPole-v1": 500,
    "Acrobot-v1": -100,
    "MountainCarContinuous-v0": 90,
    "Pendulum-v1": -200,
}


def return_in_gymnasium(model: Model, name: str, episodes: int = 100) -> float:
    policy, action, env = exported(model), exported(model, "action"), gymnasium.make(name)
    total = 0.0
    for seed in held_out_seeds(episodes):
        (seen, _), over = env.reset(seed=seed), False
        while not over:
            seen, reward, *endings, _ = env.step(action(policy(*seen.tolist())))
            total, over = total + reward, any(endings)
    return total / episodes


def recall(delay: int) -> problems.Custom:
    """The share of cues that are repeated after `delay` random signals just like them.

    A second input marks the cue. A unit that merely holds on to its sign cannot do this, as the
    cue comes at a random time, between distractors.
    """

    def fitness(model: Model, key: jax.Array) -> jax.Array:
        signal_key, time_key = jax.random.split(key)
        signals = jax.random.rademacher(signal_key, (5 + delay, 32), float)
        marks = jnp.arange(5 + delay)[:, None] == jax.random.randint(time_key, (32,), 0, 5)
        _, y = jax.lax.scan(model.step, model.initial_state((32,)), jnp.stack([signals, marks], -1))
        return jnp.mean(0.5 + 0.5 * jnp.clip(y[-1, :, 0] * (signals * marks).sum(0), -1, 1))

    return problems.Custom(fitness, inputs=2, outputs=1)


def memory_rows(runs: int) -> Iterator[list]:
    algorithm = NNDT(population=100, recurrent=True)
    for name, problem, target, count in (
        ("double pole without velocities", problems.DoublePole(velocities=False), None, runs),
        ("recalling a cue after 10 distractors", recall(10), 0.99, runs // 5),
    ):
        results = [evolve(algorithm, problem, seed=s, target=target) for s in held_out_seeds(count)]
        yield [
            name,
            f"{sum(result.solved for result in results)} of {count}",
            mean_with_interval([result.evaluations for result in results]),
            f"{np.mean([result.best.n_hidden for result in results]):.2f}",
            f"{np.median([result.seconds for result in results]):.2f}",
        ]


def gymnasium_rows(runs: int) -> Iterator[list]:
    for name, goal in GOALS.items():
        for algorithm in (NNDT(), GP()):
            results, returns = [], []
            for seed in held_out_seeds(runs):
                problem = problems.Control(gymnax.make(name))  # anew, so that each run compiles
                results.append(evolve(algorithm, problem, seed=seed, seconds=10))
                returns.append(return_in_gymnasium(results[-1].best, name))
            yield [
                f"{name} ({goal})",
                f"`{type(algorithm).__name__}()`",
                ", ".join(f"{result.fitness:.1f}" for result in results),
                ", ".join(f"{mean:.1f}" for mean in returns),
                max(result.best.size for result in results),
                f"{max(result.seconds for result in results):.1f}",
            ]


def walker_rows(generations: int) -> Iterator[list]:
    import brax.envs

    for name in ("hopper", "ant"):
        env = brax.envs.get_environment(name, backend="spring")
        problem = problems.Control(env, episodes=1, steps=200, trials=16)
        result = evolve(NNDT(), problem, seed=held_out_seeds(1)[0], generations=generations)
        bests = np.reshape([report.best_fitness for report in result.history], (6, -1)).mean(1)
        shape = f"{name} ({env.observation_size} → {env.action_size})"
        yield [
            shape,
            *(f"{best:.0f}" for best in bests),
            f"{result.fitness:.0f}",
            f"{result.seconds:.0f}",
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["memory", "gymnasium", "walker"])
    only = parser.parse_args().only
    if only in (None, "memory"):
        header = ["task", "solved", "evaluations", "hidden nodes", "s a run"]
        print_table("`NNDT(population=100, recurrent=True)`", header, memory_rows(100))
    if only in (None, "gymnasium"):
        header = ["task (goal)", "algorithm", "reported", "export in Gymnasium", "largest", "s"]
        print_table("Mean return of 100 fresh episodes, for 3 seeds", header, gymnasium_rows(3))
    if only in (None, "walker"):
        header = [
            "walker",
            *(f"{n - 14} to {n}" for n in range(15, 91, 15)),
            "champion, fresh",
            "s",
        ]
        print_table(
            "Brax, 200 steps: the mean of generations' best returns", header, walker_rows(90)
        )


if __name__ == "__main__":
    main()
