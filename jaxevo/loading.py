"""Opens saved models."""

import dataclasses
import os
from collections.abc import Iterable
from typing import Literal

from jaxevo.core.model import Model
from jaxevo.data.labels import Labels
from jaxevo.export import storage
from jaxevo.networks.activations import Activation
from jaxevo.networks.network import Network
from jaxevo.settings import check
from jaxevo.trees.expression.primitives import Primitive
from jaxevo.trees.tree import Tree


def load(
    path: str | os.PathLike,
    *,
    primitives: Iterable[Primitive] = (),
    activations: Iterable[Activation] = (),
) -> Model:
    """Reads a model that `save` wrote. The file is only ever data: nothing in it is run.

    Args:
        path: the JSON file.
        primitives: those of your own that a saved tree uses. A file holds only their names.
        activations: likewise, those of your own that a saved network uses.

    Returns:
        A `Network` or a `Tree`, equal to the one that was saved.

    Raises:
        ValueError: if the file is no saved model, is damaged, comes from a later release, or
            names a function that was not passed.
    """
    record = storage.read(path)
    try:
        check("its kind", record["kind"], Literal["network", "tree"])
        model: Network | Tree
        if record["kind"] == Network.kind:
            model = Network.from_record(record, activations)
        else:
            model = Tree.from_record(record, primitives)
        labels = Labels.from_record(record["labels"], model.inputs, model.outputs)
        return dataclasses.replace(model, labels=labels)
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it lacks {error}") from None
    except LookupError as error:  # a function of the user's own that was not passed
        raise ValueError(f"{path} {error}") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{path} is damaged: {error}") from None
