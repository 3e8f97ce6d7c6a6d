"""One seed gives one table, with 10,000 fresh rows from the same source."""

import dataclasses

import numpy as np
from scipy.special import expit

FRESH_ROWS = 10_000
MOST_CELLS = 3_000_000  # so that a fit of two seconds can at least read its table
FEWEST_OF_A_CLASS = 10


@dataclasses.dataclass(frozen=True)
class AwkwardTable:
    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    fresh_x: np.ndarray  # without mistakes
    fresh_y: np.ndarray
    classify: bool
    traits: tuple[str, ...]  # what is awkward about it


def awkward_table(seed: int) -> AwkwardTable:
    rng = np.random.default_rng([seed, 15])
    classify = rng.random() < 0.3
    rows = _log_uniform(rng, 2 * FEWEST_OF_A_CLASS if classify else 8, 300_000)
    columns = _log_uniform(rng, 1, min(200, MOST_CELLS // rows))
    spare = max(FRESH_ROWS, rows * classify)  # so that a rare class has fresh rows too
    x, traits = _inputs(rng, rows + spare, columns)
    shape = rng.choice(["linear", "nonlinear", "no signal"], p=[0.45, 0.45, 0.1])
    signal = _signal(rng, x, shape)
    if classify:
        y, fresh, trait = _classes(rng, signal, rows)
    else:
        y, trait = _numbers(rng, signal, x)
        fresh = np.arange(rows, len(x))
    traits += [str(shape), trait]

    x = x * 10.0 ** (rng.integers(-3, 5, columns) * (rng.random(columns) < 0.3))
    own_x, own_y, weights = x[:rows], y[:rows], None
    if not classify and rng.random() < 0.25:
        traits.append("outliers in the target")
        _mistype(rng, own_y[:, None])
    if rng.random() < 0.2:
        traits.append("outliers in inputs")
        _mistype(rng, own_x)
    if rng.random() < 0.2:
        traits.append("weights")
        whole = rng.random() < 0.5
        weights = rng.integers(1, 1000, rows) if whole else rng.lognormal(0, 0.7, rows)
    return AwkwardTable(own_x, own_y, weights, x[fresh], y[rows:], classify, tuple(traits))


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> int:
    return round(np.exp(rng.uniform(np.log(low), np.log(high))))


def _inputs(rng: np.random.Generator, rows: int, columns: int) -> tuple[np.ndarray, list[str]]:
    x, traits = rng.normal(size=(rows, columns)), []

    def some(trait: str, share: float) -> np.ndarray:
        """In three tables of ten, about this share of the columns."""
        chosen = np.flatnonzero(rng.random(columns) < share * (rng.random() < 0.3))
        traits.extend([trait] if len(chosen) else [])
        return chosen

    closeness = rng.choice([0.8, 0.95, 0.999])
    for column in some("collinear inputs", 0.7):
        other = x[:, rng.integers(min(3, columns))]
        x[:, column] = closeness * other + np.sqrt(1 - closeness**2) * x[:, column]
    for column in np.flatnonzero(rng.random(columns) < 0.2):
        x[:, column] = rng.uniform(1, 5, rows)
    for column in some("skewed inputs", 0.6):
        x[:, column] = np.exp(rng.uniform(0.5, 1.5) * _standard(x[:, column]))
    for column in some("rare binary inputs", 0.25):
        x[:, column] = rng.random(rows) < 10 ** rng.uniform(-3, -1)
    for column in some("constant inputs", 0.15):
        x[:, column] = rng.integers(3)
    return x, traits


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1)


def _signal(rng: np.random.Generator, x: np.ndarray, shape: str) -> np.ndarray:
    """Of variance 1, or else 0."""
    rows, columns = x.shape
    if shape == "no signal":
        return np.zeros(rows)
    dense = shape == "linear" and rng.random() < 0.35
    used = rng.permutation(columns)[: columns if dense else rng.integers(1, 6)]
    z = [_standard(x[:, column]) for column in used]
    if shape == "linear":
        return _standard(sum(rng.normal() * column for column in z))
    forms = (
        lambda a, b: a * b,
        lambda a, b: np.sin(2 * a),
        lambda a, b: np.tanh(2 * a),
        lambda a, b: np.abs(a),
        lambda a, b: np.exp(-a * a),
        lambda a, b: a / (1 + b * b),
        lambda a, b: np.log(a - a.min() + 0.1),
        lambda a, b: np.maximum(a, b),
        lambda a, b: 1.0 * (a > 0.5),
        lambda a, b: a,
    )
    parts = (forms[rng.integers(len(forms))](a, z[rng.integers(len(z))]) for a in z)
    return _standard(sum(rng.normal() * _standard(part) for part in parts))


def _numbers(rng: np.random.Generator, signal: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, str]:
    kind = rng.choice(["normal", "heavy-tailed", "unequal"], p=[0.5, 0.25, 0.25])
    noise = rng.normal(size=len(x))
    if kind == "heavy-tailed":
        noise = rng.standard_t(rng.uniform(2, 4), len(x))
    if kind == "unequal":
        noise *= np.exp(0.7 * _standard(x[:, rng.integers(x.shape[1])]).clip(-3, 3))
    level = 10 ** rng.uniform(-1.5, 0.2)
    y = signal + level * _standard(noise) + rng.choice([0, 5])
    return y * 10.0 ** rng.integers(-2, 4), f"{kind} noise"


def _classes(rng: np.random.Generator, signal: np.ndarray, rows: int) -> tuple:
    """The classes of the training rows and then of the fresh ones, and which rows those are.

    Half of the fresh rows are drawn from each class, which makes an AUC surer without biasing it.
    """
    odds = _log_uniform(rng, 1, min(5000, rows / FEWEST_OF_A_CLASS - 1))
    logits = signal * 10 ** rng.uniform(0, 1)
    leanings = logits[:rows] + rng.logistic(size=rows)
    threshold = np.sort(leanings)[-max(FEWEST_OF_A_CLASS, rows // (1 + odds))]
    chances = expit([threshold - logits[rows:], logits[rows:] - threshold])
    fresh = [rows + rng.choice(len(p), FRESH_ROWS // 2, p=p / p.sum()) for p in chances]
    y = np.append(leanings >= threshold, np.repeat([0, 1], FRESH_ROWS // 2))
    return y, np.concatenate(fresh), "a rare class" if odds >= 20 else "common classes"


def _mistype(rng: np.random.Generator, cells: np.ndarray) -> None:
    """From one cell to one in every fiftieth row, in place."""
    for row in rng.integers(len(cells), size=_log_uniform(rng, 1, max(1, len(cells) / 50))):
        column = rng.integers(cells.shape[1])
        cells[row, column] *= rng.choice([10, 10, 100, 1000, -10, 0.1])
