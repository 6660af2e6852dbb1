"""TODO"""

import ast
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from .imports import with_packages

Function = ast.FunctionDef | ast.AsyncFunctionDef


def bound_names(statements: Iterable[ast.stmt]) -> dict[str, ast.stmt]:
    """The names that these statements define or assign, also under an `if` or a `try`, with the last to do so."""
    names: dict[str, ast.stmt] = {}
    for statement in statements:
        if isinstance(statement, Function | ast.ClassDef):
            names[statement.name] = statement
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            stored = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
            names |= {node.id: statement for node in stored if isinstance(node.ctx, ast.Store)}
        elif isinstance(statement, ast.Try) or (
            isinstance(statement, ast.If) and "__main__" not in ast.dump(statement.test)
        ):
            names |= bound_names([*statement.body, *statement.orelse])
    return names


def _certain_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """All but the imports that a `try` makes optional."""
    yield node
    handlers = "".join(map(ast.dump, node.handlers)) if isinstance(node, ast.Try) else ""
    is_optional = ("ImportError" in handlers or "ModuleNotFoundError" in handlers) and "Raise(" not in handlers
    for child in () if is_optional else ast.iter_child_nodes(node):
        yield from _certain_nodes(child)


def names_used_from(tree: ast.Module, *, for_certain: bool) -> dict[str, set[str]]:
    """For each module that `tree` imports, the names that it takes from it. After `import *`, that is any name."""
    nodes = list(_certain_nodes(tree) if for_certain else ast.walk(tree))
    used: dict[str, set[str]] = {}
    modules: dict[str, str] = {}  # by the name that it has here
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                modules[alias.asname or alias.name] = alias.name
                used.setdefault(alias.name, set())
        elif isinstance(node, ast.ImportFrom) and node.module:
            for alias in node.names:
                everything = {each.id for each in nodes if isinstance(each, ast.Name)}
                used.setdefault(node.module, set()).update(everything if alias.name == "*" else [alias.name])
                modules[alias.asname or alias.name] = f"{node.module}.{alias.name}"
    for node in nodes:
        match node:
            case ast.Attribute(ast.Name() | ast.Attribute() as owner) if module := modules.get(ast.unparse(owner)):
                used.setdefault(module, set()).add(node.attr)
    return used


class Usage(NamedTuple):
    """What a suite's text shows of a unit."""

    names: set[str]
    members: set[str]  # of any object
    attributes: set[str]  # those of the members that are read, and not called


def usage_of(trees: Sequence[ast.Module], module_names: Collection[str]) -> Usage:
    usage = Usage(set(), set(), set())
    # A package passes on the names of the units in it.
    places = {package for name in module_names for package in with_packages(name)}
    for tree in trees:
        used = names_used_from(tree, for_certain=True)
        usage.names.update(name for module in places for name in used.get(module, ()))
        called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute) and not node.attr.startswith("_"):
                usage.members.add(node.attr)
                owner = node.value.id if isinstance(node.value, ast.Name) else ""
                if node not in called and owner != "self" and owner not in used:
                    usage.attributes.add(node.attr)
    return usage
