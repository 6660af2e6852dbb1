"""Whether a module may carry something over from one call to the next."""

import ast
from collections.abc import Iterator

from ..source.syntax import parse
from .imports import imported_names

_OTHER_PROCESSES = ("multiprocessing", "concurrent", "subprocess")
_STATELESS_CALLS = {"NewType", "ParamSpec", "TypeVar", "compile", "field", "float", "frozenset", "object", "range"}
_STATELESS_DECORATORS = {"abstractmethod", "classmethod", "dataclass", "overload", "property", "setter", "staticmethod"}
_CHANGING_METHODS = {"add", "append", "clear", "extend", "insert", "pop", "remove", "setdefault", "update"}


def _last_name(node: ast.expr) -> str:
    """`c` for `a.b.c(...)`."""
    match node:
        case ast.Call(function):
            return _last_name(function)
        case ast.Attribute(attr=name) | ast.Name(name):
            return name
    return ""


def _lasting_values(tree: ast.Module) -> Iterator[tuple[str, ast.expr]]:
    """What is evaluated once, on import, with the name that it gets."""
    in_classes = [each for node in ast.walk(tree) if isinstance(node, ast.ClassDef) for each in node.body]
    for statement in (*tree.body, *in_classes):
        match statement:
            case ast.Assign(targets, value):
                yield from ((_last_name(target), value) for target in targets)
            case ast.AnnAssign(target, value=ast.expr() as value):
                yield _last_name(target), value
    for node in ast.walk(tree):
        if isinstance(node, ast.arguments):
            defaults = [*zip(reversed([*node.posonlyargs, *node.args]), reversed(node.defaults), strict=False)]
            defaults += [(each, value) for each, value in zip(node.kwonlyargs, node.kw_defaults, strict=True) if value]
            yield from ((parameter.arg, value) for parameter, value in defaults)


def _changed_in_place(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(value, ctx=ast.Store() | ast.Del()) | ast.AugAssign(value):
                yield _last_name(value)
            case ast.Attribute(value, method) if method in _CHANGING_METHODS:
                yield _last_name(value)


def _assigned_attributes(tree: ast.Module) -> Iterator[str]:
    """Such as `count` in `Node.count += 1`."""
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(owner, name, ast.Store()) if _last_name(owner) != "self":
                yield name


def _is_a_store(value: ast.expr, is_changed: bool) -> bool:
    match value:
        case ast.Constant() | ast.Tuple([]):
            return False
        case ast.List([]) | ast.Dict([]):
            return True
        case ast.Call() if _last_name(value) not in _STATELESS_CALLS:
            return True
    return is_changed


def _is_stateful(node: ast.AST) -> bool:
    decorators = getattr(node, "decorator_list", ())
    return isinstance(node, ast.Global) or not _STATELESS_DECORATORS.issuperset(map(_last_name, decorators))


def may_keep_state(text: str) -> bool:
    """It errs toward True. A table that is never changed does not count."""
    tree = parse(text)
    starts_processes = any(name.startswith(_OTHER_PROCESSES) for name in imported_names(tree))
    if starts_processes or any(map(_is_stateful, ast.walk(tree))):
        return True
    changed, assigned = set(_changed_in_place(tree)), set(_assigned_attributes(tree))
    return any(name in assigned or _is_a_store(value, name in changed) for name, value in _lasting_values(tree))
