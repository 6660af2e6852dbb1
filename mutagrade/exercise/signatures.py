"""Contract drift: where a solution's functions and classes differ from the .pyi.

Only what is certain counts. A name that arrives by assignment, import, inheritance or an
unknown decorator is left for the tests to judge.
"""

import ast
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from typing import NamedTuple, TypeGuard

from ..source.cells import cells_in, with_line_named
from ..source.code import Unit
from ..source.names import bound_names, last_name
from ..source.outline import statements_in
from ..source.syntax import explain_syntax_error, parse, try_parse

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
# A Scope maps each name to the nodes that bind it. `Class.method = ...` is listed under ".method".
Scope = dict[str, list[ast.AST]]

_ANY_NAME = "*"  # A Scope with this key may bind further names, which only running the code would show.
_DYNAMIC_BUILTINS = ("globals", "exec", "setattr", "vars")
_DATACLASS_METHODS = ("__repr__", "__eq__", "__hash__", "__lt__", "__le__", "__gt__", "__ge__")
_TRANSPARENT_DECORATORS = {"staticmethod", "classmethod", "abstractmethod", "override", "final"}
_FIELD_MARKERS = ("ClassVar", "InitVar", "KW_ONLY")
_MAX_BASES = 50
_EMPTY_BASES = {"object", "Generic", "ABC", "Protocol"}


class Departure(NamedTuple):
    message: str
    is_missing_at_top: bool = False
    renamed: Mapping[str, str] = {}  # If only parameter names differ, this maps the contract's to the solution's.
    wanted: str = ""  # This is the contract's signature.
    is_missing: bool = False  # The name may be missing at the top level or in a class.


def _decorators(definition: Definition) -> set[str]:
    return set(map(last_name, definition.decorator_list))


def _is_plain_function(node: ast.AST) -> TypeGuard[Function]:
    """Returns whether the node is a function whose signature no decorator can have changed."""
    return isinstance(node, Function) and _decorators(node) <= _TRANSPARENT_DECORATORS


def _scope_of(body: Iterable[ast.AST]) -> Scope:
    scope: Scope = {}

    def bind(name: str, node: ast.AST) -> None:
        scope.setdefault(name, []).append(node)

    pending = list(body)
    while pending:
        node = pending.pop()
        if isinstance(node, Definition):
            if "overload" not in _decorators(node):
                bind(_ANY_NAME if node.name == "__getattr__" else node.name, node)
            for inner in statements_in(node):
                if isinstance(inner, ast.Global):
                    for name in inner.names:
                        bind(name, inner)
        elif isinstance(node, ast.alias):
            bind(node.asname or node.name, node)  # `from a import *` binds _ANY_NAME.
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            bind(node.id, node)
        elif isinstance(node, ast.Name) and node.id in _DYNAMIC_BUILTINS:
            bind(_ANY_NAME, node)
        else:
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                bind(f".{node.attr}", node)
            pending += ast.iter_child_nodes(node)
    return scope


def _names(parameters: Iterable[ast.arg]) -> list[str]:
    return [parameter.arg for parameter in parameters]


def _positional(arguments: ast.arguments) -> list[str]:
    return _names([*arguments.posonlyargs, *arguments.args])


def _optional(arguments: ast.arguments) -> set[str]:
    positional = _positional(arguments)
    required_count = len(positional) - len(arguments.defaults)
    keywords = zip(_names(arguments.kwonlyargs), arguments.kw_defaults, strict=True)
    return {*positional[required_count:], *(name for name, default in keywords if default)}


def _signature(function: Function) -> str:
    arguments = function.args
    names = _positional(arguments)
    if arguments.vararg:
        names.append(f"*{arguments.vararg.arg}")
    elif arguments.kwonlyargs:
        names.append("*")
    names += _names(arguments.kwonlyargs)
    if arguments.kwarg:
        names.append(f"**{arguments.kwarg.arg}")
    optional = _optional(arguments)
    parameters = ", ".join(f"{name}=..." if name in optional else name for name in names)
    prefix = "async " if isinstance(function, ast.AsyncFunctionDef) else ""
    return f"{prefix}{function.name}({parameters})"


def _passed_by_position(function: Function, is_method: bool) -> list[str]:
    """Returns the positional parameters without `self` or `cls`."""
    names = _positional(function.args)
    return names[1:] if is_method and "staticmethod" not in _decorators(function) else names


