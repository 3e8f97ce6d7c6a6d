"""Many runs of one method, on seeds that were held out."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.reporting import held_out_seeds, mean_with_interval
from jaxevo import Report, evolve, problems
from jaxevo.core.model import Model
from jaxevo.parts import Algorithm


@dataclasses.dataclass
class Runs:
    needed: np.ndarray  # evaluations to solve, infinite where the run failed
    histories: list[tuple[Report, ...]]
    champions: list[Model]

    @classmethod
    def of(cls, algorithm: Algorithm, problem: problems.Problem, count: int, budget: int) -> "Runs":
        needed, histories, champions = [], [], []
        for seed in held_out_seeds(count):
            result = evolve(algorithm, problem, seed=seed, evaluations=budget)
            needed.append(result.evaluations if result.solved else np.inf)
            histories.append(result.history)
            champions.append(result.best)
        return cls(np.array(needed), histories, champions)

    @property
    def solved(self) -> str:
        return f"{np.isfinite(self.needed).sum()} of {len(self.needed)}"

    @property
    def evaluations(self) -> str:
        """The mean and its interval, with each failed run counted in full."""
        return mean_with_interval([history[-1].evaluations for history in self.histories])

    @property
    def seconds(self) -> str:
        return f"{np.median([history[-1].seconds for history in self.histories]):.3f}"

    def solved_by(self, evaluations: float) -> float:
        return float(np.mean(self.needed <= evaluations))

    def quantile(self, share: float) -> str:
        needed = np.quantile(self.needed, share, method="inverted_cdf")
        return f"{needed:,.0f}" if np.isfinite(needed) else "not reached"

    def mean_at(self, evaluations: int, figure: Callable[[Report], float]) -> float:
        """Over the runs that were still going; NaN if fewer than five were."""
        found = [figure(r) for h in self.histories for r in h if r.evaluations == evaluations]
        return float(np.mean(found)) if len(found) >= 5 else np.nan


def draw_success(axes: Axes, methods: dict[str, Runs], steps: np.ndarray, title: str) -> None:
    for name, runs in methods.items():
        axes.plot(steps, [runs.solved_by(step) for step in steps], label=name.strip("`"))
    axes.set(xlabel="evaluations", ylabel="share of runs solved", title=title)
    axes.legend(fontsize="x-small", frameon=False, labelspacing=0.3)


def save(figure: Figure, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)
    print(f"\nThe figures are in {path}.")
