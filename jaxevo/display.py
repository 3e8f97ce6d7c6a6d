"""How champions and results show themselves in a notebook."""

import base64
import html
from collections.abc import Callable
from typing import Any

_LONGEST_TEXT = 4000


def as_html(text: str, draw: Callable[[Any], Any]) -> str:
    """The text, and the picture that `draw` makes with `jaxevo.plots`, or how to install that."""
    text = text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]} …"
    try:
        from jaxevo import plots
    except ModuleNotFoundError as error:
        picture = f"<small>{html.escape(str(error))}</small>"
    else:
        png = base64.b64encode(draw(plots)._repr_png_()).decode()
        picture = f'<img style="max-width: 100%" src="data:image/png;base64,{png}">'
    return f'<pre style="white-space: pre-wrap">{html.escape(text)}</pre>{picture}'
