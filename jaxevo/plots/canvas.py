"""What all pictures share."""

import io
from typing import Any, cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, RED, GREY, GOLD, PALE = "#2166ac", "#c0392b", "#7f7f7f", "#f6c453", "#e8eef5"
AS_TEXT: dict[str, Any] = {"parse_math": False}  # for the user's words, in which $ is only a dollar


class Picture(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        self.savefig(file := io.BytesIO(), format="png", dpi=100)
        return file.getvalue()


def axes_for(axes: Axes | None, width: float = 6, height: float = 3.8) -> Axes:
    axes = axes or Picture(figsize=(width, height), layout="constrained").add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def figure_of(axes: Axes) -> Figure:
    return cast(Figure, axes.figure.figure)  # not a part of one


def shortened(text: Any, most: int = 18) -> str:
    text = " ".join(str(text).split())
    return text if len(text) <= most else f"{text[: most - 1]}…"