def _accepts(given: Function, wanted: Function, is_method: bool, *, by_any_name: bool = False) -> bool:
    """Returns whether `given` has the contract's parameters in its order, and only optional ones besides."""
    if type(given) is not type(wanted):  # Only one of them is async.
        return False
    given_positional = _passed_by_position(given, is_method)
    wanted_positional = _passed_by_position(wanted, is_method)

    # Callers cannot pass these by name, so a solution may rename them.
    is_operator = wanted.name.startswith("__") and wanted.name not in ("__init__", "__call__")
    renamable = set(wanted_positional if is_operator or by_any_name else _names(wanted.args.posonlyargs))
    for given_name, wanted_name in zip(given_positional, wanted_positional, strict=False):
        if given_name != wanted_name and wanted_name not in renamable:
            return False
    if not given.args.vararg and (wanted.args.vararg or len(given_positional) < len(wanted_positional)):
        return False

    given_keywords = {*_names(given.args.kwonlyargs), *given_positional[len(wanted_positional) :]}
    wanted_keywords = set(_names(wanted.args.kwonlyargs))
    if not given.args.kwarg and (wanted.args.kwarg or not wanted_keywords <= given_keywords):
        return False

    added = given_keywords - wanted_keywords
    optional_in_contract = _optional(wanted.args) & {*given_positional, *given_keywords}
    return added | optional_in_contract <= _optional(given.args)


def _renamed(given: Function, wanted: Function, is_method: bool) -> dict[str, str]:
    """Maps the contract's parameter names to the solution's, if only names differ. Reordering is not renaming."""
    wanted_names = _passed_by_position(wanted, is_method)
    pairs = zip(wanted_names, _passed_by_position(given, is_method), strict=False)
    renamed = {theirs: own for theirs, own in pairs if theirs != own}
    is_reordered = any(name in wanted_names for name in renamed.values())
    return renamed if _accepts(given, wanted, is_method, by_any_name=True) and not is_reordered else {}


def _customises_fields(node: ast.AST) -> bool:
    """Returns whether this part of a dataclass may change its constructor."""
    if isinstance(node, ast.Call):
        return last_name(node).endswith("field")
    if isinstance(node, ast.keyword):
        return node.arg in ("init", "kw_only")
    if isinstance(node, ast.Constant):  # It may be an annotation in quotes.
        return isinstance(node.value, str) and any(marker in node.value for marker in _FIELD_MARKERS)
    return isinstance(node, ast.Name | ast.Attribute) and last_name(node) in _FIELD_MARKERS


def _dataclass_init(cls: ast.ClassDef) -> ast.AST | None:
    """Returns the constructor that a dataclass gets, or None if it has bases or a field that is not plain."""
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
    return ast.increment_lineno(deepcopy(tree.body[0]), cls.lineno - 1) if tree else None


def _members(cls: ast.ClassDef, module: Scope, visited: set[ast.AST]) -> Scope:
    """Returns the attributes of `cls`, with those that it inherits from classes of the same module."""
    members = {name.removeprefix("."): nodes for name, nodes in module.items() if name.startswith(".")}
    for base in map(last_name, reversed(cls.bases)):
        definition = module[base][0] if base in module else None
        if definition in visited:
            continue
        if isinstance(definition, ast.ClassDef) and len(visited) < _MAX_BASES:
            visited.add(definition)
            members |= _members(definition, module, visited)
        elif base not in _EMPTY_BASES:
            members[_ANY_NAME] = [cls]
    if _decorators(cls) - {"dataclass", "final"} or cls.keywords:
        members[_ANY_NAME] = [cls]
    if "dataclass" in _decorators(cls):
        # Any node but a function says that the method exists and its signature is unknown.
        generated = cls.decorator_list[0]
        members |= {name: [generated] for name in _DATACLASS_METHODS}
        members["__init__"] = [_dataclass_init(cls) or generated]
    for node in ast.walk(cls):  # An assignment to `self.name` may stand in for a property.
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            members.setdefault(node.attr, [node])
    return members | _scope_of(cls.body)


