"""Contract drift: where a solution's functions and classes differ from the .pyi.

Only what is certain counts. A name that arrives by assignment, import, inheritance or an
unknown decorator is left for the tests to judge.
"""

import ast
from collections.abc import Iterable, Iterator

from .code import Unit
from .syntax import explain_syntax_error, parse, try_parse

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef

_TRANSPARENT_DECORATORS = {"staticmethod", "classmethod", "abstractmethod", "override", "final"}
_FIELD_MARKERS = ("ClassVar", "InitVar", "KW_ONLY")
_MAX_BASES = 50
_EMPTY_BASES = {"object", "Generic", "ABC", "Protocol"}


def _last_name(node: ast.expr) -> str:
    inner = node.func if isinstance(node, ast.Call) else node.value if isinstance(node, ast.Subscript) else node
    return inner.attr if isinstance(inner, ast.Attribute) else getattr(inner, "id", "")


def _decorators(definition: Definition) -> set[str]:
    return set(map(_last_name, definition.decorator_list))


def _bindings(body: Iterable[ast.AST]) -> dict[str, list[ast.AST]]:
    """Every node that binds each name in this scope. `*` stands for names that cannot be known."""
    bound: dict[str, list[ast.AST]] = {}
    pending = list(body)
    while pending:
        node = pending.pop()
        if isinstance(node, Definition):
            if "overload" not in _decorators(node):
                bound.setdefault("*" if node.name == "__getattr__" else node.name, []).append(node)
            shared = [name for inner in ast.walk(node) if isinstance(inner, ast.Global) for name in inner.names]
            for name in shared:
                bound.setdefault(name, []).append(ast.Global([name]))
        elif isinstance(node, ast.alias):
            bound.setdefault(node.asname or node.name, []).append(node)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            bound.setdefault(node.id, []).append(node)
        elif isinstance(node, ast.Name) and node.id in ("globals", "exec", "setattr", "vars"):
            bound.setdefault("*", []).append(node)
        else:
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                bound.setdefault(f".{node.attr}", []).append(node)  # Class.method = ...
            pending += ast.iter_child_nodes(node)
    return bound


def _signature(function: Function) -> str:
    arguments = function.args
    names = [argument.arg for argument in (*arguments.posonlyargs, *arguments.args)]
    names += [f"*{arguments.vararg.arg}"] if arguments.vararg else ["*"] * bool(arguments.kwonlyargs)
    optional = _optional(arguments)
    names = [name + "=..." * (name in optional) for name in [*names, *(each.arg for each in arguments.kwonlyargs)]]
    names += [f"**{arguments.kwarg.arg}"] if arguments.kwarg else []
    return f"{'async ' * isinstance(function, ast.AsyncFunctionDef)}{function.name}({', '.join(names)})"


def _optional(arguments: ast.arguments) -> set[str]:
    positional = [*arguments.posonlyargs, *arguments.args]
    keywords = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    defaulted = positional[len(positional) - len(arguments.defaults) :]
    return {argument.arg for argument in defaulted} | {argument.arg for argument, default in keywords if default}


def _accepts(given: Function, wanted: Function, is_method: bool) -> bool:
    """Whether `given` has the contract's parameters in its order, and only optional ones besides."""

    def positional(function: Function) -> list[str]:
        names = [argument.arg for argument in (*function.args.posonlyargs, *function.args.args)]
        return names[is_method and "staticmethod" not in _decorators(function) :]

    have, want = positional(given), positional(wanted)
    # Callers cannot pass these by name, so their names are free.
    unnamed = {argument.arg for argument in wanted.args.posonlyargs}
    if wanted.name.startswith("__") and wanted.name not in ("__init__", "__call__"):
        unnamed = set(want)
    if any(mine != theirs and theirs not in unnamed for mine, theirs in zip(have, want, strict=False)):
        return False
    keywords = {argument.arg for argument in given.args.kwonlyargs} | set(have[len(want) :])
    wanted_keywords = {argument.arg for argument in wanted.args.kwonlyargs}
    must_be_optional = (keywords - wanted_keywords) | (_optional(wanted.args) & {*have, *keywords})
    return (
        type(given) is type(wanted)
        and bool(given.args.vararg or (len(have) >= len(want) and not wanted.args.vararg))
        and bool(given.args.kwarg or (wanted_keywords <= keywords and not wanted.args.kwarg))
        and must_be_optional <= _optional(given.args)
    )


def _customises_fields(node: ast.AST) -> bool:
    """Whether this part of a dataclass may change its constructor."""
    if isinstance(node, ast.Call):
        return _last_name(node).endswith("field")
    if isinstance(node, ast.keyword):
        return node.arg in ("init", "kw_only")
    if isinstance(node, ast.Constant):  # an annotation in quotes
        return isinstance(node.value, str) and any(marker in node.value for marker in _FIELD_MARKERS)
    return isinstance(node, ast.Name | ast.Attribute) and _last_name(node) in _FIELD_MARKERS


