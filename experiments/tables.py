"""Accuracy on public tables, beside other methods: python -m experiments.tables FOLDER

The folder holds the CSV files that experiments/datasets.py names.
"""

import argparse
import itertools
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from sklearn import datasets as bundled
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from experiments import datasets
from experiments.reporting import geometric_mean, held_out_seeds, print_table
from experiments.speed.timing import time_peer
from jaxevo import NetworkClassifier, NetworkRegressor, SymbolicClassifier, SymbolicRegressor

MLP_HIDDEN = 100  # scikit-learn's default
SHORT_TABLES = 40, 60, 80, 100  # rows


def scaled(model: object) -> object:
    return make_pipeline(StandardScaler(), model)


def mse(predictions: np.ndarray, y: np.ndarray) -> float:
    return float(np.mean((predictions - y) ** 2))


def formula_rows(folder: Path, seeds: range) -> Iterator[list]:
    ratios = []
    for name in datasets.REGRESSION:
        errors, sizes = [], []
        for x, fresh, y, truth in datasets.splits(*datasets.read(folder, name), seeds):
            ours = SymbolicRegressor(seconds=10, random_state=seeds[0]).fit(x, y)
            operon = time_peer("operon", "predictions", x, y, fresh, 40)
            others = (LinearRegression(), HistGradientBoostingRegressor(random_state=0))
            predictions = [ours.predict(fresh), np.nan if operon is None else operon]
            predictions += [other.fit(x, y).predict(fresh) for other in others]
            errors.append([mse(each, truth) for each in predictions])
            sizes.append(ours.best_.size)
        own = [ours / operon for ours, operon, *_ in errors]
        ratios += own
        means = (f"{mean:.3g}" for mean in geometric_mean(errors))
        yield [name, *means, f"{geometric_mean(own):.2f}", f"{max(own):.2f}", max(sizes)]
    yield ["all", "", "", "", "", f"{geometric_mean(ratios):.2f}", f"{max(ratios):.2f}", ""]


def network_rows(folder: Path, seeds: range) -> Iterator[list]:
    mlp = scaled(MLPRegressor(max_iter=2000, random_state=0))
    mlp = TransformedTargetRegressor(mlp, transformer=StandardScaler())
    for name in datasets.REGRESSION:
        errors, links, seconds = [], [], []
        for x, fresh, y, truth in datasets.splits(*datasets.read(folder, name), seeds):
            ours = NetworkRegressor(seconds=20, generations=100, random_state=seeds[0])
            errors.append([mse(model.fit(x, y).predict(fresh), truth) for model in (ours, mlp)])
            links.append(ours.best_.n_links)
            seconds.append(ours.history_[-1].seconds)
        own, other = geometric_mean(errors)
        mlp_links = MLP_HIDDEN * (x.shape[1] + 1)
        yield [
            name,
            f"{own:.3g}",
            f"{other:.3g}",
            f"{own / other:.2f}",
            max(links),
            mlp_links,
            f"{max(seconds):.0f}",
        ]


def short_table_rows(folder: Path, seeds: range) -> Iterator[list]:
    """Each seed draws a table of each length, and the other rows are the test."""
    ridge, everything = scaled(RidgeCV(alphas=np.logspace(-3, 5, 17))), []
    for name in datasets.REGRESSION:
        (x, y), scores = datasets.read(folder, name), []
        for seed, rows in itertools.product(seeds, SHORT_TABLES):
            own, fresh = np.split(np.random.default_rng([seed, rows]).permutation(len(x)), [rows])
            models = SymbolicRegressor(random_state=seed), NetworkRegressor(random_state=seed)
            fitted = (model.fit(x[own], y[own]) for model in (*models, ridge))
            scores.append([model.score(x[fresh], y[fresh]) for model in fitted])
        everything += scores
        yield [name, *_beside_ridge(np.array(scores))]
    yield ["all", *_beside_ridge(np.array(everything))]


def _beside_ridge(scores: np.ndarray) -> list[str]:
    worst = (scores[:, :2] - scores[:, 2:]).min(0)
    return [*(f"{mean:.3f}" for mean in scores.mean(0)), *(f"{lead:+.2f}" for lead in worst)]


def classification_rows(folder: Path, seeds: range) -> Iterator[list]:
    tables = {name: datasets.read(folder, name) for name in datasets.CLASSIFICATION}
    tables["wine"] = bundled.load_wine(return_X_y=True)
    tables["breast cancer"] = bundled.load_breast_cancer(return_X_y=True)
    tables["digits"] = bundled.load_digits(return_X_y=True)
    for name, table in tables.items():
        accuracies, sizes = [], []
        for x, fresh, y, truth in datasets.splits(*table, seeds):
            models = (
                SymbolicClassifier(seconds=3, random_state=seeds[0]),
                NetworkClassifier(seconds=5, random_state=seeds[0]),
                scaled(LogisticRegression()),
                HistGradientBoostingClassifier(random_state=0),
                scaled(MLPClassifier(max_iter=2000, random_state=0)),
            )
            accuracies.append([model.fit(x, y).score(fresh, truth) for model in models])
            sizes.append([models[0].best_.size, models[1].best_.n_links])
        yield [name, *(f"{mean:.1%}" for mean in np.mean(accuracies, 0)), *np.max(sizes, 0)]


PARTS: dict[str, tuple[str, str, Callable]] = {
    "formulas": (
        "Test MSE, as a geometric mean",
        "`SymbolicRegressor`, 10 s|Operon, 40 s|linear|gradient boosting|over Operon's"
        "|worst split|most nodes",
        formula_rows,
    ),
    "networks": (
        "Test MSE, as a geometric mean",
        "`NetworkRegressor`|MLP|over the MLP's|most links|the MLP's links|most s",
        network_rows,
    ),
    "short": (
        "Test R² from 40 to 100 rows, as a mean",
        "`SymbolicRegressor`|`NetworkRegressor`|ridge|a formula's worst lead|a network's",
        short_table_rows,
    ),
    "classes": (
        "Mean test accuracy",
        "`SymbolicClassifier`, 3 s|`NetworkClassifier`, 5 s|logistic|gradient boosting|MLP"
        "|most nodes|most links",
        classification_rows,
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--only", choices=PARTS)
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    for name, (title, header, rows) in PARTS.items():
        if options.only in (None, name):
            measured = rows(options.folder, held_out_seeds(options.splits))
            print_table(
                f"{title} of {options.splits} splits", ["table", *header.split("|")], measured
            )


if __name__ == "__main__":
    main()
