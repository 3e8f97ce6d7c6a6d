"""Keeping two runs from saving to one file."""

import contextlib
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from jaxevo.export import storage

Stamp = tuple[int, ...]


class Claim:
    """One run's hold on a file.

    A lock refuses a second run at once. Some shared disks have no locks, and a run may start and
    end between two saves of another. So the file must also be one that this run read or wrote.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._own: set[Stamp] = set()
        self._is_held = False

    def note(self, file: BinaryIO | Path) -> None:
        """Takes these contents to be this run's own."""
        self._own.add(_stamp_of(file))

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Raises ValueError if another run has the file, or has changed it. Blocks may nest."""
        with contextlib.ExitStack() as stack:
            if not self._is_held:
                stack.enter_context(self._locked())
                stack.callback(setattr, self, "_is_held", False)
                self._is_held = True
            if (stamp := _stamp_of(self._path)) and stamp not in self._own:
                raise ValueError(f"another run has saved to {self._path}; give each its own path")
            yield

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        import filelock  # only here, since most runs never need it

        target = self._path.resolve()
        place = target.with_name(f".{target.name}.lock")
        lock = filelock.FileLock(place, timeout=0, thread_local=False)
        try:
            if os.access(place.parent, os.W_OK):  # or the lock would make a lost folder anew
                lock.acquire()
                storage.remove_drafts(target)
        except filelock.Timeout:
            raise ValueError(f"another run is using {self._path}; give each its own path") from None
        except (OSError, NotImplementedError):
            pass  # this disk has no locks
        try:
            yield
        finally:
            if lock.is_locked:
                with contextlib.suppress(OSError):
                    place.unlink()
                with contextlib.suppress(OSError):
                    lock.release()


def _stamp_of(file: BinaryIO | Path) -> Stamp:
    """An archive's own checksums, since a disk that syncs may change a file's times."""
    try:
        with zipfile.ZipFile(file) as archive:
            return tuple(member.CRC for member in archive.infolist())
    except (OSError, zipfile.BadZipFile):
        return ()
