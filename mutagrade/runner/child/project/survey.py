"""Which statements each test runs, and which run as the tests are collected."""

import builtins
import json
import mmap
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ....outcomes import ON_IMPORT, Traced
from ...protocol import Primer
from .loading import IMPORTED, MARKS, ORDERS, Sources, orders_to_mark, share_marks

_TERMINAL_SIZE = ("COLUMNS", "LINES")  # pytest reads these as it starts


class Surveyor:
    def __init__(self, sources: Sources, first_places: Mapping[str, int], places: int) -> None:
        self._sources, self._first_places, self._size = sources, first_places, places
        self._marks: bytearray | mmap.mmap = bytearray(places)
        self._loading: dict[str, set[int]] = {}
        self._loaders = [ON_IMPORT]  # then the test file that is being collected, and the imports within it
        self._tests: dict[int, int] = {}  # by place: a bit for each test that runs it
        self.variables: set[str] = set()
        self.is_collecting = False

    def _take_marks(self) -> list[int]:
        places, place = [], -1
        while (place := self._marks.find(b"\1", place + 1)) >= 0:
            self._marks[place] = 0
            places.append(place)
        return places

    # Collecting

    def start(self) -> None:
        self._sources.first_places, self.is_collecting = self._first_places, True
        setattr(builtins, MARKS, self._marks)
        setattr(builtins, IMPORTED, self._leave)
        look_up = type(os.environ).__getitem__

        def noting(environment: Any, name: str) -> Any:
            is_copied = sys._getframe(1).f_code.co_name in ("__iter__", "extended")  # that depends on no one variable
            if not is_copied and not (name in _TERMINAL_SIZE and self.is_collecting):
                self.variables.add(os.fsdecode(name))
            return look_up(environment, name)

        type(os.environ).__getitem__ = noting  # type: ignore[method-assign]

    def _credit_loader(self) -> None:
        if places := self._take_marks():
            self._loading.setdefault(self._loaders[-1], set()).update(places)

    def _enter(self, loader: str) -> None:
        self._credit_loader()
        self._loaders.append(loader)

    def _leave(self) -> None:
        if self.is_collecting and len(self._loaders) > 1:
            self._credit_loader()
            self._loaders.pop()

    def note_import(self, path: str) -> None:
        """What any module but the test file itself does as it is imported can matter to every test."""
        if self.is_collecting:
            self._enter(path if path == self._loaders[-1] else ON_IMPORT)

    @contextmanager
    def collecting(self, file: str) -> Iterator[None]:
        depth = len(self._loaders)
        self._enter(file)
        try:
            yield
        finally:
            self._credit_loader()
            del self._loaders[depth:]  # also an import that failed

    def end_collection(self) -> None:
        self._credit_loader()
        self.is_collecting = False

    # Running

    def follow_processes(self, folder: Path) -> None:
        marks, places = folder / "marks", folder / "places.json"
        marks.write_bytes(bytes(self._size))
        places.write_text(json.dumps(self._first_places), encoding="utf-8")
        self._marks = share_marks(str(marks))
        os.environ[ORDERS] = orders_to_mark(str(places), str(marks))

    def _credit(self, places: Iterable[int], tests: int) -> None:
        for place in places:
            self._tests[place] = self._tests.get(place, 0) | tests

    def credit_test(self, position: int) -> None:
        self._credit(self._take_marks(), 1 << position)

    @contextmanager
    def also_crediting(self, tests: int) -> Iterator[None]:
        before = self._take_marks()
        try:
            yield
        finally:
            during = self._take_marks()
            self._credit(during, tests)
            for place in before + during:  # for the test that is running
                self._marks[place] = 1

    def traced(self) -> Traced:
        groups: dict[int, list[int]] = {}
        for place, tests in self._tests.items():
            groups.setdefault(tests, []).append(place)
        loading = {loader: sorted(places) for loader, places in self._loading.items()}
        return Traced({hex(tests): places for tests, places in groups.items()}, loading)


def primer_for(own_files: Collection[str], libraries: Collection[str]) -> Primer:
    cache: Mapping[Any, Any] = getattr(re, "_cache", {})
    patterns = [(each.pattern, int(key[-1])) for key, each in cache.items() if isinstance(each.pattern, str)]
    return Primer(tuple(own_files), tuple(libraries), tuple(each for each in patterns if each[0].isprintable()))


def loaded_files() -> dict[str, str]:
    """The file of each module that has one, in the order of their imports' ends."""
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in list(sys.modules.items())}
    return {name: file for name, file in files.items() if isinstance(file, str)}
