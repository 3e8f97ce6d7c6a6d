"""`jaxevo fit`."""

import argparse
import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from jaxevo.algorithms.gp import GP
from jaxevo.cli import files
from jaxevo.cli.judging import report
from jaxevo.cli.judging.figures import judge
from jaxevo.cli.preparing import splitting
from jaxevo.cli.preparing.selecting import select
from jaxevo.cli.reading.sheet import read
from jaxevo.driver.checkpoints.files import read_header
from jaxevo.estimators import supervised
from jaxevo.settings import Seed, check
from jaxevo.starting import INTERRUPTED
from jaxevo.tables import losses

# The --model that each saved algorithm stands for.
_MODELS = {"SumOfBlocks": "formula", "GP": "gp", "NNDT": "network"}


def fit(options: argparse.Namespace) -> int:
    """Reads, fits, saves and reports. Returns the command's status."""
    check("seed", options.seed, Seed)
    data = select(read(options, wanted=[options.target]), options)
    if options.all_rows:
        split = splitting.nothing(data, "--all-rows asks")
    else:
        split = splitting.split(data, options.split, options.seed)
    loss = losses.loss_for(data.task, options.loss or losses.DEFAULTS[data.task])
    x = data.inputs
    y = data.target
    testing = split.testing

    estimator = _estimator(options, data.classify)
    started = time.perf_counter()
    status = 0
    try:
        estimator.fit(x[~testing], y[~testing])
    except KeyboardInterrupt:
        if not hasattr(estimator, "best_"):  # as scikit-learn tells that it is fitted
            raise
        print("jaxevo: interrupted; this is the best so far", file=sys.stderr)
        status = INTERRUPTED
    seconds = time.perf_counter() - started
    model = estimator.best_
    files.write(options, model, estimator.history_)  # first, so that nothing below can cost them

    verdict = judge(model, data, testing, estimator.outliers_, loss)
    summary = {
        "target": y.name,
        "task": data.task,
        "formula": str(model),
        "size": model.size,
        "split": split.kind,
        **verdict,
        "left_out": data.left_out,
        "hints": data.hints + report.hints(model, data, testing, verdict, loss),
        "seconds": seconds,
        "device": estimator.device_,
        "python": model.to_python(),
    }
    try:
        _show(json.dumps(summary) if options.json else report.as_text(summary, model, split.reason))
    finally:  # a closed pipe must not cost the picture
        if options.plot:
            shown = testing if testing.any() else ~testing
            files.plots().overview(estimator, x[shown], y[shown]).savefig(options.plot)
    return status


def _estimator(options: argparse.Namespace, classify: bool) -> Any:
    saved = _saved_model(options.checkpoint)
    model = options.model or saved or "formula"
    if saved not in (None, model):
        raise ValueError(
            f"{options.checkpoint} is from a fit with --model {saved}, not {model};"
            " it is left as it is, so choose another path"
        )
    kind: type
    if model == "network":
        kind = supervised.NetworkClassifier if classify else supervised.NetworkRegressor
    else:
        kind = supervised.SymbolicClassifier if classify else supervised.SymbolicRegressor
    return kind(
        algorithm=GP() if model == "gp" and not saved else None,  # None resumes as it was saved
        generations=options.generations,
        seconds=options.seconds,
        loss=options.loss,
        max_size=options.max_size,
        random_state=np.random.RandomState(np.random.MT19937(options.seed)),
        checkpoint=options.checkpoint,
        progress=sys.stderr.isatty(),
    )


def _saved_model(checkpoint: Path | None) -> str | None:
    header = read_header(checkpoint)
    return None if header is None else _MODELS.get(header.identity["parts"].get("the algorithm"))


def _show(text: str) -> None:
    """A terminal that lacks a letter of a name gets its escape, rather than no report."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
