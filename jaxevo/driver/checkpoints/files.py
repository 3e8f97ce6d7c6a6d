"""A checkpoint's file: a NumPy archive of arrays, one of which is a manifest in JSON."""

import contextlib
import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from jaxevo.driver.checkpoints import format_1

FORMAT = "jaxevo checkpoint"
VERSION = 2
# What reading a damaged or foreign file may raise.
DAMAGE = zipfile.BadZipFile, EOFError, LookupError, TypeError, ValueError, RecursionError


class UnreadableError(Exception):
    """A whole file that this release does not read. Its text follows the path in a message."""


class Header(NamedTuple):
    """What a file says of its run."""

    identity: dict[str, Any]  # as `identity.identify` gives it
    notes: dict[str, Any]  # of whoever started the run


class Contents(NamedTuple):
    header: Header
    version: int
    objects: list[Any]  # as a `snapshots.Writer` gives them; the last is the whole
    arrays: Mapping[str, np.ndarray]


def write(file: BinaryIO, header: Header, objects: list[Any], arrays: dict[str, Any]) -> None:
    manifest = {"format": FORMAT, "version": VERSION, **header._asdict(), "objects": objects}
    np.savez(file, manifest=np.frombuffer(json.dumps(manifest).encode(), np.uint8), **arrays)


@contextlib.contextmanager
def opened(file: BinaryIO) -> Iterator[Contents]:
    """Its header is in the present format. An array is read when it is asked for."""
    with np.lib.npyio.NpzFile(file) as arrays:
        manifest = json.loads(arrays["manifest"].tobytes())
        if manifest["format"] != FORMAT:
            raise UnreadableError("is not a checkpoint")
        version = manifest["version"]
        if version == 1:
            header = Header(format_1.upgraded_identity(manifest["identity"]), notes={})
        elif version == VERSION:
            header = Header(dict(manifest["identity"]), dict(manifest["notes"]))
        else:
            raise UnreadableError(
                f"has format version {version!r}, and this release reads up to {VERSION}"
            )
        for part in ("parts", "settings", "defaults"):
            header.identity[part] = dict(header.identity[part])
        yield Contents(header, version, manifest["objects"], arrays)


def read_header(path: str | os.PathLike | None) -> Header | None:
    """None if there is no readable file. Its faults are for `Checkpoint` to say."""
    if path is None:
        return None
    try:
        with Path(path).open("rb") as file, opened(file) as contents:
            return contents.header
    except (OSError, UnreadableError, *DAMAGE):
        return None
