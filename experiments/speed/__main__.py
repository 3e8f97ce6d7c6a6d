"""Times jaxevo on the device at hand, beside the peers that are installed."""

import argparse
import sys

import jax

from experiments.speed import (
    agreement,
    ant,
    boolean_trees,
    control,
    device,
    formulas,
    interfaces,
    matrix,
    networks,
    scale,
    solutions,
)
from experiments.speed.timing import in_fresh_process
from jaxevo.host import threads

SUITES = {
    "networks": networks.run,
    "boolean-trees": boolean_trees.run,
    "formulas": formulas.run,
    "control": control.run,
    "scale": scale.run,
    "matrix": matrix.run,
    "interfaces": interfaces.run,
}
ON_REQUEST = {
    "device": device.run,
    "solutions": solutions.run,
    "ant": ant.run,
    "long": scale.run_long,
    "growth": scale.run_growth,
}

parser = argparse.ArgumentParser("python -m experiments.speed", description=__doc__)
parser.add_argument("--only", nargs="+", choices=SUITES | ON_REQUEST, default=SUITES)
chosen = parser.parse_args().only

# This process never starts a device, so that each one that it spawns has the whole GPU.
print(f"jax {jax.__version__}, {threads.thread_count()} host threads", flush=True)
agreed = in_fresh_process(agreement.check)
for name in chosen:
    (SUITES | ON_REQUEST)[name]()
sys.exit(0 if agreed else "The devices' scores disagree.")
