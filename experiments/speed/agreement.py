"""Scores from the default device, on the GPU's schedule, against those from the CPU's."""

import math

import numpy as np

from experiments.reporting import print_table
from experiments.speed.formulas import pagie
from jaxevo import GP, NNDT, evolve, problems
from jaxevo.device.backend import Backend

# Episodes are chaotic in the last bit of float32, so only short ones can be compared.
CASES = [
    # name, algorithm, problem, tolerance, the share of scores that must be within it
    ("networks, 4-bit parity", NNDT(population=20_000), problems.Parity(4), 1e-3, 0.999),
    ("networks, double pole", NNDT(population=20_000), problems.DoublePole(steps=50), 0, 0.97),
    ("trees, 11-multiplexer", GP(population=2_000), problems.Multiplexer(11), 0, 1),
    ("trees, Pagie-1", GP(population=2_000), problems.Regression(*pagie(1024)), 1e-3, 0.98),
]


def check() -> bool:
    wide, rows = Backend(Backend.default().device, gpu_schedule=True), []
    for name, algorithm, problem, tolerance, needed in CASES:
        models = evolve(algorithm, problem, generations=8, target=math.inf).population
        here, there = (problem.evaluate(models, on).fitness for on in (Backend.cpu(), wide))
        share = np.isclose(here, there, rtol=0, atol=tolerance).mean()
        rows.append([name, tolerance, f"{share:.2%}", f"{needed:.1%}", share >= needed])
    title = f"Agreement of the GPU's schedule, run on {wide.name}, with the CPU's"
    print_table(title, ["work", "tolerance", "scores within it", "needed", "agrees"], rows)
    return all(row[-1] for row in rows)
