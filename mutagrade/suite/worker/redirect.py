"""Leads imports that would reach the user's tree to its private copy."""

from __future__ import annotations

import sys
from importlib.machinery import ModuleSpec, PathFinder

from .paths import is_within, path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any


class Redirect:
    def __init__(self, tree: str, copy: str, not_copied: Sequence[str]) -> None:
        self._tree, self._copy, self._not_copied = tree, copy, not_copied

    def moved(self, name: str) -> str:
        """Returns the same place in the copy, or `name` itself if that lies outside the tree."""
        real = path.realpath(name) if path.isabs(name) else name
        if is_within(real, [self._tree]) and not is_within(real, self._not_copied):
            return self._copy + real[len(self._tree) :]
        return name

    def cover_path_entries(self) -> None:
        """Redirects each folder of the tree that joins `sys.path`, as one may at any time, say through a conftest."""

        def finder_for(entry: str) -> Any:
            moved = self.moved(entry)
            for hook in sys.path_hooks if moved != entry else ():
                try:
                    return hook(moved)
                except ImportError:
                    continue
            raise ImportError

        sys.path_hooks.insert(0, finder_for)
        sys.path_importer_cache.clear()

    def cover_finder(self, finder: Any) -> None:
        """Redirects the finder of an editable install, which holds the tree's paths."""
        usual = getattr(finder, "find_spec", None)

        def find_spec(name: str, *arguments: Any, **keywords: Any) -> ModuleSpec | None:
            spec: ModuleSpec | None = usual(name, *arguments, **keywords) if usual else None
            if spec is None or spec.origin is None or self.moved(spec.origin) == spec.origin:
                return spec
            from importlib.util import spec_from_file_location

            folders = spec.submodule_search_locations
            folders = None if folders is None else [self.moved(folder) for folder in folders]
            return spec_from_file_location(name, self.moved(spec.origin), submodule_search_locations=folders)

        finder.find_spec = find_spec


class InstalledParts:
    """Finds what a build has added to the installed project, such as a compiled module, when the tree lacks it."""

    def __init__(self, packages: Sequence[str], site_folders: Sequence[str]) -> None:
        self._packages, self._site_folders = packages, site_folders

    def find_spec(self, name: str, folders: object = None, target: object = None) -> ModuleSpec | None:
        parents = name.split(".")[:-1]
        if not parents or parents[0] not in self._packages:
            return None
        return PathFinder.find_spec(name, [path.join(folder, *parents) for folder in self._site_folders])
