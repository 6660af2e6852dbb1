"""Where a learner's tests use names of a course that its contracts do not have."""

import ast
from collections.abc import Collection, Iterator
from pathlib import Path

from ..project.settings import read_python
from ..source.syntax import parse, try_parse
from .interface import bound_names


class Contracts:
    def __init__(self, folder: Path, modules: Collection[str]) -> None:
        """`modules` are all the course's units."""
        self._folder, self._modules = folder, modules
        self._packages = {module.partition(".")[0] for module in modules}

    def _names(self, module: str) -> Collection[str] | None:
        place = self._folder.joinpath(*module.split("."))
        files = [file for file in (place.with_suffix(".pyi"), place / "__init__.pyi") if file.is_file()]
        return bound_names(parse(read_python(files[0])).body) if files else None

    def allow(self, dotted: str) -> bool:
        """A unit with no contract offers all its public names."""
        parts = dotted.split(".")
        if parts[0] not in self._packages or any(f"{module}.".startswith(f"{dotted}.") for module in self._modules):
            return True
        for length in range(len(parts), 0, -1):
            module, name = ".".join(parts[:length]), "".join(parts[length : length + 1])
            if (names := self._names(module)) is not None:
                return not name or name in names or name.endswith("__")
            if module in self._modules:
                return not name.startswith("_") or name.endswith("__")
        return False


def _uses(tree: ast.Module) -> Iterator[tuple[int, str]]:
    """Each name that is imported, or read from what was imported, in full and with its line."""
    bound: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                bound[alias.asname or top] = alias.name if alias.asname else top
                yield node.lineno, alias.name
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            for alias in node.names:
                bound[alias.asname or alias.name] = f"{node.module}.{alias.name}"
                yield node.lineno, f"{node.module}.{alias.name}".removesuffix(".*")
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            start, _, rest = ast.unparse(node).partition(".")
            if start in bound and rest.replace(".", "_").isidentifier():
                yield node.lineno, f"{bound[start]}.{rest}"


def names_used(text: str) -> list[tuple[int, str]]:
    tree = try_parse(text)
    return sorted(set(_uses(tree))) if tree else []
