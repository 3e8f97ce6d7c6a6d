"""The envelope of saved files: versioned JSON, replaced atomically."""

import json
import os
import uuid
from pathlib import Path
from typing import Any

FORMAT = "jaxevo"
VERSION = 1


def write(path: str | os.PathLike, kind: str, record: dict[str, Any]) -> None:
    """Writes the file whole or not at all, so that a full disk leaves the old one."""
    text = json.dumps({"format": FORMAT, "version": VERSION, "kind": kind, **record})
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("w", encoding="utf-8") as file:
            file.write(text + "\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def read(path: str | os.PathLike) -> dict[str, Any]:
    """The record in a saved file, after checking its envelope."""
    try:
        record = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not a saved model: it is not valid JSON ({error})") from None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise ValueError(f'{path} is not a saved model: it lacks "format": "{FORMAT}"')
    if record.get("version") != VERSION:
        raise ValueError(
            f"{path} has format version {record.get('version')!r},"
            f" and this release of jaxevo reads version {VERSION}"
        )
    return record
