"""The names that a module binds, uses and imports, and the helper files that its imports lead to."""

import ast
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec import structs

from .code import Source
from .outline import statements_in
from .syntax import replace_nodes, try_parse

Function = ast.FunctionDef | ast.AsyncFunctionDef
Scope = Function | ast.Lambda
ReadText = Callable[[PurePosixPath], str | None]
MAX_HELPERS = 500
PRIVATE_PACKAGES = {"impl", "mutants"}  # These belong to the exercise, and no solution may import them.
# Python finds these before it looks beside a script, so no helper can stand in for them.
_ALWAYS_LOADED = {*sys.builtin_module_names, "abc", "codecs", "encodings", "io", "os", "site", "stat", "__future__"}
_NEVER_HELPERS = {*_ALWAYS_LOADED, *PRIVATE_PACKAGES, "mutagrade"}
# A reference is imported as part of a package, so what lies beside it hides no library.
_NEVER_HELPERS_OF_A_REFERENCE = {*sys.stdlib_module_names, "mutants", "strategies", "mutagrade", "pytest", "hypothesis"}


def is_main_guard(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "__main__" in ast.dump(statement.test)


def bound_names(statements: Iterable[ast.stmt]) -> dict[str, ast.stmt]:
    """Maps each name that these statements bind, also under an `if` or a `try`, to the last statement to bind it."""
    names: dict[str, ast.stmt] = {}
    for statement in statements:
        if isinstance(statement, Function | ast.ClassDef):
            names[statement.name] = statement
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            stored = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
            names |= {node.id: statement for node in stored if isinstance(node.ctx, ast.Store)}
        elif isinstance(statement, ast.Try | ast.If) and not is_main_guard(statement):
            names |= bound_names([*statement.body, *statement.orelse])
    return names


def root_name(node: ast.expr) -> str:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


def in_scope(nodes: Sequence[ast.AST]) -> Iterator[ast.AST]:
    """Yields `nodes` and their descendants, without entering a function or class."""
    pending = list(nodes)
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, Scope | ast.ClassDef):
            pending += ast.iter_child_nodes(node)


def bound_in_scope(nodes: Sequence[ast.AST]) -> set[str]:
    names = set()
    for node in in_scope(nodes):
        if isinstance(node, Function | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name)
    return names


def affected_names(statement: ast.stmt) -> set[str]:
    """Returns the names that a top-level statement binds, or whose values it may change."""
    nodes = list(in_scope([statement]))
    calls = [node.value.func for node in nodes if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)]
    methods = [each for each in calls if isinstance(each, ast.Attribute)]
    parts = [node for node in nodes if isinstance(node, ast.Attribute | ast.Subscript)]
    stores = [node for node in parts if isinstance(node.ctx, ast.Store)]
    return bound_in_scope([statement]) | set(map(root_name, (*methods, *stores)))


def exported_by(statement: ast.AST) -> list[ast.expr]:
    """Returns the items of `__all__`, if that is what the statement sets."""
    match statement:
        case ast.Assign([ast.Name("__all__")], ast.List(items) | ast.Tuple(items)):
            return items
    return []


def mentioned_in(statement: ast.AST) -> set[str]:
    """Returns every name that a statement may use. A parameter or a string may name a fixture."""
    names = set()
    for node in () if exported_by(statement) else ast.walk(statement):
        match node:
            case ast.Name(name) | ast.Attribute(attr=name) | ast.arg(name) | ast.Constant(str(name)):
                names.add(name)
            case ast.alias(name, asname=str()):
                names.add(name)
    return names


def needed_by(pieces: Iterable[ast.AST], makers: Mapping[str, list[ast.AST]]) -> set[ast.AST]:
    """Returns the pieces with all that they need. `makers` has the statements that affect each name."""
    needed, pending = set(), list(pieces)
    while pending:
        if (piece := pending.pop()) not in needed:
            needed.add(piece)
            pending += [maker for name in mentioned_in(piece) for maker in makers.get(name, ())]
    return needed


