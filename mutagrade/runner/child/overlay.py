"""Makes imports resolve to a candidate's text, by module name and ahead of every path."""

import builtins
import importlib
import sys
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from ...exercise.code import Source
from ...exercise.imports import with_packages

_PRIVATE = {"impl", "mutants"}
_OWN = "_own_"
_HARNESS = {"mutagrade", "mutagrade.bundled"}


class _CodeLoader(Loader):
    """Never writes a .pyc, so equal-sized mutants cannot share a stale one."""

    def __init__(self, path: str, source: str | CodeType, renamed: Collection[str] = ()) -> None:
        self._path, self._source, self._renamed = path, source, renamed

    def _import(self, name: str, *context: Any, **keywords: Any) -> ModuleType:
        is_relative = bool(context[3:] and context[3]) or bool(keywords.get("level"))
        is_own = not is_relative and name.partition(".")[0] in self._renamed
        return builtins.__import__(_OWN + name if is_own else name, *context, **keywords)

    @cached_property
    def _code(self) -> CodeType:
        source = self._source
        return compile(source, self._path, "exec", dont_inherit=True) if isinstance(source, str) else source

    def exec_module(self, module: ModuleType) -> None:
        if self._renamed:
            vars(module)["__builtins__"] = {**vars(builtins), "__import__": self._import}
        exec(self._code, vars(module))


class _AliasLoader(Loader):
    def __init__(self, target: str) -> None:
        self._target = target

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self._target)


class _PackageLoader(Loader):
    """An empty package. One that holds aliases passes names on, as the real impl/__init__.py does."""

    def __init__(self, aliases: Mapping[str, str]) -> None:
        self._aliases = aliases

    def exec_module(self, module: ModuleType) -> None:
        def pass_on(name: str) -> object:
            if not name.startswith("__") and f"{module.__name__}.{name}" not in self._aliases:
                for target in map(importlib.import_module, self._aliases.values()):
                    if hasattr(target, name):
                        return getattr(target, name)
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

        if self._aliases:
            vars(module)["__getattr__"] = pass_on


class Overlay(MetaPathFinder):
    def __init__(
        self,
        sources: Sequence[Source],
        aliases: Mapping[str, str],
        folder: Path | None,
        paths: Sequence[str],
        *,
        hides_exercise: bool = True,
    ) -> None:
        self._hides_exercise = hides_exercise
        # A helper that shares its name with one of the suite's is installed under another, which only
        # the candidate's own imports resolve to.
        self._renamed = {
            source.module
            for source in sources
            if source.is_helper
            and source.module not in aliases
            and any(Path(path, f"{source.module}.py").is_file() for path in paths)
        }
        self._sources = {_OWN * (source.module in self._renamed) + source.module: source for source in sources}
        self._aliases, self._folder, self._paths = aliases, folder, paths
        self._packages = {package for name in (*self._sources, *aliases) for package in with_packages(name)[:-1]}
        self._loaders: dict[str, _CodeLoader] = {}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in _HARNESS:
            return None
        if name in self._sources:
            return self._source_spec(name, self._sources[name])
        if name in self._aliases:
            return ModuleSpec(name, _AliasLoader(self._aliases[name]))
        if name in self._packages:
            passed_on = {alias: real for alias, real in self._aliases.items() if alias.rpartition(".")[0] == name}
            spec = ModuleSpec(name, _PackageLoader(passed_on), is_package=True)
            spec.submodule_search_locations = [] if passed_on else self._portions(name)
            return spec
        parts = name.split(".")
        if self._hides_exercise and _PRIVATE.intersection(parts if parts[0] == "mutagrade" else parts[:1]):
            raise ImportError(f"{name} is private to the exercise and cannot be imported here", name=name)
        return None

    def _portions(self, package: str) -> list[str]:
        """A course's test kit may add modules of its own to the learner's package."""
        folders = (Path(path, *package.split(".")) for path in self._paths)
        return [str(folder) for folder in folders if folder.is_dir()]

    def _source_spec(self, name: str, source: Source) -> ModuleSpec:
        folder = None if source.is_lent else self._folder
        path = (folder or Path("<reference>")) / source.filename
        if source.module not in self._loaders:
            if folder:  # a real file, for tracebacks and for tests that read a module's source
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(source.text, encoding="utf-8")
            self._loaders[source.module] = _CodeLoader(str(path), source.text, self._renamed)
        spec = ModuleSpec(name, self._loaders[source.module], origin=str(path))
        spec.has_location = True
        if source.is_package:
            spec.submodule_search_locations = self._portions(source.module)
        return spec


class Precompiled(MetaPathFinder):
    """Serves the suite's files from the code that the server compiled once for all children."""

    def __init__(self, code: Mapping[str, CodeType]) -> None:
        self._code = code
        self._stems = {Path(path).stem for path in code}

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.rpartition(".")[2] in self._stems else None
        if spec is None or spec.origin is None or spec.origin not in self._code:
            return None
        spec.loader = _CodeLoader(spec.origin, self._code[spec.origin])
        return spec
