"""How champions and results show themselves in a notebook."""

import base64
import functools
import html
from typing import Any

_LONGEST_TEXT = 4000


@functools.singledispatch
def picture(thing: Any) -> bytes | None:
    """A PNG of it. Drawing is a higher layer, so `jaxevo.notebook` says how each kind is drawn."""
    return None


def as_html(thing: Any) -> str:
    """Its text, and then its picture or how to install what draws one."""
    text = str(thing)
    if len(text) > _LONGEST_TEXT:
        text = f"{text[:_LONGEST_TEXT]} …"
    page = f'<pre style="white-space: pre-wrap">{html.escape(text)}</pre>'
    try:
        png = picture(thing)
    except ModuleNotFoundError as error:
        return f"{page}<small>{html.escape(str(error))}</small>"
    if png is None:
        return page
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return f'{page}<img style="max-width: 100%" src="{source}">'
