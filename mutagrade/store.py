"""Values as files in a folder."""

import contextlib
import hashlib
import os
from pathlib import Path
from typing import TypeVar

import msgspec

from .errors import UsageError
from .files import write_atomically

T = TypeVar("T")

_MAX_ENTRY_BYTES = 256 << 20


def cache_folder() -> Path:
    if chosen := os.environ.get("MUTAGRADE_CACHE_DIR"):
        return Path(chosen).absolute()
    from platformdirs import user_cache_path

    return user_cache_path("mutagrade").absolute()


def _checksum(key: str, data: bytes) -> bytes:
    return hashlib.sha256(key.encode() + data).hexdigest().encode()


class Store:
    """An entry is a line with its checksum, then JSON. One that is damaged in any way is a miss."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def get(self, key: str, kind: type[T]) -> T | None:
        path = self.folder / f"{key}.json"
        try:
            if not path.is_file() or path.stat().st_size > _MAX_ENTRY_BYTES:
                return None
            checksum, _, data = path.read_bytes().partition(b"\n")
            return msgspec.json.decode(data, type=kind) if checksum == _checksum(key, data) else None
        except (OSError, ValueError):
            return None

    def put(self, key: str, value: object) -> None:
        data = msgspec.json.encode(value)
        write_atomically(self.folder / f"{key}.json", _checksum(key, data) + b"\n" + data)

    def try_put(self, key: str, value: object) -> None:
        """For a cache, which costs only time if it cannot be written."""
        with contextlib.suppress(UsageError, UnicodeError):
            self.put(key, value)
