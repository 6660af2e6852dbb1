"""Values as files in a folder."""

from pathlib import Path
from typing import TypeVar

import msgspec

from ..files import write_atomically

T = TypeVar("T")


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def get(self, key: str, kind: type[T]) -> T | None:
        """A damaged entry is a miss."""
        try:
            return msgspec.json.decode((self.folder / f"{key}.json").read_bytes(), type=kind)
        except (OSError, ValueError):
            return None

    def put(self, key: str, value: object) -> None:
        write_atomically(self.folder / f"{key}.json", msgspec.json.encode(value))
