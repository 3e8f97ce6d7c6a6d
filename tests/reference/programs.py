"""Runs a straight-line program on one row. It knows functions only by their names."""

import math

from jaxevo.export import program as steps
from tests.reference import trees

FUNCTIONS = trees.FUNCTIONS | {
    "steep_tanh": lambda z: math.tanh(2.45 * z),
    "steep_sigmoid": lambda z: (1 + math.tanh(4.9 * z / 2)) / 2,
    "sigmoid": lambda z: (1 + math.tanh(z / 2)) / 2,
    "relu": lambda z: z if z > 0 else 0.0,
    "gauss": lambda z: math.exp(-z * z),
    "identity": lambda z: z,
    "softsign": lambda z: z / (1 + abs(z)),
    "gap": lambda a, b: a * a - b,
}


def run(program, row, memory=()):
    """A dict of the outputs and the next memory, and of the action and the class if it has any."""
    values = []
    result = {"memory": [None] * len(memory)}

    def read(sources):
        assert all(0 <= source < len(values) for source in sources)
        return [values[source] for source in sources]

    for step in [*program.steps, *program.verdicts]:
        value = None
        match step:
            case steps.Read(column):
                value = row[column]
            case steps.Indicator(column, position, level):
                assert program.levels[column][position] == level
                value = float(row[column] == level)
            case steps.Recall(slot):
                value = memory[slot]
            case steps.Constant(constant) | steps.Truth(constant):
                value = constant
            case steps.IsNonzero(source):
                value = values[source] != 0
            case steps.AsNumber(source):
                value = {True: 1.0, False: 0.0}[values[source]]
            case steps.WeightedSum(sources, weights, bias):
                value = 0.0
                for weight, term in zip(weights, read(sources), strict=True):
                    value += weight * term
                value += bias or 0.0
            case steps.Apply(function, sources):
                value = FUNCTIONS[function.name](*read(sources))
            case steps.Limit(source, low, high):
                value = sorted([low, values[source], high])[1]
            case steps.Remember(slot, source):
                result["memory"][slot] = values[source]
            case steps.DiscreteAction(sources, first):
                result["action"] = first + _first_largest(read(sources))
            case steps.ContinuousAction(sources):
                result["action"] = read(sources)
            case steps.LogOdds([source], classes):
                result["class"] = classes[1] if values[source] > 0 else classes[0]
            case steps.LogOdds(sources, classes):
                result["class"] = classes[_first_largest(read(sources))]
            case _:
                raise AssertionError(f"unknown step {step}")
        values.append(value)
    return result | {"outputs": read(program.outputs)}


def _first_largest(values):
    return max(range(len(values)), key=values.__getitem__)
