"""Runs that other processes repeat: python -m tests.scenarios NAME... prints a digest of each."""

import argparse
import hashlib
import math
import os
import sys

import jax
import jax.numpy as jnp
import numpy as np

import jaxevo
from jaxevo import GP, NEAT, NNDT, LearningGP, SumOfBlocks, problems
from jaxevo.driver.checkpoints import checkpoint

X = np.random.default_rng(0).uniform(1, 3, (100, 3))
Y = np.sin(X[:, 0] * X[:, 1] ** 2) + X[:, 2]
TABLE = problems.Regression(X, Y)


def noisy_fit(model, key):
    x = jax.random.normal(key, (8, 2))
    return -jnp.mean((model(x)[:, 0] - x[:, 0] * x[:, 1]) ** 2)


SCENARIOS = {
    "networks": lambda: (NNDT(population=9000), problems.Parity(3)),
    "memory": lambda: (
        NNDT(population=1500, recurrent=True),
        problems.DoublePole(velocities=False, steps=1000),
    ),
    "neat": lambda: (NEAT(population=500, node_rate=0.3), problems.Parity(3)),
    "learning": lambda: (NNDT.for_tables(learning_steps=5), TABLE),
    "custom": lambda: (GP(population=700), problems.Custom(noisy_fit, inputs=2, outputs=1)),
    "tape": lambda: (GP(population=3000), TABLE),
    "mgg": lambda: (GP(population=200, selection="mgg", batch=30), problems.Parity(4)),
    "subtrees": lambda: (LearningGP(population=2000), problems.Parity(5)),
    "sums": lambda: (SumOfBlocks(), TABLE),
}


def run(name, generations=5, **arguments):
    return jaxevo.evolve(*SCENARIOS[name](), generations=generations, target=math.inf, **arguments)


def outcome(result):
    """All that a run should repeat."""
    figures = [vars(report) | {"seconds": None} for report in result.history]
    return result.best.to_python(), result.fitness, figures, result.population[-1].to_python()


def digest(result):
    return hashlib.sha256(repr(outcome(result)).encode()).hexdigest()


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="+")
    parser.add_argument("--devices", type=int, default=1)
    parser.add_argument("--process", type=int, help="0 or 1, of two")
    parser.add_argument("--port", type=int)
    parser.add_argument("--generations", type=int, default=5)
    parser.add_argument("--checkpoint")
    parser.add_argument("--die-at", type=int)
    options = parser.parse_args()
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", options.devices)
    if options.process is not None:
        address = f"127.0.0.1:{options.port}"
        jax.distributed.initialize(
            address,
            2,
            options.process,
            coordinator_bind_address=address,
            heartbeat_timeout_seconds=10,
        )
    jaxevo.Checkpoint.__init__.__kwdefaults__["seconds"] = 0
    checkpoint._MOST_TIME = math.inf  # so that a kill is likely to land within a save

    def report(report):
        print(report.generation, file=sys.stderr, flush=True)
        if report.generation == options.die_at:
            os._exit(9)

    for name in options.names:
        result = run(name, options.generations, checkpoint=options.checkpoint, callback=report)
        print(result.device, digest(result), sep=";", flush=True)


if __name__ == "__main__":
    main()
