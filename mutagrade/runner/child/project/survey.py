"""Which lines each test runs, and which run as the tests are collected."""

import json
import os
import re
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any

from ....outcomes import ON_IMPORT, Traced
from ...protocol import Primer
from .loading import ORDERS, LineTracer, orders_to_trace


class Surveyor:
    def __init__(self, files: Mapping[str, int]) -> None:
        self._files, self._tracer = files, LineTracer(files)
        self._loading: dict[str, set[int]] = {}
        self._loaders = [ON_IMPORT]  # the test file that is being collected, and the imports within it
        self._tests: dict[int, int] = {}  # by place: a bit for each test that runs it
        self._untraced = 0
        self._report = Path()
        self._reported = 0  # bytes
        self.variables: set[str] = set()

    # Collecting

    def start(self) -> None:
        if not self._tracer.on_module:
            self._tracer.on_module = self._trace_module
            self._tracer.start()

    def watch_variables(self) -> None:
        look_up = type(os.environ).__getitem__

        def noting(environment: Any, name: str) -> Any:
            if sys._getframe(1).f_code.co_name != "__iter__":  # a copy of the whole environment depends on none of it
                self.variables.add(os.fsdecode(name))
            return look_up(environment, name)

        type(os.environ).__getitem__ = noting  # type: ignore[method-assign]

    def _enter(self, loader: str) -> None:
        self._credit_loader()
        self._loaders.append(loader)

    def _leave(self) -> None:
        self._credit_loader()
        self._loaders.pop()

    def _credit_loader(self) -> None:
        if places := self._tracer.take():
            self._loading.setdefault(self._loaders[-1], set()).update(places)

    def _trace_module(self, frame: FrameType, trace_lines: Any) -> Any:
        """What any module but the test file itself does as it is imported can matter to every test."""
        filename = frame.f_code.co_filename
        if filename.startswith("<") or (filename == self._loaders[-1] and trace_lines is None):
            return None

        def trace(frame: FrameType, event: str, argument: object) -> Any:
            if trace_lines:
                trace_lines(frame, event, argument)
            if event == "return":
                self._leave()
            return trace

        self._enter(ON_IMPORT)
        return trace

    @contextmanager
    def collecting(self, file: str) -> Iterator[None]:
        self._enter(file)
        depth = len(self._loaders)
        try:
            yield
        finally:
            del self._loaders[depth:]
            self._leave()

    def end_collection(self) -> bool:
        """Whether all of it was traced."""
        self._credit_loader()
        was_on = self._tracer.is_on or not self._tracer.on_module
        self._tracer.on_module = None
        self._tracer.stop()
        return was_on

    # Running

    def follow_processes(self, scratch: Path) -> None:
        self._report, listing = scratch / "reached", scratch / "files.json"
        self._report.touch()
        listing.write_text(json.dumps(self._files), encoding="utf-8")
        os.environ[ORDERS] = orders_to_trace(str(listing), str(self._report))
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=lambda: self._tracer.report_to(str(self._report)))

    def _from_processes(self) -> set[int]:
        with self._report.open("rb") as file:
            file.seek(self._reported)
            whole_lines = file.read().rpartition(b"\n")[0]
        self._reported += len(whole_lines)
        return set(map(int, whole_lines.split()))

    @contextmanager
    def running(self, position: int) -> Iterator[None]:
        bit = 1 << position
        self._tracer.start()
        yield
        if not self._tracer.is_on:
            self._untraced |= bit
        self._tracer.stop()
        for place in self._tracer.take() | self._from_processes():
            self._tests[place] = self._tests.get(place, 0) | bit

    def traced(self) -> Traced:
        groups: dict[int, list[int]] = {}
        for place, tests in self._tests.items():
            groups.setdefault(tests, []).append(place)
        loading = {loader: sorted(places) for loader, places in self._loading.items()}
        return Traced({hex(tests): places for tests, places in groups.items()}, loading, hex(self._untraced))


def primer_for(own_files: Collection[str], libraries: Collection[str]) -> Primer:
    cache: Mapping[Any, Any] = getattr(re, "_cache", {})
    patterns = [(each.pattern, key[-1]) for key, each in cache.items() if isinstance(each.pattern, str)]
    return Primer(
        tuple(own_files), tuple(libraries), tuple((text, int(flags)) for text, flags in patterns if text.isprintable())
    )


def loaded_files() -> dict[str, str]:
    """The file of each module that has one, in the order of their imports' ends."""
    files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in list(sys.modules.items())}
    return {name: file for name, file in files.items() if isinstance(file, str)}
