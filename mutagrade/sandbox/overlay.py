"""Makes imports resolve to a candidate's text, by module name and ahead of every path."""

import ast
import contextlib
import importlib
import sys
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import CodeType, ModuleType

from msgspec import Struct, field

from ..errors import ExerciseError
from ..source.cells import as_notebook
from ..source.code import Source
from ..source.names import PRIVATE_PACKAGES, with_packages
from ..source.syntax import compile_module, read_text

RENAMED_PREFIX = "_own_"
LENT_FOLDER = "<reference>"  # No such folder exists, so no traceback shows a lent module's lines.
_DOCUMENTED = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
_COMPILED: dict[str, CodeType] = {}
_HARNESS = {"mutagrade", "mutagrade.bundled"}


def top_name(name: str) -> str:
    return name.partition(".")[0]


class Layout(Struct, frozen=True):
    """A candidate, and how its names fit among those of the suite and the libraries."""

    sources: tuple[Source, ...] = ()
    aliases: dict[str, str] = field(default_factory=dict)
    folder: str = LENT_FOLDER  # Its modules are written here, for tracebacks and for tests that read them.
    import_paths: tuple[str, ...] = ()  # These are the suite's own import paths.
    suite_files: frozenset[str] = frozenset()
    suite_modules: frozenset[str] = frozenset()  # The suite imports these from the reference's packages.
    renamed: frozenset[str] = frozenset()  # Only the candidate's own code gets its modules under these top-level names.
    shadowing: frozenset[str] = frozenset()  # All code but the libraries gets its modules under these top-level names.
    hides_exercise: bool = True
    has_own_locks: bool = False  # `locks.py` explains this.
    is_concealed: bool = False  # Its files are empty, and its modules have no docstrings.

    def installed_name(self, name: str) -> str:
        return RENAMED_PREFIX + name if top_name(name) in self.renamed else name

    def path_of(self, source: Source) -> Path:
        return Path(LENT_FOLDER if source.is_lent else self.folder, source.filename)

    def write(self, source: Source, suffix: str = ".py") -> Path:
        path = self.path_of(source).with_suffix(suffix)
        if path.is_absolute() and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            text = "" if self.is_concealed else source.text
            path.write_text(text if suffix == ".py" else as_notebook(text), encoding="utf-8")
        return path


def compile_ahead(text: str) -> None:
    """Compiles a module for whichever path it will have, so that its import need not."""
    with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):  # The import then says so.
        _COMPILED[text] = compile_module(text, "")


def _at_path(code: CodeType, path: str) -> CodeType:
    constants = (_at_path(each, path) if isinstance(each, CodeType) else each for each in code.co_consts)
    return code.replace(co_filename=path, co_consts=tuple(constants))


class _CodeLoader(Loader):
    """Never writes a .pyc, so equal-sized mutants cannot share a stale one."""

    def __init__(self, path: str, source: str | CodeType) -> None:
        self._path, self._source = path, source

    @cached_property
    def _code(self) -> CodeType:
        if isinstance(self._source, CodeType):
            return self._source
        if self._source in _COMPILED:
            return _at_path(_COMPILED[self._source], self._path)
        return compile_module(self._source, self._path)

    def get_code(self, name: str) -> CodeType:
        """This serves runpy and `python -m`."""
        return self._code

    def get_data(self, path: str) -> bytes:
        """This serves pkgutil and importlib.resources."""
        return Path(path).read_bytes()

    def exec_module(self, module: ModuleType) -> None:
        if awaited := eval(self._code, vars(module)):  # Only a notebook with a top-level `await` gives something.
            importlib.import_module("asyncio").run(awaited)


class _ConcealingLoader(Loader):
    def __init__(self, path: str, text: str) -> None:
        def exec_module(module: ModuleType) -> None:  # It is a closure, so that no attribute holds the text.
            tree = ast.parse(text, path)
            for node in ast.walk(tree):
                if isinstance(node, _DOCUMENTED) and ast.get_docstring(node, clean=False) is not None:
                    node.body[0].value.value = ""  # type: ignore[attr-defined]
            exec(compile(tree, path, "exec", dont_inherit=True), vars(module))

        vars(self)["exec_module"] = exec_module


class _AliasLoader(Loader):
    def __init__(self, target: str) -> None:
        self._target = target

    def get_code(self, name: str) -> CodeType:
        spec = find_spec(self._target)
        code: CodeType = spec.loader.get_code(self._target)  # type: ignore[union-attr]
        return code

    def exec_module(self, module: ModuleType) -> None:
        del sys.modules[module.__name__]  # A package may import itself by this name, and must get the real one.
        sys.modules[module.__name__] = importlib.import_module(self._target)