def _dataclass_init(cls: ast.ClassDef) -> ast.AST | None:
    """The constructor of a dataclass whose fields are all plain; None where there is more to it."""
    fields = [node for node in cls.body if isinstance(node, ast.AnnAssign)]
    parts = (node for root in (*cls.decorator_list, *fields) for node in ast.walk(root))
    if cls.bases or any(map(_customises_fields, parts)):
        return None
    parameters = ["self"]
    for field in fields:
        if not isinstance(field.target, ast.Name):
            return None
        parameters.append(field.target.id if field.value is None else f"{field.target.id}=0")
    tree = try_parse(f"def __init__({', '.join(parameters)}): ...")
    return ast.increment_lineno(tree.body[0], cls.lineno - 1) if tree else None


def _members(cls: ast.ClassDef, module: dict[str, list[ast.AST]], visited: set[ast.AST]) -> dict[str, list[ast.AST]]:
    members: dict[str, list[ast.AST]] = {name[1:]: nodes for name, nodes in module.items() if name[0] == "."}
    for base in map(_last_name, reversed(cls.bases)):
        definition = module.get(base, [None])[0]
        if definition in visited:
            continue
        if isinstance(definition, ast.ClassDef) and len(visited) < _MAX_BASES:
            visited.add(definition)
            members |= _members(definition, module, visited)
        elif base not in _EMPTY_BASES:
            members["*"] = [cls]
    if _decorators(cls) - {"dataclass", "final"} or cls.keywords:
        members["*"] = [cls]
    if "dataclass" in _decorators(cls):
        generated = ("init", "repr", "eq", "hash", "lt", "le", "gt", "ge")
        members |= {f"__{name}__": [ast.Name(name)] for name in generated}
        members["__init__"] = [_dataclass_init(cls) or cls.decorator_list[0]]
    for node in ast.walk(cls):  # self.name = ... may stand in for a property
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            members.setdefault(node.attr, [node])
    return members | _bindings(cls.body)


def _differences(
    contract: list[ast.stmt],
    scope: dict[str, list[ast.AST]],
    module: dict[str, list[ast.AST]],
    prefix: str = "",
) -> Iterator[tuple[str, str]]:
    for wanted in contract:
        if not isinstance(wanted, Definition) or (wanted.name[0] == "_" and not wanted.name.endswith("__")):
            continue
        name, found = prefix + wanted.name, scope.get(wanted.name, [])
        if not found and "*" not in scope:
            shown = f"class {name}" if isinstance(wanted, ast.ClassDef) else prefix + _signature(wanted)
            yield name, f"{shown} is missing. Define it as the contract does."
        elif isinstance(wanted, ast.ClassDef):
            if len(found) == 1 and isinstance(found[0], ast.ClassDef):
                yield from _differences(wanted.body, _members(found[0], module, set()), module, f"{name}.")
        elif _decorators(wanted) <= _TRANSPARENT_DECORATORS:
            plain = [
                each for each in found if isinstance(each, Function) and _decorators(each) <= _TRANSPARENT_DECORATORS
            ]
            if plain and len(plain) == len(found) and not any(_accepts(each, wanted, bool(prefix)) for each in plain):
                given = f"line {plain[0].lineno}: {prefix}{_signature(plain[0])}"
                yield name, f"{given} does not match the contract's {prefix}{_signature(wanted)}."


def differences(contract: str | None, text: str) -> dict[str, str]:
    """The names in `contract` that `text` lacks or defines otherwise. Both must parse."""
    if contract is None:
        return {}
    module = _bindings(parse(text).body)
    return dict(_differences(parse(contract).body, module, module))


def drift(unit: Unit, text: str) -> list[str]:
    """Why `text` cannot be tested as `unit`; empty if it can."""
    if not text.strip():
        return ["the file is empty. Was it saved?"]
    try:
        parse(text)
    except SyntaxError as error:
        return [explain_syntax_error(error, text)]
    found = differences(unit.contract, text)
    # Nobody owes more than the reference gives, as that of a unit's earlier owner may not.
    excused = differences(unit.contract, unit.reference) if found else {}
    return [message for name, message in found.items() if name not in excused]


def public_names(unit: Unit) -> list[str]:
    tree = parse(unit.contract or unit.reference)
    return [node.name for node in tree.body if isinstance(node, Definition) and node.name[0] != "_"]


def defines_any(text: str, names: Iterable[str]) -> bool:
    """Whether `text` looks like an attempt at these names, even if it has a syntax error."""
    tree = try_parse(text)
    if tree is None:
        return any(f"def {name}" in text or f"class {name}" in text for name in names)
    bound = _bindings(tree.body)
    return any(not isinstance(node, ast.alias) for name in names for node in bound.get(name, ()))