def _certain_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Walks the tree, skipping each `try` that tolerates a failed import."""
    yield node
    handlers = "".join(map(ast.dump, node.handlers)) if isinstance(node, ast.Try) else ""
    is_optional = ("ImportError" in handlers or "ModuleNotFoundError" in handlers) and "Raise(" not in handlers
    for child in () if is_optional else ast.iter_child_nodes(node):
        yield from _certain_nodes(child)


def names_used_from(tree: ast.Module, *, for_certain: bool) -> dict[str, set[str]]:
    """Maps each module that `tree` imports to the names used from it. After `import *`, every name counts."""
    nodes = list(_certain_nodes(tree) if for_certain else ast.walk(tree))
    used: dict[str, set[str]] = {}
    modules: dict[str, str] = {}  # The key is the module's local name.
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                modules[alias.asname or alias.name] = alias.name
                used.setdefault(alias.name, set())
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                taken = {each.id for each in nodes if isinstance(each, ast.Name)} if alias.name == "*" else {alias.name}
                used.setdefault(node.module or ".", set()).update(taken)
                modules[alias.asname or alias.name] = f"{node.module}.{alias.name}" if node.module else alias.name
    packages = {name.partition(".")[0] for name, module in modules.items() if name == module}
    for node in nodes:
        match node:
            case ast.Attribute(ast.Name() | ast.Attribute() as owner) if module := modules.get(ast.unparse(owner)):
                used.setdefault(module, set()).add(node.attr)
            case ast.Attribute(ast.Attribute() as owner) if root_name(owner) in packages:
                used.setdefault(ast.unparse(owner), set()).add(node.attr)
    return used


class Usage(NamedTuple):
    """The names of a unit that a suite's source uses."""

    names: set[str]
    members: set[str]  # These are the attributes used on any object.
    attributes: set[str]  # These are the members that are read and not called.


def usage_of(trees: Sequence[ast.Module], module_names: Collection[str]) -> Usage:
    usage = Usage(set(), set(), set())
    # A package passes on the names of the units in it.
    places = {package for name in module_names for package in with_packages(name)}
    for tree in trees:
        used = names_used_from(tree, for_certain=True)
        usage.names.update(name for module in places for name in used.get(module, ()))
        called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute):
                usage.members.add(node.attr)
                owner = node.value.id if isinstance(node.value, ast.Name) else ""
                if node not in called and owner != "self" and owner not in used and not node.attr.startswith("_"):
                    usage.attributes.add(node.attr)
    return usage


def imported_names(tree: ast.Module, package: str = "") -> Iterator[str]:
    """Yields every dotted name that `tree` imports. `from a import b` gives a and a.b, as b may be a module."""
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
    """Returns a, a.b and a.b.c for `a.b.c`."""
    parts = name.split(".")
    return [".".join(parts[:length]) for length in range(1, len(parts) + 1)]


def _package_of(source: Source) -> str:
    return source.module if source.is_package else source.module.rpartition(".")[0]


def with_absolute_imports(source: Source) -> Source:
    """Makes relative imports absolute where they reach a learner's own package, which the unit does not have."""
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
    """Yields the paths, without a suffix, where the module `name` may lie, given that `unit` lies at `path`."""
    nested = PurePosixPath(unit.filename).parts
    if path.parts[-len(nested) :] == nested:
        yield PurePosixPath(*path.parts[: -len(nested)], *name.split("."))
        if name.partition(".")[0] in sys.stdlib_module_names:
            return  # Inside a package, a neighbour hides no library.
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
) -> dict[Source, PurePosixPath]:
    """Returns the modules that `unit` imports, directly or not, each with its file. It skips those in `taken`.

    `homes` has the folder to look in for a top-level name that is not beside the unit.
    """
    reserved = _NEVER_HELPERS_OF_A_REFERENCE if is_reference else _NEVER_HELPERS
    found: dict[Source, PurePosixPath] = {}
    tried = {unit.module, *taken}
    pending = [unit]
    while pending and len(found) < MAX_HELPERS:
        source = pending.pop()
        tree = try_parse(source.text) if "import" in source.text else None
        wanted = [source.module, *(imported_names(tree, _package_of(source)) if tree else ())]
        for name in (each for dotted in wanted for each in with_packages(dotted)):
            if name in tried or name.partition(".")[0] in reserved:
                continue
            tried.add(name)
            for file in _possible_files(name, unit, path, homes or {}):
                if (text := read(file)) is not None:
                    helper = Source(name, text, file.name == "__init__.py", is_helper=True)
                    pending.append(helper if is_reference else with_absolute_imports(helper))
                    found[pending[-1]] = file
                    break
    return found


def last_name(node: ast.expr) -> str:
    """Returns b for `a.b`, `a.b()` and `a.b[c]`, and an empty string for an expression with no name."""
    if isinstance(node, ast.Call):
        node = node.func
    elif isinstance(node, ast.Subscript):
        node = node.value
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""
