"""Times whole runs in this checkout and in another, side by side.

    python -m experiments.speed.against OTHER_CHECKOUT

Each checkout has a worker process. They take turns on the same seeds, so that both meet the same
state of the machine.
"""

import argparse
import dataclasses
import json
import math
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

ROUNDS = 5  # at least
SECONDS = 3  # for each cell, at least
Cell = tuple[str, str, int]  # a case, a method and a population


def serve() -> None:
    """In a checkout's root: answers each cell on standard input with the seconds that it took."""
    sys.path[0] = str(Path.cwd())
    import jaxevo
    from experiments.speed.cases import CASES

    problems = {}
    for line in sys.stdin:
        name, method, population = json.loads(line)
        case = CASES[name]
        kind = getattr(jaxevo, method)
        settings = case.settings.get(kind, {})
        if kind is jaxevo.NNDT:  # or two versions might restart at different times
            settings = settings | {"restart_after": None}
        algorithm = kind(population=population, **settings)
        if name not in problems:
            problems[name] = case.problem()
        began = time.perf_counter()
        limits = {"generations": case.generations[population], "target": math.inf}
        jaxevo.evolve(algorithm, problems[name], seed=1_000_000, **limits)
        print(time.perf_counter() - began, flush=True)


@dataclasses.dataclass
class Worker:
    process: subprocess.Popen

    @classmethod
    def within(cls, checkout: Path) -> "Worker":
        command = [sys.executable, Path(__file__).resolve(), "--serve", "."]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return cls(subprocess.Popen(command, cwd=checkout, text=True, **pipes))

    def time(self, cell: Cell) -> float:
        print(json.dumps(cell), file=self.process.stdin, flush=True)
        return float(self.process.stdout.readline())


def cells(only: list[str], populations: list[int]) -> Iterator[Cell]:
    from experiments.speed.cases import CASES

    for name, case in CASES.items():
        for kind in case.algorithms:
            for population in populations:
                is_wanted = all(word in f"{name} {kind.__name__}" for word in only)
                if is_wanted and population in case.generations:
                    yield name, kind.__name__, population


def compare(here: Worker, other: Worker, cell: Cell) -> list:
    here.time(cell)  # each compiles first
    other.time(cell)
    pairs: list[tuple[float, float]] = []
    while len(pairs) < ROUNDS or sum(map(sum, pairs)) < SECONDS:
        if len(pairs) % 2:
            pairs.append((other.time(cell), here.time(cell))[::-1])
        else:
            pairs.append((here.time(cell), other.time(cell)))
    ours, theirs = (statistics.median(times) for times in zip(*pairs, strict=True))
    ratio = statistics.median(mine / its for mine, its in pairs)
    return [*cell, f"{1000 * theirs:.0f}", f"{1000 * ours:.0f}", f"{ratio:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other", type=Path)
    parser.add_argument("--only", nargs="+", default=[], help="words of a case or a method")
    parser.add_argument("--populations", nargs="+", type=int, default=[100, 10_000])
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        return serve()
    from experiments.reporting import print_table

    here = Worker.within(Path(__file__).parents[2])
    other = Worker.within(options.other)
    with here.process, other.process:
        print_table(
            "Milliseconds for a run, once compiled",
            ["case", "method", "population", "other", "here", "median ratio"],
            (compare(here, other, cell) for cell in cells(options.only, options.populations)),
        )


if __name__ == "__main__":
    main()
