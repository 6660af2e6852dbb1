"""Gives a process the code of a project, changed or marking the statements that run, without touching its files.

A Python that a test starts runs this file too, and may have no mutagrade. So it imports only the standard library.
"""

import ast
import builtins
import io
import json
import mmap
import os
import runpy
import sys
import tokenize
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType
from typing import Any

ORDERS = "MUTAGRADE_PROJECT"  # the variable that tells a new process what to do
# Built-in names that marked code uses.
MARKS = "__mutagrade_marks__"  # a byte for each place
IMPORTED = "__mutagrade_imported__"  # called as a module's own code ends

_Function = ast.FunctionDef | ast.AsyncFunctionDef


@cache
def real_path(path: str) -> str:
    return os.path.realpath(path)


def _mark(place: int, at: ast.stmt) -> ast.stmt:
    where: Any = {"lineno": at.lineno, "col_offset": at.col_offset}
    target = ast.Subscript(ast.Name(MARKS, ast.Load(), **where), ast.Constant(place, **where), ast.Store(), **where)
    return ast.Assign([target], ast.Constant(1, **where), **where)


def add_marks(node: ast.AST, first_place: int, is_in_function: bool = False) -> None:
    """Before each `def`, and each statement inside one. That costs a tenth of what a tracer would."""
    is_in_function |= isinstance(node, _Function)
    has_docstring = isinstance(node, _Function | ast.ClassDef) and ast.get_docstring(node, clean=False) is not None
    for field in ("body", "handlers", "orelse", "finalbody", "cases"):
        marked: list[ast.stmt] = []
        for each in getattr(node, field, ()):
            is_docstring = has_docstring and not marked
            if isinstance(each, _Function) or (is_in_function and isinstance(each, ast.stmt) and not is_docstring):
                marked.append(_mark(first_place + each.lineno, each))
            marked.append(each)
            add_marks(each, first_place, is_in_function)
        if marked:
            setattr(node, field, marked)


def share_marks(path: str) -> mmap.mmap:
    """Threads, forks and new processes all set their marks in this one file."""
    with io.FileIO(path, "r+") as file:
        marks = mmap.mmap(file.fileno(), 0)
    setattr(builtins, MARKS, marks)
    return marks


class Sources:
    """Each of `texts` is imported in place of the file at that real path."""

    def __init__(self, texts: Mapping[str, str], is_own: Callable[[str], bool] = lambda path: False) -> None:
        """The code of the other files for which `is_own` holds is kept too, for the children of a server."""
        self.texts, self._is_own = dict(texts), is_own
        self.first_places: Mapping[str, int] = {}  # of the files to mark
        self.before_import: Callable[[str], None] = lambda path: None
        self.compiled: dict[str, CodeType] = {}  # by the path that the import used
        self._changed = ""

    def _text(self, path: str) -> str:
        if real_path(path) in self.texts:
            return self.texts[real_path(path)]
        with tokenize.open(path) as file:
            return file.read()

    def code_for(self, path: str) -> CodeType:
        if path not in self.compiled:
            source: Any = self._text(path) + (f"\n{IMPORTED}()" if self.first_places else "")
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # as with bytecode that Python has stored
                if real_path(path) in self.first_places and real_path(path) != self._changed:
                    source = ast.parse(source, path)
                    add_marks(source, self.first_places[real_path(path)])
                self.compiled[path] = compile(source, path, "exec", dont_inherit=True)
        return self.compiled[path]

    def change(self, file: str, text: str) -> None:
        self.texts[file], self._changed = text, file
        for path in [path for path in self.compiled if real_path(path) == file]:
            del self.compiled[path]

    def is_unit(self, path: str) -> bool:
        return real_path(path) in self.texts or real_path(path) in self.first_places

    def install(self) -> None:
        get_code, run_path_code = SourceFileLoader.get_code, runpy._get_code_from_file  # type: ignore[attr-defined]

        def get_own_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            if not (self.is_unit(loader.path) or self._is_own(loader.path)):
                return get_code(loader, name)
            self.before_import(loader.path)
            return self.code_for(loader.path)

        def run_own_code(*arguments: Any) -> object:
            """For runpy.run_path. Before Python 3.12, it also takes the module's name and gives the path back."""
            path = os.fspath(arguments[-1])
            if not self.is_unit(path):
                return run_path_code(*arguments)
            usual = run_path_code(*arguments)
            return (self.code_for(path), path) if isinstance(usual, tuple) else self.code_for(path)

        SourceFileLoader.get_code = get_own_code  # type: ignore[method-assign, assignment]
        runpy._get_code_from_file = run_own_code  # type: ignore[attr-defined]
        setattr(builtins, IMPORTED, lambda: None)


def _run_in_place_of_script(sources: Sources) -> None:
    """`python tool.py` reads the file by itself."""

    def watch(frame: FrameType, event: str, argument: object) -> None:
        if frame.f_globals.get("__name__") == "__main__" and sources.is_unit(frame.f_code.co_filename):
            sys.setprofile(None)
            exec(sources.code_for(frame.f_code.co_filename), frame.f_globals)
            sys.exit()

    if sys.argv and sources.is_unit(sys.argv[0]):
        sys.setprofile(watch)


def orders_to_mark(places_file: str, marks_file: str) -> str:
    return json.dumps({"places": places_file, "marks": marks_file})


def orders_to_change(file: str, change: Iterable[object]) -> str:
    return json.dumps({"file": file, "change": list(change)})


def _follow(orders: Mapping[str, Any]) -> None:
    sources = Sources({})
    if "marks" in orders:
        with io.FileIO(orders["places"]) as listing:
            sources.first_places = json.load(listing)
        share_marks(orders["marks"])
    else:
        start, end, replacement = orders["change"]
        with tokenize.open(orders["file"]) as file:
            text = file.read()
        sources.change(orders["file"], text[:start] + replacement + text[end:])
    sources.install()
    _run_in_place_of_script(sources)


if __name__ == "sitecustomize" and ORDERS in os.environ:
    _follow(json.loads(os.environ[ORDERS]))
