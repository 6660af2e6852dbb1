"""Following a module's imports to the helper files beside it."""

import ast
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import PurePosixPath

from msgspec import structs

from .code import Source
from .outline import statements_in
from .syntax import replace_nodes, try_parse

ReadText = Callable[[PurePosixPath], str | None]

MAX_HELPERS = 500
PRIVATE_PACKAGES = {"impl", "mutants"}  # an exercise's own, which no solution may import
# Python finds these before it looks beside a script, so no helper can stand in for them.
_ALWAYS_LOADED = {*sys.builtin_module_names, "abc", "codecs", "encodings", "io", "os", "site", "stat", "__future__"}
_NEVER_HELPERS = {*_ALWAYS_LOADED, *PRIVATE_PACKAGES, "mutagrade"}
# A reference is imported as part of a package, so what lies beside it hides no library.
_NEVER_HELPERS_OF_A_REFERENCE = {*sys.stdlib_module_names, "mutants", "strategies", "mutagrade", "pytest", "hypothesis"}


def imported_names(tree: ast.Module, package: str = "") -> Iterator[str]:
    """Every dotted name that `tree` imports. `from a import b` gives a and a.b, as b may be a module."""
    for node in statements_in(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            anchor = package.split(".")[: package.count(".") + 2 - node.level] if node.level else []
            base = ".".join(filter(None, [*anchor, node.module]))
            if base:
                yield base
                yield from (f"{base}.{alias.name}" for alias in node.names if alias.name != "*")


def with_packages(name: str) -> list[str]:
    """`a.b.c` gives a, a.b and a.b.c."""
    parts = name.split(".")
    return [".".join(parts[:length]) for length in range(1, len(parts) + 1)]


def _package_of(source: Source) -> str:
    return source.module if source.is_package else source.module.rpartition(".")[0]


def with_absolute_imports(source: Source) -> Source:
    """A learner's file may lie in a package of their own, which is not there when it is imported as the unit."""
    tree = try_parse(source.text) if "from ." in source.text else None
    depth = len(with_packages(package)) if (package := _package_of(source)) else 0
    replacements: dict[ast.stmt, str] = {}
    for node in statements_in(tree) if tree else ():
        if isinstance(node, ast.ImportFrom) and node.level > depth and (node.module or node.names[0].name != "*"):
            replacements[node] = ast.unparse(
                ast.ImportFrom(node.module, node.names, 0) if node.module else ast.Import(node.names)
            )
    return structs.replace(source, text=replace_nodes(source.text, replacements)) if replacements else source


def _places(name: str, unit: Source, path: PurePosixPath) -> Iterator[PurePosixPath]:
    """Where the module `name` may lie, without a suffix, given that `unit` lies at `path`."""
    nested = PurePosixPath(unit.filename).parts
    if path.parts[-len(nested) :] == nested:
        yield PurePosixPath(*path.parts[: -len(nested)], *name.split("."))
        if name.partition(".")[0] in sys.stdlib_module_names:
            return  # inside a package, a neighbour hides no library
    if name.startswith("impl.") and path.parts[0] == "impl":
        yield PurePosixPath(*name.split("."))
    package = unit.module.rpartition(".")[0]
    if name != package and not package.startswith(name + "."):
        yield path.parent.joinpath(*name.removeprefix(package + ".").split("."))


def _files(place: PurePosixPath) -> list[PurePosixPath]:
    return [place / "__init__.py", place.with_name(place.name + ".py")]


def _possible_files(
    name: str, unit: Source, path: PurePosixPath, homes: Mapping[str, PurePosixPath]
) -> list[PurePosixPath]:
    files = [file for place in _places(name, unit, path) for file in _files(place) if file != path]
    top = name.partition(".")[0]
    if top in homes and top not in sys.stdlib_module_names and name not in with_packages(unit.module):
        # As a module of the learner's own package, the unit's file is a helper too.
        files += [file for file in _files(homes[top].joinpath(*name.split("."))) if file != path or name != top]
    return files


def helpers_of(
    unit: Source,
    path: PurePosixPath,
    read: ReadText,
    taken: Collection[str] = (),
    *,
    is_reference: bool = False,
    homes: Mapping[str, PurePosixPath] | None = None,
) -> list[Source]:
    """The files that `unit` imports, directly or not, except modules named in `taken`.

    `homes` has the folder to look in for a top-level name that is not beside the unit.
    """
    reserved = _NEVER_HELPERS_OF_A_REFERENCE if is_reference else _NEVER_HELPERS
    found: list[Source] = []
    tried = {unit.module, *taken}
    pending = [unit]
    while pending and len(found) < MAX_HELPERS:
        source = pending.pop()
        tree = try_parse(source.text)
        wanted = [source.module, *(imported_names(tree, _package_of(source)) if tree else ())]
        for name in (each for dotted in wanted for each in with_packages(dotted)):
            if name in tried or name.partition(".")[0] in reserved:
                continue
            tried.add(name)
            for file in _possible_files(name, unit, path, homes or {}):
                if (text := read(file)) is not None:
                    helper = Source(name, text, file.name == "__init__.py", is_helper=True)
                    found.append(helper if is_reference else with_absolute_imports(helper))
                    pending.append(found[-1])
                    break
    return found
