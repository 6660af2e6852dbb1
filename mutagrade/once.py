"""Values that several threads may ask for, and that the first of them computes."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from .errors import MutagradeError

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")


class Once(Generic[T]):
    def __init__(self, compute: Callable[[], T]) -> None:
        self._compute = compute
        self._lock = threading.Lock()
        self._values: list[T] = []
        self._error: MutagradeError | None = None

    def get(self) -> T:
        with self._lock:
            if self._error:
                raise self._error
            if not self._values:
                try:
                    self._values.append(self._compute())
                except MutagradeError as error:
                    self._error = error  # The error is kept too, or it would be recomputed for every student.
                    raise
            return self._values[0]

    def if_computed(self) -> T | None:
        return self._values[0] if self._values else None


class OncePerKey(Generic[K, T]):
    def __init__(self) -> None:
        self._values: dict[K, Once[T]] = {}

    def get(self, key: K, compute: Callable[[], T]) -> T:
        return self._values.setdefault(key, Once(compute)).get()

    def computed(self) -> list[T]:
        values = (once.if_computed() for once in list(self._values.values()))
        return [value for value in values if value is not None]
