"""Derives a contract and a stub from a reference, where its author has written neither."""

import ast
import builtins
import math
from collections.abc import Collection, Iterator
from itertools import groupby

from ..source.names import Function, Usage, bound_names, in_scope, last_name
from ..source.syntax import parse, parse_afresh

_BUILTINS = {*dir(builtins), "__file__"}
_GIVE_THE_METHOD_AWAY = ("cache", "lru_cache")
_MAKE_TYPES = ("namedtuple", "NamedTuple", "TypeVar", "NewType", "Enum", "TypedDict")
_RUN_ON_IMPORT = ("__init_subclass__", "__set_name__")
_Computing = ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_Assignment = ast.Assign | ast.AnnAssign


def _names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load)}


def _imports(tree: ast.Module) -> Iterator[tuple[str, ast.Import | ast.ImportFrom]]:
    """Yields each imported name, with a statement that imports nothing else."""
    for node in sorted(in_scope(tree.body), key=lambda each: getattr(each, "lineno", 0)):
        if isinstance(node, ast.Import):
            yield from ((each.asname or each.name.partition(".")[0], ast.Import([each])) for each in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module != "__future__":
            yield from (
                (each.asname or each.name, ast.ImportFrom(node.module, [each], node.level)) for each in node.names
            )


def _is_written_out(value: ast.expr) -> bool:
    """Returns whether the value is data or a type, and not the result of some work."""
    calls = (node for node in ast.walk(value) if isinstance(node, ast.Call))
    return all(last_name(call) in _MAKE_TYPES for call in calls) and not any(
        isinstance(node, _Computing) for node in ast.walk(value)
    )


class _Outline:
    """Cuts a reference down to what a learner is given. All that it keeps can be evaluated without the solution."""

    def __init__(self, reference: str, members: Collection[str], own_modules: Collection[str] = ()) -> None:
        self._tree, self._members = parse_afresh(reference), members  # Its definitions are cut down in place.
        self.bound = bound_names(self._tree.body)
        self.imports = [(name, node) for name, node in _imports(self._tree) if name not in self.bound]
        self._imported = {name for name, _ in self.imports}
        self._own_imports = {
            name
            for name, node in self.imports
            if getattr(node, "level", 0) or (getattr(node, "module", "") or name).partition(".")[0] in own_modules
        }
        definitions = (node for node in self._tree.body if isinstance(node, Function | ast.ClassDef))
        self.read_by_code = {name for node in definitions for name in _names_in(node)}
        self._declared: dict[str, ast.stmt] = {}

    def is_available(self, name: str, before: float = math.inf) -> bool:
        node = self.bound.get(name)
        if node is None:
            return name in self._imported or name in _BUILTINS
        if isinstance(node, _Assignment):
            return node.lineno < before and node.value is not None and self._can_keep(node.value)
        return isinstance(node, ast.ClassDef) and node.lineno < before and not name.startswith("_")

    def _can_keep(self, value: ast.expr, scope: Collection[str] = ()) -> bool:
        """A call of the solution's own code would raise in the stub."""
        called = {name for node in ast.walk(value) if isinstance(node, ast.Call) for name in _names_in(node.func)}
        if any(name in self._own_imports or isinstance(self.bound.get(name), ast.ClassDef) for name in called):
            return False
        return all(name in scope or self.is_available(name, value.lineno) for name in _names_in(value))

    def _decorators(self, node: Function | ast.ClassDef, scope: Collection[str] = ()) -> list[ast.expr]:
        kept = (each for each in node.decorator_list if last_name(each) not in _GIVE_THE_METHOD_AWAY)
        as_calls = ((each, ast.copy_location(ast.Call(each, [], []), each)) for each in kept)
        return [each for each, call in as_calls if self._can_keep(call, scope)]

    def _function(self, function: Function, scope: Collection[str] = ()) -> Function:
        def plain(default: ast.expr) -> ast.expr:
            return default if self._can_keep(default, scope) else ast.Constant(None)

        arguments = function.args
        arguments.defaults = list(map(plain, arguments.defaults))
        arguments.kw_defaults = [default and plain(default) for default in arguments.kw_defaults]
        function.decorator_list = self._decorators(function, {*scope, function.name})
        function.body = function.body[:1] if ast.get_docstring(function) else [ast.Expr(ast.Constant(...))]
        return function

    def _class(self, cls: ast.ClassDef) -> ast.ClassDef:
        is_enum = any(last_name(base).endswith(("Enum", "Flag")) for base in cls.bases)
        unsafe = (*_RUN_ON_IMPORT, *(("__init__", "__new__") if is_enum else ()))
        body, scope = cls.body[:1] if ast.get_docstring(cls) else [], set[str]()
        for node in cls.body:
            if isinstance(node, Function):
                if (node.name in self._members or node.name.endswith("__")) and node.name not in unsafe:
                    body.append(self._function(node, scope))
            elif isinstance(node, _Assignment):
                names = bound_names([node]).keys()
                if not all(name.startswith("_") for name in names):
                    is_kept = node.value is None or self._can_keep(node.value, scope)
                    node.value = node.value if is_kept else ast.Constant(None)
                    body.append(node)
                    scope |= names
        cls.body, cls.decorator_list = body or [ast.Pass()], self._decorators(cls)
        cls.bases = list(filter(self._can_keep, cls.bases))
        cls.keywords = [each for each in cls.keywords if not _names_in(each) & self.bound.keys()]
        return cls

    def is_constant(self, name: str) -> bool:
        node = self.bound[name]
        value = node.value if isinstance(node, _Assignment) else None
        return value is not None and _is_written_out(value) and self._can_keep(value)

    def declared(self, name: str, *, with_value: bool = False) -> ast.stmt:
        node = self.bound[name]
        if not isinstance(node, Function | ast.ClassDef):
            return node if with_value else parse(f"{name} = None").body[0]
        if name not in self._declared:
            self._declared[name] = self._class(node) if isinstance(node, ast.ClassDef) else self._function(node)
        return self._declared[name]


def _evaluated_names(node: ast.stmt) -> set[str]:
    """Returns the names that running the statement needs. Annotations are not evaluated in a stub."""
    hints = (getattr(each, key, None) for each in ast.walk(node) for key in ("annotation", "returns"))
    unread = {part for hint in filter(None, hints) for part in ast.walk(hint)}
    names = (each for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Load))
    return {each.id for each in names if each not in unread}


