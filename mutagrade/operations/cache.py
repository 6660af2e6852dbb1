"""Results on disk, each under the hash of everything that can change it. Deleting them is always safe."""

import contextlib
import hashlib
import os
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec

from ..errors import UsageError
from ..files import files_under, write_atomically

T = TypeVar("T")

_HARNESS = Path(__file__).parents[1]
_READ_WHOLE = (".py", ".pyi", ".toml", ".ini")


def cache_folder() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("MUTAGRADE_CACHE_DIR") or user_cache_path("mutagrade")).absolute()


def digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]


def digest_files(paths: Iterable[str | Path]) -> str:
    """Code counts by its content; data, which may be large, by its size and times."""
    hasher = hashlib.sha256()
    for file in (file for path in paths for file in files_under(Path(path))):
        with contextlib.suppress(OSError):
            status = file.stat()
            stamp = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            hasher.update(ascii((str(file), file.read_bytes() if file.suffix in _READ_WHOLE else stamp)).encode())
    return hasher.hexdigest()


@cache
def digest_installation() -> str:
    """Python, the harness, and the version of every installed package, read off its folder's name."""
    packages = [info.name for path in sys.path for info in Path(path).glob("*-info")]
    code = [path for path in _HARNESS.iterdir() if path.name not in ("bundled", "template", "__pycache__")]
    return digest(sys.version, sorted(set(packages)), digest_files(sorted(code)))


class Store:
    """JSON values in a folder. A damaged entry is a miss."""

    def __init__(self, folder: Path, *, optional: bool = True) -> None:
        self.folder, self._is_optional = folder, optional

    def get(self, key: str, kind: type[T]) -> T | None:
        try:
            return msgspec.json.decode((self.folder / f"{key}.json").read_bytes(), type=kind)
        except (OSError, ValueError):
            return None

    def put(self, key: str, value: object) -> None:
        # A cache folder that is read-only or full costs time, and nothing else.
        with contextlib.suppress(*[UsageError, UnicodeError] * self._is_optional):
            write_atomically(self.folder / f"{key}.json", msgspec.json.encode(value))
