"""Gives a process the code of a project, changed or traced, without touching its files.

A Python that a test starts runs this file too, and may have no mutagrade. So it imports only the standard library.
"""

import io
import json
import os
import sys
import threading
import tokenize
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType
from typing import Any

ORDERS = "MUTAGRADE_PROJECT"  # the variable that tells a new process what to do


@cache
def real_path(path: str) -> str:
    return os.path.realpath(path)


class Sources:
    """Each of `texts` is imported in place of the file at that real path."""

    def __init__(self, texts: Mapping[str, str], is_own: Callable[[str], bool] = lambda path: False) -> None:
        """The code of the other files for which `is_own` holds is kept too, for the children of a server."""
        self.texts, self._is_own = dict(texts), is_own
        self.before_first: Callable[[], None] = lambda: None
        self.compiled: dict[str, CodeType] = {}  # by the path that the import used
        self._changed = ""

    def code_for(self, path: str) -> CodeType:
        if path not in self.compiled:
            text = self.texts.get(real_path(path))
            with io.FileIO(path) if text is None else io.StringIO(text) as file:
                self.compiled[path] = compile(file.read(), path, "exec", dont_inherit=True)
        return self.compiled[path]

    def change(self, file: str, text: str) -> None:
        self.texts[file], self._changed = text, file
        for path in [path for path in self.compiled if real_path(path) == file]:
            del self.compiled[path]

    def install(self) -> None:
        get_code, open_code = SourceFileLoader.get_code, io.open_code

        def get_own_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            if real_path(loader.path) in self.texts:
                self.before_first()
            elif not self._is_own(loader.path):
                return get_code(loader, name)
            return self.code_for(loader.path)

        def open_own_code(path: str) -> Any:
            """For runpy.run_path."""
            if real_path(path) != self._changed:
                return open_code(path)
            return io.BytesIO(self.texts[self._changed].encode())

        SourceFileLoader.get_code = get_own_code  # type: ignore[method-assign, assignment]
        io.open_code = open_own_code


class LineTracer:
    """Collects places: the line's number plus the number that `files` gives its file."""

    def __init__(self, files: Mapping[str, int]) -> None:
        self._files = files
        self._tracers: dict[str, Any] = {}
        self._places: set[int] = set()
        self._note: Callable[[int], None] = self._places.add
        self.on_module: Callable[[FrameType, Any], Any] | None = None  # gives the tracer for a module's own code
        self._trace = self._trace_calls

    def _tracer_for(self, filename: str) -> Any:
        base = self._files.get(real_path(filename)) if "\0" not in filename else None
        if base is None:
            return None

        def trace_lines(frame: FrameType, event: str, argument: object) -> Any:
            self._note(base + (frame.f_lineno or 0))
            return trace_lines

        return trace_lines

    def _trace_calls(self, frame: FrameType, event: str, argument: object) -> Any:
        code = frame.f_code
        try:
            tracer = self._tracers[code.co_filename]
        except KeyError:
            tracer = self._tracers[code.co_filename] = self._tracer_for(code.co_filename)
        if self.on_module and code.co_name == "<module>":
            return self.on_module(frame, tracer)
        return tracer

    def start(self) -> None:
        threading.settrace(self._trace)
        sys.settrace(self._trace)

    def stop(self) -> None:
        threading.settrace(None)
        sys.settrace(None)

    @property
    def is_on(self) -> bool:
        """A test can set a tracer of its own, and Python drops one that overflows the stack."""
        return sys.gettrace() is self._trace

    def take(self) -> set[int]:
        places = self._places.copy()
        self._places.clear()
        return places

    def report_to(self, path: str) -> None:
        """For a process that a test has started, and that may end without warning."""
        self._places.clear()

        def note(place: int) -> None:
            if place not in self._places:
                self._places.add(place)
                with io.FileIO(path, "a") as file:
                    file.write(b"%d\n" % place)

        self._note = note


def _run_in_place_of_script(sources: Sources, file: str) -> None:
    """`python tool.py` reads the file by itself."""

    def watch(frame: FrameType, event: str, argument: object) -> None:
        if frame.f_globals.get("__name__") == "__main__" and real_path(frame.f_code.co_filename) == file:
            sys.setprofile(None)
            exec(sources.code_for(frame.f_code.co_filename), frame.f_globals)
            sys.exit()

    if sys.argv and real_path(sys.argv[0]) == file:
        sys.setprofile(watch)


def orders_to_trace(files_listing: str, report: str) -> str:
    return json.dumps({"files": files_listing, "report": report})


def orders_to_change(file: str, change: Iterable[object]) -> str:
    return json.dumps({"file": file, "change": list(change)})


def follow_orders() -> None:
    orders = json.loads(os.environ.get(ORDERS, "{}"))
    if "report" in orders:
        with io.FileIO(orders["files"]) as listing:
            tracer = LineTracer(json.load(listing))
        tracer.report_to(orders["report"])
        tracer.start()
    elif "change" in orders:
        start, end, replacement = orders["change"]
        with tokenize.open(orders["file"]) as file:
            text = file.read()
        sources = Sources({})
        sources.change(orders["file"], text[:start] + replacement + text[end:])
        sources.install()
        _run_in_place_of_script(sources, orders["file"])


if __name__ == "sitecustomize":
    follow_orders()
