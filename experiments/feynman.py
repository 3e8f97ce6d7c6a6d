"""Recovering known formulas from samples: python -m experiments.feynman FILE

The file is a CSV with the columns name, formula and ranges, where a range is name:low:high.
"""

import argparse
import ast
import csv
import operator
import time
from pathlib import Path

import numpy as np

from experiments.reporting import FIRST_HELD_OUT_SEED, print_table
from jaxevo import SymbolicRegressor

OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
}
FUNCTIONS = {
    name: getattr(np, name) for name in ("exp", "log", "sqrt", "sin", "cos", "tanh", "arcsin")
}


def compute(node: ast.expr, names: dict[str, np.ndarray]) -> np.ndarray:
    """Reads only arithmetic, so that the file cannot run code."""
    match node:
        case ast.Constant(value=int() | float() as number):
            return np.float64(number)
        case ast.Name(id=name):
            return np.float64(np.pi) if name == "pi" else names[name]
        case ast.UnaryOp(op=op, operand=operand):
            return OPERATORS[type(op)](compute(operand, names))
        case ast.BinOp(left=left, op=op, right=right):
            return OPERATORS[type(op)](compute(left, names), compute(right, names))
        case ast.Call(func=ast.Name(id=name), args=[argument]):
            return FUNCTIONS[name](compute(argument, names))
    raise ValueError(f"cannot read {ast.unparse(node)}")


def sample(row: dict[str, str], rng: np.random.Generator, stretch: float = 1) -> tuple:
    """1,000 rows from the ranges, with each upper end multiplied by `stretch`."""
    ranges = [part.split(":") for part in row["ranges"].split()]
    columns = {
        name: rng.uniform(float(low), stretch * float(high), 1000) for name, low, high in ranges
    }
    with np.errstate(all="ignore"):
        y = compute(ast.parse(row["formula"], mode="eval").body, columns)
    return np.column_stack(list(columns.values()))[np.isfinite(y)], y[np.isfinite(y)]


def attempt(row: dict[str, str], noise: float, seed: int, **settings: object) -> dict:
    rng = np.random.default_rng(seed)
    x, y = sample(row, rng)
    started = time.perf_counter()
    model = SymbolicRegressor(random_state=seed, **settings)
    model.fit(x, y + noise * y.std() * rng.normal(size=len(y)))
    seconds = time.perf_counter() - started

    fresh_x, fresh_y = sample(row, rng)
    error = np.sqrt(np.mean((model.predict(fresh_x) - fresh_y) ** 2)) / fresh_y.std()
    # An approximation drifts away outside its data, and the true formula does not.
    far_x, far_y = sample(row, rng, stretch=10)
    misses = np.abs(model.predict(far_x) - far_y) / (np.abs(far_y) + np.median(np.abs(far_y)))
    far = np.quantile(np.nan_to_num(misses, nan=np.inf), 0.95, method="higher")
    close, holds = (1e-5, 1e-5) if noise == 0 else (noise / 4, noise)
    recovered = bool(error <= close)
    return {
        "name": row["name"],
        "recovered": recovered,
        "true": recovered and bool(far <= holds) and model.best_.size <= 1.5 * _size(row) + 4,
        "error": error,
        "seconds": seconds,
        "model": model.best_,
    }


def _size(row: dict[str, str]) -> int:
    kinds = ast.Constant, ast.Name, ast.BinOp, ast.UnaryOp
    return sum(isinstance(node, kinds) for node in ast.walk(ast.parse(row["formula"])))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--noise", type=float, nargs="+", default=[0, 0.01])
    parser.add_argument("--seeds", type=int, nargs="+", default=[FIRST_HELD_OUT_SEED + 1])
    options = parser.parse_args()
    with options.file.open(newline="") as file:
        rows = list(csv.DictReader(file))

    def summary(noise: float, seed: int) -> list:
        found = [attempt(row, noise, seed, seconds=options.seconds) for row in rows]
        return [
            f"{noise:.0%}",
            f"{seed:,}",
            f"{sum(each['recovered'] for each in found)} of {len(rows)}",
            sum(each["true"] for each in found),
            f"{np.median([each['seconds'] for each in found]):.2f}",
            ", ".join(each["name"] for each in found if not each["true"]),
        ]

    header = ["noise", "seed", "recovered", "as the true formula", "median s", "not found as such"]
    cases = (summary(noise, seed) for noise in options.noise for seed in options.seeds)
    print_table(f"1,000 rows, at most {options.seconds:g} s each", header, cases)


if __name__ == "__main__":
    main()
