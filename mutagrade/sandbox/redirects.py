"""Lets a candidate's module and a library share a name, such as `bisect`, without either replacing the other."""

import builtins
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

import msgspec
from msgspec import structs

from ..source.cells import is_notebook
from .locks import use_own_locks
from .overlay import LENT_FOLDER, RENAMED_PREFIX, Layout, Overlay, holds, top_name

SAVED_LAYOUT = "layout.json"


def _is_taken(top: str) -> bool:
    return top in sys.modules or top in sys.stdlib_module_names


def with_clashes_settled(layout: Layout, aliased_units: Collection[str]) -> Layout:
    """`aliased_units` are those that the suite imports by another name. Their own name stays the library's."""
    unit_tops = {top_name(source.module) for source in layout.sources if not source.is_helper}
    alias_tops = set(map(top_name, layout.aliases)) - {"mutagrade"}
    renamed = {top for top in map(top_name, aliased_units) if top in sys.stdlib_module_names}
    for source in layout.sources:
        top = top_name(source.module)
        if top in unit_tops or top in alias_tops:
            continue
        elsewhere = PathFinder.find_spec(top)
        # A helper that the suite has too, letter for letter, is one module for both.
        is_shared = holds(elsewhere, source) if source.module == top else None
        if _is_taken(top) or (elsewhere is not None and is_shared is False and elsewhere.origin):
            renamed.add(top)
    shadowing = {top for top in (unit_tops | alias_tops) - renamed if _is_taken(top)}
    return structs.replace(layout, renamed=frozenset(renamed), shadowing=frozenset(shadowing))


def _evict(top: str) -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if top_name(name) == top}


class _Router:
    """Stands in for `__import__`, and picks the candidate or the library according to who is importing."""

    def __init__(self, layout: Layout, overlay: Overlay) -> None:
        self._layout, self._overlay, self._import = layout, overlay, builtins.__import__
        self._libraries = {top: _evict(top) for top in layout.shadowing}

    def _is_candidate(self, importer: Mapping[str, Any]) -> bool:
        return str(importer.get("__file__")).startswith((self._layout.folder, LENT_FOLDER))

    def _is_library(self, importer: Mapping[str, Any]) -> bool:
        file, top = str(importer.get("__file__")), top_name(str(importer.get("__name__")))
        if self._is_candidate(importer) or file in self._layout.suite_files:
            return False
        return top in sys.stdlib_module_names or top == "mutagrade" or "-packages" in file

    @contextmanager
    def _library_in_place(self, top: str) -> Iterator[None]:
        candidates = _evict(top)
        sys.modules.update(self._libraries[top])
        self._overlay.suspended.add(top)
        try:
            yield
        finally:
            self._overlay.suspended.discard(top)
            self._libraries[top] = _evict(top)
            sys.modules.update(candidates)

    def __call__(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: Mapping[str, Any] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        importer = globals or {}
        top = top_name(str(importer.get("__package__"))) if level else top_name(name)
        if level == 0 and top in self._layout.renamed and self._is_candidate(importer):
            is_itself = importer.get("__name__") == RENAMED_PREFIX + top and "__path__" not in importer
            name = name if is_itself else RENAMED_PREFIX + name  # A candidate's bisect.py may build on the library's.
        elif top in self._layout.shadowing and top not in self._overlay.suspended and self._is_library(importer):
            with self._library_in_place(top):
                return self._import(name, globals, locals, fromlist or (), level)
        return self._import(name, globals, locals, fromlist or (), level)


def _display(*values: object, **options: object) -> None:
    """Stands in for the function that Jupyter gives every notebook."""
    print(*map(repr, values), sep="\n")


def install(layout: Layout) -> None:
    """Makes this process import the candidate from now on."""
    overlay = Overlay(layout)
    sys.meta_path.insert(0, overlay)
    if any(is_notebook(source.text) for source in layout.sources):
        vars(builtins)["display"] = _display
    if layout.renamed or layout.shadowing:
        builtins.__import__ = _Router(layout, overlay)


def install_saved(sitecustomize: str) -> None:
    layout = msgspec.json.decode(Path(sitecustomize).with_name(SAVED_LAYOUT).read_bytes(), type=Layout)
    if layout.has_own_locks:
        use_own_locks()
    install(layout)
