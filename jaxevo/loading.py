"""Opens saved models."""

import os

from jaxevo import storage
from jaxevo.models import Model
from jaxevo.networks.network import Network


def load(path: str | os.PathLike) -> Model:
    """Reads a model that `save` wrote. The file is only ever data: nothing in it is run."""
    record = storage.read(path)
    try:
        if record["kind"] == Network.kind:
            return Network.from_record(record)
        raise ValueError(f"its kind is {record['kind']!r}, not {Network.kind!r}")
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it lacks {error}") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
