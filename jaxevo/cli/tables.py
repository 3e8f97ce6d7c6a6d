"""`jaxevo fit` and `jaxevo predict`."""

import argparse
import csv
import json
import sys
import time

import numpy as np
import pandas as pd

import jaxevo
from jaxevo.cli import INTERRUPTED, files, reading
from jaxevo.cli.selecting import Selection, lines_of, select
from jaxevo.model import Model
from jaxevo.settings import Seed, check

HELD_OUT = 0.25


def fit(options: argparse.Namespace) -> int:
    check("seed", options.seed, Seed)
    sheet = reading.read(options.table, options.decimal, options.missing, as_text=options.target)
    data = select(sheet, options.target, options.task, options.ignore)
    testing = _held_out(data, options.seed)
    x, y = data.inputs, data.target.astype(object if data.classify else float)

    family = "Network" if options.model == "network" else "Symbolic"
    estimator = getattr(jaxevo, family + ("Classifier" if data.classify else "Regressor"))(
        jaxevo.GP() if options.model == "gp" else None,
        generations=options.generations,
        seconds=options.seconds,
        max_size=options.max_size,
        random_state=np.random.RandomState(np.random.MT19937(options.seed)),
        checkpoint=options.checkpoint,
        progress=sys.stderr.isatty(),
    )
    started, status = time.perf_counter(), 0
    try:
        estimator.fit(x[~testing], y[~testing])
    except KeyboardInterrupt:
        if not hasattr(estimator, "best_"):
            raise
        print("jaxevo: interrupted; this is the best so far", file=sys.stderr)
        status = INTERRUPTED
    model = estimator.best_
    summary = {
        "target": y.name,
        "task": "classification" if data.classify else "regression",
        "formula": str(model),
        "size": model.size,
        "train": _figures(model, x[~testing], y[~testing]),
        "test": _figures(model, x[testing], y[testing]),
        "left_out": data.left_out,
        "seconds": time.perf_counter() - started,
        "device": estimator.device_,
        "python": model.to_python(),
    }
    try:
        print(json.dumps(summary) if options.json else _as_text(summary, model))
    finally:  # a closed pipe must not cost the files
        files.write(options, model, estimator.history_)
        if options.plot:
            jaxevo.plots.overview(estimator, x[testing], y[testing]).savefig(options.plot)
    return status


def _held_out(data: Selection, seed: int) -> np.ndarray:
    """A mask. Repeats of a row stay together, and each class keeps rows for training."""
    hashes = pd.util.hash_pandas_object(data.inputs.join(data.target), index=False)
    groups, _ = pd.factorize(hashes)
    firsts = np.unique(groups, return_index=True)[1]
    strata = pd.factorize(data.target)[0][firsts] if data.classify else np.zeros(len(firsts))
    draws = pd.Series(np.random.default_rng(seed).random(len(firsts))).groupby(strata)
    testing = (draws.rank() <= np.round(HELD_OUT * draws.transform("size"))).to_numpy()[groups]
    if not testing.any():
        raise ValueError(f"{data.target.name!r} has too few distinct rows of a class to test on")
    return testing


def _figures(model: Model, x: pd.DataFrame, y: pd.Series) -> dict[str, float | None]:
    """Errors are over the rows where the model is defined; an undefined class counts as wrong."""
    outputs = model(x)
    defined = np.isfinite(outputs).all(1)
    counts = {"rows": len(y), "undefined": int((~defined).sum())}
    if model.labels.classes:
        right = model.classify(x[defined]) == y[defined].to_numpy()
        return {"accuracy": float(right.sum() / len(y)), **counts}
    truth, unit = y[defined].to_numpy(), np.abs(y).max() or 1  # so that squares cannot overflow
    if not defined.any():
        return {"rmse": None, "r2": None, **counts}
    error, spread = np.mean(((outputs[defined, 0] - truth) / unit) ** 2), np.var(truth / unit)
    return {"rmse": unit * error**0.5, "r2": 1 - error / spread if spread else None, **counts}


def _as_text(summary: dict, model: Model) -> str:
    def describe(figures: dict) -> str:
        names = {"rmse": "RMSE", "r2": "R2", "accuracy": "accuracy"}
        parts = [f"{names[k]} {v:.4g}" for k, v in figures.items() if k in names and v is not None]
        if figures["undefined"]:
            parts.append(f"undefined in {figures['undefined']:,}")
        return f"{figures['rows']:,} rows: {', '.join(parts)}"

    classes = model.labels.classes
    heads = (
        [f"log-odds of {c!r}" for c in classes[-model.outputs :]]
        if classes
        else [summary["target"]]
    )
    lines = [f"Left out {note}" for note in summary["left_out"]]
    if isinstance(model, jaxevo.Tree):
        lines += [f"{a} = {b}" for a, b in zip(heads, str(model).split("\n"), strict=True)]
    else:
        lines += [str(model), *(f"  y{n} is {head}" for n, head in enumerate(heads))]
    return "\n".join(
        [
            *lines,
            f"Trained on {describe(summary['train'])}",
            f"Held out {describe(summary['test'])}",
            f"Size {model.size}, found in {summary['seconds']:.1f} s on {summary['device']}",
        ]
    )


def predict(options: argparse.Namespace) -> int:
    """Writes one line for each row of the table, which is empty where there is no prediction."""
    model = jaxevo.load(options.model)
    sheet = reading.read(options.table, options.decimal, options.missing)
    columns = {}
    for name in model.input_names:
        columns[name] = sheet.numbers(sheet.find(name))
        if columns[name] is None:
            raise ValueError(f"{options.table}: the column {name!r} holds text, not numbers")
    x = pd.DataFrame(columns)
    outputs = model(x.to_numpy())
    defined = np.isfinite(outputs).all(1)
    incomplete = x.isna().any(axis=1) & ~defined
    for mask, reason in (
        (incomplete, "missing cells"),
        (~incomplete & ~defined, "the model is undefined"),
    ):
        if mask.any():
            print(f"jaxevo: no prediction for {lines_of(mask)}: {reason}", file=sys.stderr)

    header, cells = [model.labels.target or "prediction"], outputs.astype(object)
    if model.labels.classes:
        cells = cells[:, :1]
        cells[defined, 0] = [
            _inert(label) for label in model.classify(x.to_numpy()[defined]).tolist()
        ]
    elif model.outputs > 1:
        header = [f"y{n}" for n in range(model.outputs)]
    cells[~defined] = ""
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerows([map(_inert, header), *cells.tolist()])
    return 0


def _inert(label: object) -> object:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe precedes it."""
    risky = isinstance(label, str) and label.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{label}" if risky and pd.isna(pd.to_numeric(label, errors="coerce")) else label
