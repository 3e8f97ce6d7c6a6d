"""From trees in the search's units to a formula in the user's, and back."""

import dataclasses

import numpy as np

from jaxevo.core.model import Model
from jaxevo.core.task import Task
from jaxevo.data.units import Scaling
from jaxevo.device.summing import plain_sums
from jaxevo.tables.newton import fit_line
from jaxevo.tables.real import RealTable
from jaxevo.trees.expression.algebra import ADD, DIV, MUL, SUB, simplify
from jaxevo.trees.expression.primitives import BUILT_IN
from jaxevo.trees.expression.symbols import Input, Symbol, Symbols, expressions
from jaxevo.trees.tree import Tree

_SQUASH: Symbols = (ADD, 0.5, MUL, 0.5, BUILT_IN["tanh"])  # of what follows it, into (0, 1)

_ROWS_TO_ROUND_BY = 1000
_ROUNDING_COST = 1e-4  # the share by which rounding all constants may raise the loss
_EXACT_ROUNDING_COST = 0.01  # and of the loss that a solution may leave, so that 2.4999998 is 2.5
_UNSEEN_ROWS_LEEWAY = 20  # on all the rows, rounding may cost this many times as much
_DIGITS_FOR_ALL = 3, 4, 5, 6, 8, 10, 12
_FEW_CONSTANTS = 8  # are also rounded one by one
_DIGITS_FOR_ONE = 0, 1, 2, 3, 4, 6  # with no digits, it is 0


def scaled_to_fit(parts: list[Symbols], table: RealTable) -> Tree:
    """Each output's tree under its best straight line, fitted in float64."""
    inputs = table.x.shape[1]
    scaled = []
    for part, y in zip(parts, table.scaled_y.T, strict=True):
        with np.errstate(all="ignore"):
            tree = Tree(inputs, unscale_inputs(part, table.formula_scaling))
            outputs = tree(table.x)[:, 0]
            slope, intercept, _ = fit_line(np, plain_sums, table.loss, outputs, y, table.weights)
        defined = np.isfinite(slope) and np.isfinite(intercept)
        scaled.append((ADD, MUL, float(slope), *part, float(intercept)) if defined else part)
    return in_users_units(scaled, table)


def in_users_units(parts: list[Symbols], table: RealTable) -> Tree:
    """From one expression for each output, between scaled inputs and scaled targets."""
    symbols = _unscaled(parts, table.formula_scaling, table.y_scaling)
    tree = Tree(table.x.shape[1], simplified(symbols, table), labels=table.labels)
    return _with_short_constants(tree, table)


def as_policy(parts: list[Symbols], task: Task) -> Tree:
    """The model that a rollout ran, with the task's squashing or scaling written into it."""
    if task.kind == "unit":
        parts = [(*_SQUASH, *part) for part in parts]
    if task.units is None:
        return Tree(task.inputs, sum(parts, ()), boolean=task.kind == "boolean")
    symbols = simplify(_unscaled(parts, task.units.inputs, task.units.outputs))
    return Tree(task.inputs, symbols, labels=task.units.labels)


def for_search(model: Model, task: Task) -> list[Symbols]:
    """The reverse: a champion's expressions as the search for this task would hold them."""
    if not isinstance(model, Tree) or model.boolean != (task.kind == "boolean"):
        kind = "Boolean" if task.kind == "boolean" else "real"
        raise ValueError(f"this search can start only from {kind} trees, not {model!r}")
    parts = expressions(model.symbols)
    if task.kind == "unit":
        if any(part[: len(_SQUASH)] != _SQUASH for part in parts):
            raise ValueError("this problem needs initial trees of the form 0.5 + 0.5 * tanh(...)")
        return [part[len(_SQUASH) :] for part in parts]
    if task.table is not None:  # where the outputs' scale and shift are fitted anyway
        scaling = task.table.formula_scaling.inverse()
        return [simplify(unscale_inputs(part, scaling)) for part in parts]
    if task.units is not None:
        inputs = task.units.inputs.inverse()
        outputs = task.units.outputs.inverse()
        return expressions(simplify(_unscaled(parts, inputs, outputs)))
    return parts


def _unscaled(parts: list[Symbols], inputs: Scaling, outputs: Scaling) -> Symbols:
    symbols: Symbols = ()
    for part, shift, scale in zip(parts, *outputs, strict=True):
        symbols += (ADD, MUL, float(scale), *unscale_inputs(part, inputs), float(shift))
    return symbols


def simplified(symbols: Symbols, table: RealTable) -> Symbols:
    """With each of the table's shifted inputs kept whole."""
    return simplify(symbols, table.formula_scaling.shifts.tolist())


def unscale_inputs(symbols: Symbols, scaling: Scaling) -> Symbols:
    """With (input - shift) / scale in place of each input, so that it reads the user's units."""
    unscaled: list[Symbol] = []
    for symbol in symbols:
        if isinstance(symbol, Input):
            shift = float(scaling.shifts[symbol.column])
            scale = float(scaling.scales[symbol.column])
            shifted: Symbols = (SUB, symbol, shift) if shift else (symbol,)
            unscaled.extend(shifted if scale == 1 else (DIV, *shifted, scale))
        else:
            unscaled.append(symbol)
    return tuple(unscaled)


def _with_short_constants(tree: Tree, table: RealTable) -> Tree:
    """Rounds constants as far as the data allow, so that a formula can be printed exactly."""
    error = table.error_of(tree, _ROWS_TO_ROUND_BY)
    allowance = _ROUNDING_COST * error + _EXACT_ROUNDING_COST * table.loss.exact * table.baseline

    def shortest(base: Tree, places: list[int], choices: tuple[int, ...]) -> Tree:
        for digits in choices:
            trial = _rounded(base, places, digits)
            if abs(table.error_of(trial, _ROWS_TO_ROUND_BY) - error) <= allowance:
                return trial
        return base

    shifts = set(table.formula_scaling.shifts.tolist()) - {0}  # which are round already
    places = [
        place
        for place, symbol in enumerate(tree.symbols)
        if isinstance(symbol, float) and symbol not in shifts
    ]
    short = shortest(tree, places, _DIGITS_FOR_ALL)
    if len(places) <= _FEW_CONSTANTS:
        for place in places:
            short = shortest(short, [place], _DIGITS_FOR_ONE)

    # Gathering again removes what a 0 or a 1 has made idle.
    gathered = dataclasses.replace(tree, symbols=simplified(short.symbols, table))
    if gathered.size < short.size:
        short = _with_short_constants(gathered, table)

    if len(table) <= _ROWS_TO_ROUND_BY:
        return short
    largest_error = table.error_of(tree) + _UNSEEN_ROWS_LEEWAY * allowance
    return short if table.error_of(short) <= largest_error else tree


def _rounded(tree: Tree, places: list[int], digits: int) -> Tree:
    symbols = list(tree.symbols)
    for place in places:
        symbols[place] = float(f"{symbols[place]:.{digits}g}") if digits else 0.0
    return dataclasses.replace(tree, symbols=tuple(symbols))
