"""Following a module's imports to the helper files beside it."""

import ast
import sys
from collections.abc import Callable, Collection, Iterator
from pathlib import PurePosixPath

from .code import Source
from .syntax import statements_in, try_parse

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


def helpers_of(
    unit: Source, path: PurePosixPath, read: ReadText, taken: Collection[str] = (), *, is_reference: bool = False
) -> list[Source]:
    """The files that `unit` imports, directly or not, except modules named in `taken`."""
    reserved = _NEVER_HELPERS_OF_A_REFERENCE if is_reference else _NEVER_HELPERS
    found: list[Source] = []
    tried = {unit.module, *taken}
    pending = [unit]
    while pending and len(found) < MAX_HELPERS:
        source = pending.pop()
        tree = try_parse(source.text)
        package = source.module if source.is_package else source.module.rpartition(".")[0]
        wanted = [source.module, *(imported_names(tree, package) if tree else ())]
        for name in (each for dotted in wanted for each in with_packages(dotted)):
            if name in tried or name.partition(".")[0] in reserved:
                continue
            tried.add(name)
            files = [
                file
                for place in _places(name, unit, path)
                for file in (place / "__init__.py", place.with_name(place.name + ".py"))
            ]
            for file in files:
                if file != path and (text := read(file)) is not None:
                    found.append(Source(name, text, file.name == "__init__.py", is_helper=True))
                    pending.append(found[-1])
                    break
    return found
