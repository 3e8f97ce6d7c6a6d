"""Pieces of exported Python source."""

from collections.abc import Iterable, Sequence


def input_names(count: int) -> list[str]:
    return [f"x{index}" for index in range(count)]


def python_module(inputs: int, statements: Iterable[str], results: Sequence[str]) -> str:
    """The source of `model`, which returns a number for one result and a tuple for several."""
    body = [*statements, f"return {', '.join(results)}"]
    lines = ["import math", "", "", f"def model({', '.join(input_names(inputs))}):"]
    return "\n".join(lines + [f"    {line}" for line in body]) + "\n"
