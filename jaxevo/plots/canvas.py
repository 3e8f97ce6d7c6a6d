"""What all pictures share."""

import io
from typing import Any, cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE = "#2166ac"
RED = "#c0392b"
GREY = "#7f7f7f"
GOLD = "#f6c453"
PALE = "#e8eef5"
AS_TEXT: dict[str, Any] = {"parse_math": False}  # for the user's words, in which $ is only a dollar


class Picture(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png", dpi=100)
        return file.getvalue()


def axes_for(axes: Axes | None, width: float = 6, height: float = 3.8) -> Axes:
    """The given axes, or those of a new picture of so many inches."""
    axes = axes or Picture(figsize=(width, height), layout="constrained").add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def figure_of(axes: Axes) -> Figure:
    return cast(Figure, axes.figure.figure)  # not a part of one


def write_beside(
    axes: Axes, text: str, place: Any, offset: tuple[float, float], **style: Any
) -> None:
    """The user's words, at an offset in points from a place in the data."""
    axes.annotate(text, place, xytext=offset, textcoords="offset points", **style, **AS_TEXT)