def _text(imports: Collection[ast.stmt], statements: Collection[ast.stmt]) -> str:
    nodes = (node for each in statements for node in ast.walk(each))
    has_hints = any(getattr(node, "annotation", None) or getattr(node, "returns", None) for node in nodes)
    heading = ["from __future__ import annotations" * has_hints, "\n".join(dict.fromkeys(map(ast.unparse, imports)))]
    blocks = list(filter(None, ["\n\n".join(filter(None, heading))]))
    for is_variable, run in groupby(statements, lambda each: isinstance(each, _Assignment)):
        blocks.append(("\n" if is_variable else "\n\n\n").join(map(ast.unparse, run)))
    return "\n\n\n".join(blocks) + "\n" * bool(blocks)


def derived_contract(reference: str, usage: Usage) -> str:
    """Returns the public names that the tests use, declared as in a .pyi."""
    outline = _Outline(reference, usage.members)
    return _text((), [outline.declared(name) for name in outline.bound if name in usage.names and name[0] != "_"])


def derived_outline(reference: str, usage: Usage, others: Usage, own_modules: Collection[str], is_package: bool) -> str:
    """Returns the declarations for a stub. `usage` is the tests', and `others` that of the rest of the package.

    A variable that only the tests read is an answer, so its value is left out.
    """
    outline = _Outline(reference, usage.members | others.members, own_modules)
    used = {name for name in usage.names if name[0] != "_"} | others.names
    in_use = (outline.read_by_code | others.names) & outline.bound.keys()
    given = {name for name in in_use if outline.is_constant(name)}
    given = {name for name in given if name in used or (name.isupper() and name[0] != "_")}
    given |= {name for name in used & outline.bound.keys() if ast.unparse(outline.bound[name]) == f"{name} = __file__"}
    kept = {name: outline.declared(name, with_value=name in given) for name in outline.bound if name in used | given}
    pending = list(kept.values())
    while pending:
        for name in (_evaluated_names(pending.pop()) & outline.bound.keys()) - given:
            given.add(name)
            kept[name] = outline.declared(name, with_value=outline.is_available(name))
            pending.append(kept[name])
    statements = dict.fromkeys(kept[name] for name in outline.bound if name in kept)
    mentioned = used | {name for statement in statements for name in _names_in(statement)}
    return _text([node for name, node in outline.imports if is_package or name in mentioned], statements)