def _is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def _differences(
    contract: list[ast.stmt], scope: Scope, module: Scope, prefix: str = ""
) -> Iterator[tuple[str, Departure]]:
    """Yields each name that differs. Inside a class, `prefix` is `Class.`."""
    for wanted in contract:
        if not isinstance(wanted, Definition) or _is_private(wanted.name):
            continue
        name = prefix + wanted.name
        found = scope.get(wanted.name, [])
        if not found and _ANY_NAME not in scope:
            shown = f"class {name}" if isinstance(wanted, ast.ClassDef) else prefix + _signature(wanted)
            message = f"{shown} is missing. Define it as the contract does."
            yield name, Departure(message, is_missing_at_top=not prefix, wanted=shown, is_missing=True)
        elif isinstance(wanted, ast.ClassDef):
            if len(found) == 1 and isinstance(found[0], ast.ClassDef):
                yield from _differences(wanted.body, _members(found[0], module, set()), module, f"{name}.")
        elif _is_plain_function(wanted):
            functions = [node for node in found if _is_plain_function(node)]
            is_certain = bool(functions) and len(functions) == len(found)
            if is_certain and not any(_accepts(each, wanted, is_method=bool(prefix)) for each in functions):
                given = f"line {functions[0].lineno}: {prefix}{_signature(functions[0])}"
                shown, renamed = prefix + _signature(wanted), _renamed(functions[0], wanted, is_method=bool(prefix))
                yield name, Departure(f"{given} does not match the contract's {shown}.", renamed=renamed, wanted=shown)


def differences(contract: str | None, text: str) -> dict[str, Departure]:
    """Returns the names in `contract` that `text` lacks or defines otherwise. Both must parse."""
    if contract is None:
        return {}
    module = _scope_of(parse(text).body)
    return dict(_differences(parse(contract).body, module, module))


def departures(unit: Unit, text: str) -> dict[str, Departure]:
    found = differences(unit.contract, text)
    # After an upgrade the contract describes a later version, so excuse what the reference lacks too.
    excused = differences(unit.contract, unit.reference) if found else {}
    return {name: departure for name, departure in found.items() if name not in excused}


def names_missing(unit: Unit, text: str) -> list[str]:
    """Returns the contract's names that the reference has and `text` surely lacks.

    The constants of a .pyi are not required, as they may be there only for typing.
    """
    kinds = Definition | ast.Name if unit.has_derived_contract else Definition
    owed, scope, reference = (_scope_of(parse(each).body) for each in (unit.contract or "", text, unit.reference))
    names = [name for name, nodes in owed.items() if isinstance(nodes[0], kinds) and name in reference]
    return [name for name in reversed(names) if not (name in scope or _ANY_NAME in scope or name.startswith("_"))]


def _problems(unit: Unit, text: str, lenient: bool) -> dict[str, str]:
    if not unit.has_derived_contract:
        return {name: each.message for name, each in departures(unit, text).items() if not (lenient and each.renamed)}
    missing = set(names_missing(unit, text))
    return {
        name: f"{name} is missing. The tests need it by that name." for name in public_names(unit) if name in missing
    }


def drift(unit: Unit, text: str, *, lenient: bool = False) -> list[str]:
    """Returns the reasons why `text` cannot be tested as `unit`. Under `lenient`, one sound name is enough."""
    if not text.strip():
        return ["the file is empty. Was it saved?"]
    try:
        parse(text)
    except SyntaxError as error:
        return [with_line_named(explain_syntax_error(error, text), text)]
    problems = _problems(unit, text, lenient)
    if not problems or (lenient and set(public_names(unit)) - problems.keys()):
        return []
    broken = [cell for cell in cells_in(text) if cell.problem and any(name in cell.code for name in problems)]
    causes = [f"cell {cell.number}, {cell.problem}" for cell in broken]
    return causes or [with_line_named(message, text) for message in problems.values()]


def public_names(unit: Unit) -> list[str]:
    """Returns the names that a solution owes. A derived contract may ask for variables too."""
    if (unit.is_program or unit.is_optional) and not unit.contract:
        return []
    kinds = Definition | ast.Assign if unit.has_derived_contract and unit.contract else Definition
    owed = [node for node in parse(unit.contract or unit.reference).body if isinstance(node, kinds)]
    owed.sort(key=lambda node: isinstance(node, ast.Assign))
    return [name for name in bound_names(owed) if not name.startswith("_")]


def defines_any(text: str, names: Iterable[str], *, or_imports: bool = False) -> bool:
    """Returns whether `text` looks like an attempt at these names, even if it has a syntax error."""
    tree = try_parse(text)
    if tree is None:
        return any(f"def {name}" in text or f"class {name}" in text for name in names)
    scope = _scope_of(tree.body)
    return any(or_imports or not isinstance(node, ast.alias) for name in names for node in scope.get(name, ()))
