"""How a run went, and how well its models fit. A run is a result or a fitted estimator."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from jaxevo.core.model import Model
from jaxevo.plots.canvas import AS_TEXT, BLUE, GREY, PALE, RED, axes_for, figure_of, shortened

_MOST_POINTS = 5000
_MOST_SPECIES = 200  # the smallest of any more are drawn as one


def part_of(run: Any, name: str) -> Any:
    return getattr(run, name) if hasattr(run, name) else getattr(run, f"{name}_")


def has_front(run: Any) -> bool:
    return hasattr(run, "front_") or bool(run.problem and run.problem.keeps_front)


def _over_generations(run: Any, axes: Axes | None, label: str) -> tuple[Axes, Any, list[int]]:
    axes, history = axes_for(axes), part_of(run, "history")
    axes.set(xlabel="generation", ylabel=label)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    return axes, history, [report.generation for report in history]


def fitness(run: Any, axes: Axes | None = None) -> Figure:
    """Each generation's best and mean fitness, and the champion's, in which luck has no part."""
    axes, history, x = _over_generations(run, axes, "fitness")
    best, mean = np.array([(report.best_fitness, report.mean_fitness) for report in history]).T
    marker = "o" if len(x) < 20 else None
    axes.plot(
        x,
        best,
        color=BLUE,
        label="best",
        marker=marker,
        linewidth=1 if len(x) < 300 else 0.3,
        zorder=3,
    )
    front = [c.fitness for c in getattr(run, "front_", ()) if c.model is run.best_]
    axes.axhline(
        front[0] if front else run.fitness, color=RED, linestyle=":", label="champion", zorder=4
    )
    limits = axes.get_ylim()
    if not np.allclose(mean, best):
        axes.plot(x, mean, color=GREY, label="mean", marker=marker, linewidth=1)
    # A few wild models can drag the mean so far down that the best would be a flat line.
    if np.ptp(best) and (floor := limits[0] - 4 * (limits[1] - limits[0])) > mean.min():
        axes.set_ylim(floor if np.median(mean) > floor else limits[0], limits[1])
    axes.legend(frameon=False)
    return figure_of(axes)


def size(run: Any, axes: Axes | None = None) -> Figure:
    """The population's mean size."""
    axes, history, x = _over_generations(run, axes, "mean size")
    axes.plot(x, [report.mean_size for report in history], color=BLUE, marker="o" * (len(x) < 20))
    axes.set_ylim(bottom=0)
    return figure_of(axes)


def species(run: Any, axes: Axes | None = None) -> Figure:
    """The size of each species, with the oldest at the bottom."""
    if "species_sizes" not in part_of(run, "history")[0].details:
        raise ValueError("this run has no species; NNDT and NEAT have them")
    axes, history, x = _over_generations(run, axes, "networks in each species")
    cells = [
        (n, *item) for n, r in enumerate(history) for item in r.details["species_sizes"].items()
    ]
    times, names, counts = np.array(cells).T
    kept = np.sort(np.argsort(-np.bincount(names, counts))[:_MOST_SPECIES])
    rows = np.where(np.isin(names, kept), np.searchsorted(kept, names), len(kept))
    sizes = np.zeros((len(kept) + 1, len(x)))
    np.add.at(sizes, (rows, times), counts)
    colours = [*colormaps["tab20"](np.arange(len(kept)) * 7 % 20), PALE]
    edges, sizes = np.append(x, x[-1] + 1) - 0.5, np.hstack([sizes, sizes[:, -1:]])
    axes.stackplot(edges, sizes, colors=colours, step="post", linewidth=0)
    axes.margins(0)
    return figure_of(axes)


def front(run: Any, axes: Axes | None = None) -> Figure:
    """Error against size, for a table."""
    axes, champions, best = axes_for(axes), part_of(run, "front"), part_of(run, "best")
    if not has_front(run):
        raise ValueError("only a Regression or a Classification has a front")
    sizes = [champion.model.size for champion in champions]
    errors = np.maximum([1 - champion.fitness for champion in champions], 1e-16)
    axes.step(sizes, errors, "o-", where="post", color=BLUE, markersize=4)
    if best.size in sizes:
        axes.plot(best.size, errors[sizes.index(best.size)], "o", color=RED, label="chosen")
        axes.legend(frameon=False)
    scale = "log" if errors.max() > 10 * errors.min() else "linear"
    axes.set(xlabel="size", ylabel="share of the loss left", yscale=scale)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure_of(axes)


def predictions(model: Model, X: ArrayLike, y: ArrayLike, axes: Axes | None = None) -> Figure:
    """Predicted against actual; for a classifier, the count of each pair."""
    axes, actual, outputs = axes_for(axes, 4.6, 4.2), np.ravel(y), np.asarray(model(X))
    if len(actual) != len(outputs):
        raise ValueError(f"X has {len(outputs):,} rows, and y has {len(actual):,}")
    defined = ~np.isnan(outputs).any(1)
    if classes := model.labels.classes:
        found = model.likeliest(outputs[defined])
        counts = np.array(
            [np.bincount(found[actual[defined] == c], minlength=len(classes)) for c in classes]
        ).T
        axes.imshow(counts, cmap="Blues", origin="lower", aspect="auto")
        if len(classes) <= 12:
            names = [shortened(label, 12) for label in classes]
            axes.set_xticks(range(len(names)), names, rotation=30, ha="right", **AS_TEXT)
            axes.set_yticks(range(len(names)), names, **AS_TEXT)
            for (row, column), count in np.ndenumerate(counts):
                colour = "white" if count > counts.max() / 2 else "black"
                axes.text(column, row, str(count or ""), ha="center", va="center", color=colour)
    else:
        shown = np.random.default_rng(0).permutation(len(actual))[:_MOST_POINTS]
        axes.scatter(actual[shown], outputs[shown, 0], 12, BLUE, alpha=0.5, linewidths=0)
        axes.axline((actual[0], actual[0]), slope=1, color=GREY, linewidth=1)
    target = shortened(model.labels.target or "", 30)
    axes.set_xlabel(f"actual {target}", **AS_TEXT)
    axes.set_ylabel(f"predicted {target}", **AS_TEXT)
    if not defined.all():
        axes.set_title(f"undefined in {np.count_nonzero(~defined):,} rows", fontsize="medium")
    return figure_of(axes)