class Aliases(MetaPathFinder):
    """Makes each name in `targets` import another module."""

    def __init__(self, targets: Mapping[str, str]) -> None:
        self._targets = targets

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, _AliasLoader(self._targets[name])) if name in self._targets else None


class _PackageLoader(Loader):
    """A package that the candidate does not supply.

    It passes on the names of the units in it. For any other name it runs the exercise's own
    __init__.py, and not before: that may import names which a solution does not owe.
    """

    def __init__(self, units: Mapping[str, str], real: ModuleSpec | None) -> None:
        self._units, self._real = units, real

    def exec_module(self, module: ModuleType) -> None:
        @cache
        def real_package() -> ModuleType | None:
            real, self._real = self._real, None  # The package's own imports may ask again.
            if real is None or real.loader is None:
                return None
            package = module_from_spec(real)
            with contextlib.suppress(ImportError, PermissionError):
                real.loader.exec_module(package)
            return package

        def pass_on(name: str) -> object:
            if f"{module.__name__}.{name}" not in self._units and name not in ("__file__", "__cached__"):
                units = () if name.startswith("__") else map(importlib.import_module, self._units.values())
                for unit in units:
                    with contextlib.suppress(AttributeError):
                        return getattr(unit, name)
                if name in (real_names := vars(real_package() or module)):
                    return real_names[name]
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

        if self._units or self._real:
            vars(module)["__getattr__"] = pass_on


class Overlay(MetaPathFinder):
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._sources = {layout.installed_name(source.module): source for source in layout.sources}
        self._aliases = {alias: layout.installed_name(unit) for alias, unit in layout.aliases.items()}
        self._packages = {package for name in (*self._sources, *self._aliases) for package in with_packages(name)[:-1]}
        self._loaders: dict[str, _CodeLoader] = {}
        self.suspended: set[str] = set()  # These top-level names mean a library for the moment.

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in _HARNESS or top_name(name) in self.suspended:
            return None
        if name in self._sources:
            return self._source_spec(name, self._sources[name])
        if name in self._aliases:
            return ModuleSpec(name, _AliasLoader(self._aliases[name]))
        if name in self._packages:
            return self._package_spec(name)
        if name in self._layout.suite_modules:
            return self._shared_helper_spec(name)
        parts = name.split(".")
        if self._layout.hides_exercise and PRIVATE_PACKAGES.intersection(
            parts if parts[0] == "mutagrade" else parts[:1]
        ):
            fix = "If it is a helper of yours, rename it."
            raise ImportError(f"{name} is private to the exercise and cannot be imported here. {fix}", name=name)
        return None

    def _portions(self, package: str) -> list[str]:
        """The suite's folders may add modules of their own to a package of the candidate's."""
        folders = (Path(path, *package.split(".")) for path in self._layout.import_paths)
        return [str(folder) for folder in folders if folder.is_dir()]

    def _package_spec(self, name: str) -> ModuleSpec:
        units = {alias: unit for alias, unit in self._aliases.items() if alias.rpartition(".")[0] == name}
        portions = self._portions(name)
        real = PathFinder.find_spec(name, [str(Path(portion).parent) for portion in portions])
        spec = ModuleSpec(name, _PackageLoader(units, real), is_package=True)
        spec.submodule_search_locations = portions
        return spec

    def _shared_helper_spec(self, name: str) -> ModuleSpec | None:
        """`impl.errors` is the module that the reference imports as `.errors`, or their classes would differ."""
        package, _, stem = name.rpartition(".")
        real = PathFinder.find_spec(name, self._portions(package))
        for alias, unit in self._aliases.items():
            twin = ".".join([*unit.split(".")[:-1], stem])
            if alias.rpartition(".")[0] == package and twin in self._sources and holds(real, self._sources[twin]):
                return ModuleSpec(name, _AliasLoader(twin))
        return None

    def _source_spec(self, name: str, source: Source) -> ModuleSpec:
        path = self._layout.write(source)
        loader = self._loaders.setdefault(name, _CodeLoader(str(path), source.text))
        concealing = _ConcealingLoader(str(path), source.text) if self._layout.is_concealed else None
        spec = ModuleSpec(name, concealing or loader, origin=str(path))
        spec.has_location = True
        if source.is_package:
            spec.submodule_search_locations = self._portions(source.module)
        return spec


def holds(spec: ModuleSpec | None, source: Source) -> bool:
    """Returns whether the module that `spec` finds has the same text as `source`."""
    if spec is None or spec.origin is None:
        return False
    try:
        return read_text(Path(spec.origin)) == source.text
    except ExerciseError:
        return False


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
