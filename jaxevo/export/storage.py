"""The envelope of saved files: versioned JSON, replaced atomically."""

import contextlib
import json
import os
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

FORMAT = "jaxevo"
VERSIONS = 1, 2  # a model is saved in the earliest that can hold it


@contextlib.contextmanager
def replacing(path: str | os.PathLike) -> Iterator[BinaryIO]:
    """A file that takes the path's place whole or not at all, so a full disk leaves the old one."""
    target = Path(path).resolve()
    draft = target.with_name(f"{_draft_prefix(target)}{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(path: str | os.PathLike) -> None:
    """Removes the unfinished files that a process left when it was killed in `replacing`."""
    target = Path(path).resolve()
    for draft in target.parent.glob(f"{_draft_prefix(target)}*.tmp"):
        draft.unlink(missing_ok=True)


def _draft_prefix(target: Path) -> str:
    """Of a fixed length, since the target's own name may be as long as a name can be."""
    return f".jaxevo-{zlib.crc32(os.fsencode(target.name)):08x}-"


def write(path: str | os.PathLike, kind: str, record: dict[str, Any], version: int) -> None:
    """Saves a model's record, in an envelope that names its kind and the format's version."""
    text = json.dumps({"format": FORMAT, "version": version, "kind": kind, **record})
    with replacing(path) as file:
        file.write(f"{text}\n".encode())


def read(path: str | os.PathLike) -> dict[str, Any]:
    """The record in a saved file, after checking its envelope."""
    try:
        record = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not a saved model: it is not valid JSON ({error})") from None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise ValueError(f'{path} is not a saved model: it lacks "format": "{FORMAT}"')
    if record.get("version") not in VERSIONS:
        raise ValueError(
            f"{path} has format version {record.get('version')!r},"
            f" and this release of jaxevo reads up to version {VERSIONS[-1]}"
        )
    return record
