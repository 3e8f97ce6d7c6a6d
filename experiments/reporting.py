"""Printing results as Markdown."""

from collections.abc import Iterable, Sequence

import numpy as np

FIRST_HELD_OUT_SEED = 1_000_000  # settings are tuned on seeds below this


def held_out_seeds(runs: int) -> range:
    return range(FIRST_HELD_OUT_SEED, FIRST_HELD_OUT_SEED + runs)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints each row as soon as it has been measured."""
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def mean_with_interval(values: Sequence[float]) -> str:
    """The mean and its 95% confidence interval."""
    return f"{np.mean(values):,.0f} ± {1.96 * np.std(values, ddof=1) / len(values) ** 0.5:,.0f}"


def geometric_mean(values: Sequence) -> np.ndarray:
    """Along the first axis."""
    return np.exp(np.log(values).mean(0))
