"""Tables for the experiments, from a folder of numeric CSV files with the target last."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

REGRESSION = "airfoil", "concrete", "yacht", "wine_red", "auto_mpg"
CLASSIFICATION = "banknote", "iris"


def read(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Without repeated rows, which would otherwise fall on both sides of a split."""
    values = pd.read_csv(folder / f"{name}.csv").drop_duplicates().to_numpy(np.float64)
    return np.ascontiguousarray(values[:, :-1]), values[:, -1].copy()


def splits(x: np.ndarray, y: np.ndarray, seeds: range) -> Iterator[list[np.ndarray]]:
    """Training inputs, test inputs, training targets and test targets; a quarter is for testing."""
    return (train_test_split(x, y, test_size=0.25, random_state=seed) for seed in seeds)
