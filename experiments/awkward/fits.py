"""Default fits beside a cross-validated linear model: python -m experiments.awkward

A score is R² on fresh rows, or for classes the area under the ROC curve (AUC).
"""

import argparse
import multiprocessing
import os
import time
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.preprocessing import StandardScaler

import jaxevo
from experiments.awkward.tables import AwkwardTable, awkward_table
from experiments.reporting import FIRST_HELD_OUT_SEED, print_table

FAMILIES = {"formulas": "Symbolic", "networks": "Network"}


class Outcome(NamedTuple):
    seed: int
    shape: tuple[int, ...]
    traits: tuple[str, ...]
    linear: float
    scores: dict[str, float]  # by family; minus infinity where a fit failed or is undefined
    seconds: dict[str, float]

    def lead(self, family: str) -> float:
        return self.scores[family] - self.linear


def score(model: object, table: AwkwardTable, x: np.ndarray) -> float:
    if table.classify:
        return roc_auc_score(table.fresh_y, model.predict_proba(x)[:, 1])
    return r2_score(table.fresh_y, model.predict(x))


def linear_score(table: AwkwardTable) -> float:
    scaler = StandardScaler().fit(table.x)
    model = RidgeCV(alphas=np.logspace(-3, 5, 17))
    if table.classify:
        model = LogisticRegressionCV(scoring="neg_log_loss")
    weights = None if table.weights is None else table.weights / table.weights.mean()
    with warnings.catch_warnings(action="ignore"):
        model.fit(scaler.transform(table.x), table.y, sample_weight=weights)
    return score(model, table, scaler.transform(table.fresh_x))


def attempt(seed: int, seconds: float) -> Outcome:
    warnings.filterwarnings("ignore", "the limit of")  # the table of results has the times
    table, scores, durations = awkward_table(seed), {}, {}
    for family, prefix in FAMILIES.items():
        kind = getattr(jaxevo, prefix + ("Classifier" if table.classify else "Regressor"))
        model, started = kind(seconds=seconds, random_state=seed), time.perf_counter()
        try:
            model.fit(table.x, table.y, sample_weight=table.weights)
            durations[family] = time.perf_counter() - started
            scores[family] = score(model, table, table.fresh_x)
        except ValueError as error:
            print(f"Seed {seed}, {family}: {error}", flush=True)
            durations[family], scores[family] = time.perf_counter() - started, -np.inf
    return Outcome(seed, table.x.shape, table.traits, linear_score(table), scores, durations)


def summary(outcomes: list[Outcome]) -> Iterator[list]:
    for family in FAMILIES:
        leads = np.array([outcome.lead(family) for outcome in outcomes])
        seconds = [outcome.seconds[family] for outcome in outcomes]
        yield [
            family,
            f"{(leads >= -0.1).sum()} ({(leads >= -0.1).mean():.1%})",
            (leads < -0.5).sum(),
            f"{leads.min():.2f}",
            (leads > 0.1).sum(),
            f"{np.median(seconds):.1f}",
            f"{max(seconds):.1f}",
        ]


def misses(outcomes: list[Outcome]) -> Iterator[list]:
    for outcome in outcomes:
        if min(map(outcome.lead, FAMILIES)) < -0.1:
            scores = (f"{each:.2f}" for each in (outcome.linear, *outcome.scores.values()))
            size = " × ".join(f"{length:,}" for length in outcome.shape)
            yield [outcome.seed, size, ", ".join(outcome.traits), *scores]


def main() -> None:
    parser = argparse.ArgumentParser("python -m experiments.awkward", description=__doc__)
    parser.add_argument("--tables", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=3 * FIRST_HELD_OUT_SEED)
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--processes", type=int, default=2, help="each has one thread")
    options = parser.parse_args()

    os.environ |= {"JAXEVO_THREADS": "1", "OMP_NUM_THREADS": "1"}
    seeds = range(options.first_seed, options.first_seed + options.tables)
    with multiprocessing.get_context("spawn").Pool(options.processes) as pool:
        outcomes = pool.starmap(attempt, [(seed, options.seconds) for seed in seeds], 1)
    print_table(
        f"{len(outcomes)} tables, beside the linear model's score",
        ["", "within 0.1", "over 0.5 behind", "worst", "over 0.1 ahead", "median s", "most s"],
        summary(outcomes),
    )
    header = ["seed", "size", "traits", "linear", *FAMILIES]
    print_table("Tables with a fit that is over 0.1 behind", header, misses(outcomes))
