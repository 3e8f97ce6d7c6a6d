"""The words that stand beside a model's inputs and outputs."""

from typing import Any

from jaxevo.core.model import Model


def shortened(text: Any, most: int = 18) -> str:
    """On one line of at most so many letters."""
    text = " ".join(str(text).split())
    return text if len(text) <= most else f"{text[: most - 1]}…"


def of_outputs(model: Model) -> list[str]:
    if model.labels.classes:
        return [shortened(label) for label in model.labels.classes[-model.outputs :]]
    return [shortened(model.labels.target or f"y{n}") for n in range(model.outputs)]


def of_inputs(model: Model, most: int) -> list[str]:
    """A category is shortened apart from its column, so that a long name does not hide it."""
    columns = [shortened(name, most) for name in model.columns]
    return [
        columns[column] if level is None else f"{columns[column]} = {shortened(level, most)}"
        for column, level in model.labels.sources(model.inputs)
    ]
