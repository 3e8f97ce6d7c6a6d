"""The pictures with which champions and results show themselves.

Each imports `plots` when it is asked for, since that is optional and slow to import.
"""

from jaxevo.core.display import picture
from jaxevo.core.model import Model
from jaxevo.driver.result import Result


@picture.register
def _of_a_model(model: Model) -> bytes:
    from jaxevo import plots

    return plots.model(model)._repr_png_()  # type: ignore[attr-defined]


@picture.register
def _of_a_result(result: Result) -> bytes:
    from jaxevo import plots

    return plots.overview(result)._repr_png_()  # type: ignore[attr-defined]
