"""A list that keeps its items in a temporary file, so that memory does not grow with the number of mutants."""

import os
import pickle
import tempfile
import threading
import weakref
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, TypeVar, overload

from .errors import temporary_folder_error

T = TypeVar("T")
_BYTES_IN_MEMORY, _LENGTH_BYTES = 1 << 16, 4


class Shelf(Sequence[T], Generic[T]):
    def __init__(self, items: Iterable[T] = ()) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115 - It goes with this object.
        weakref.finalize(self, self._file.close)
        self._starts, self._lock = array("Q"), threading.Lock()
        for item in items:
            self.append(item)

    def _write(self, item: T) -> int:
        data = pickle.dumps(item)
        try:
            start = self._file.seek(0, os.SEEK_END)
            self._file.write(len(data).to_bytes(_LENGTH_BYTES) + data)
        except OSError as error:
            raise temporary_folder_error("cannot keep the results in the temporary folder", error) from error
        return start

    def append(self, item: T) -> None:
        with self._lock:
            self._starts.append(self._write(item))

    def __setitem__(self, position: int, item: T) -> None:
        with self._lock:
            self._starts[position] = self._write(item)

    def __len__(self) -> int:
        return len(self._starts)

    @overload
    def __getitem__(self, position: int) -> T: ...

    @overload
    def __getitem__(self, position: slice) -> list[T]: ...

    def __getitem__(self, position: int | slice) -> T | list[T]:
        if isinstance(position, slice):
            return [self[each] for each in range(len(self))[position]]
        with self._lock:
            self._file.seek(self._starts[position])
            item: T = pickle.loads(self._file.read(int.from_bytes(self._file.read(_LENGTH_BYTES))))
        return item

    def __iter__(self) -> Iterator[T]:
        return (self[position] for position in range(len(self)))
