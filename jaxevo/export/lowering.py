"""Builds a program. Its beginning and its end follow from the labels, whatever the model."""

from collections.abc import Iterable

from jaxevo.data.actions import Bounds, Choice
from jaxevo.data.labels import Labels
from jaxevo.export.program import (
    ContinuousAction,
    DiscreteAction,
    Limit,
    LogOdds,
    Program,
    Step,
    Verdict,
    input_steps,
)


class Lowering:
    """A program in the making: `read` the inputs, `add` the model's own steps, and `finish`."""

    def __init__(self, inputs: int, labels: Labels) -> None:
        self._inputs = inputs
        self._labels = labels
        self._steps: list[Step] = []
        self._names: dict[int, str] = {}

    def read(self, used: Iterable[int]) -> dict[int, int]:
        """Adds a step for each of these numeric inputs, and maps the input to that step."""
        steps = input_steps(self._labels.levels(self._inputs))
        return {index: self.add(steps[index]) for index in sorted(used)}

    def add(self, step: Step, name: str | None = None) -> int:
        """Returns the step's position, by which later ones refer to it."""
        position = len(self._steps)
        self._steps.append(step)
        if name is not None:
            self._names[position] = name
        return position

    def finish(self, outputs: list[int], memory: int | None = None) -> Program:
        """Adds what makes a policy or a classifier of these outputs."""
        labels = self._labels
        verdicts: list[Verdict] = []
        match labels.actions:
            case Bounds(low, high, dtype):
                limits = zip(outputs, low, high, strict=True)
                outputs = [self.add(Limit(*limit)) for limit in limits]
                verdicts.append(ContinuousAction(outputs, dtype))
            case Choice(first=first, dtype=dtype):
                verdicts.append(DiscreteAction(outputs, first, dtype))
        if labels.classes:
            verdicts.append(LogOdds(outputs, labels.classes))
        return Program(
            columns=labels.columns(self._inputs),
            has_column_names=bool(labels.inputs),
            levels=labels.levels(self._inputs),
            memory=memory,
            steps=self._steps,
            outputs=outputs,
            verdicts=verdicts,
            names=self._names,
        )
