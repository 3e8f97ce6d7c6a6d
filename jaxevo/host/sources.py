"""A digest of the source that a file depends on: its own, and all of ours that it imports."""

import functools
import re
import zlib
from pathlib import Path
from typing import NamedTuple

_ROOT = Path(__file__).parents[2]  # the folder that holds the package
# The one form of import that the package uses for itself. A parser would slow every start.
_IMPORT = re.compile(rb"\n *from (jaxevo[\w.]*) import (\([^)]*|.*)")


class Source(NamedTuple):
    checksum: int
    imports: frozenset[Path]  # the package's files that it names directly


@functools.cache
def digest(file: Path, root: Path = _ROOT) -> str:
    """Changes with the file, and with any file of the package that its imports lead to."""
    checksums: dict[Path, int] = {}
    waiting = {file}
    while waiting:
        each = waiting.pop()
        source = read(each, root)
        checksums[each] = source.checksum
        waiting |= source.imports.difference(checksums)
    return f"{zlib.crc32(str(sorted(checksums.values())).encode()):08x}"


@functools.cache
def read(file: Path, root: Path = _ROOT) -> Source:
    try:
        text = file.read_bytes()
    except OSError:  # a name that is no module, or a package that came without its source
        text = b""
    imports = set()
    for module, names in _IMPORT.findall(b"\n" + text):
        imported = _file_of(module, root)
        imports.add(imported)
        if imported.name == "__init__.py":  # then the names may be modules too
            imports |= {_file_of(module + b"." + name, root) for name in re.findall(rb"\w+", names)}
    return Source(zlib.crc32(text), frozenset(imports))


@functools.cache
def _file_of(module: bytes, root: Path) -> Path:
    path = root / module.decode().replace(".", "/")
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
