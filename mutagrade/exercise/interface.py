"""What a solution owes: the contract's names, or without a contract the reference's names that the tests use."""

import ast
import builtins
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..calls.model import Interface
from ..files import files_under
from ..project.settings import read_python
from ..source.code import Unit
from ..source.syntax import parse, parse_afresh, read_text, try_parse
from .imports import with_packages
from .project import Project, Suite
from .suites import conftests_above

Function = ast.FunctionDef | ast.AsyncFunctionDef

_KEPT_DECORATORS = ("property", "staticmethod", "classmethod")
_MOST_CONSTANTS = 200
_LONGEST_CONSTANT = 30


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


def _declared_function(function: Function) -> Function:
    """Its head and docstring, without anything that needs the rest of the reference."""
    arguments = function.args

    def plain(default: ast.expr) -> ast.expr:
        return ast.Constant(None) if any(isinstance(node, ast.Name) for node in ast.walk(default)) else default

    arguments.defaults = list(map(plain, arguments.defaults))
    arguments.kw_defaults = [default and plain(default) for default in arguments.kw_defaults]
    function.decorator_list = [each for each in function.decorator_list if ast.unparse(each) in _KEPT_DECORATORS]
    function.body = function.body[:1] if ast.get_docstring(function) else [ast.Expr(ast.Constant(...))]
    return function


def _declared_class(cls: ast.ClassDef, members: Collection[str]) -> ast.ClassDef:
    methods = {node.name: node for node in reversed(cls.body) if isinstance(node, Function)}  # a getter, not its setter
    owed = [node for name, node in reversed(methods.items()) if name in members or name.endswith("__")]
    docstring = cls.body[:1] if ast.get_docstring(cls) else []
    cls.body = [*docstring, *map(_declared_function, owed)] or [ast.Pass()]
    cls.bases = [base for base in cls.bases if isinstance(base, ast.Name) and base.id in dir(builtins)]
    cls.decorator_list, cls.keywords = [], []
    return cls


def derived_contract(reference: str, usage: Usage) -> str:
    """In the form of a .pyi."""
    tree = parse_afresh(reference)  # its definitions are cut down in place
    public = {name: node for name, node in bound_names(tree.body).items() if not name.startswith("_")}
    blocks = []
    for name, node in public.items():
        if name in usage.names and isinstance(node, Function):
            blocks.append(ast.unparse(_declared_function(node)))
        elif name in usage.names and isinstance(node, ast.ClassDef):
            blocks.append(ast.unparse(_declared_class(node, usage.members)))
        elif name in usage.names:
            blocks.append(f"{name} = None")
    text = "".join(f"{block}\n\n" for block in blocks).removesuffix("\n")
    has_hints = any(
        getattr(node, "annotation", None) or getattr(node, "returns", None) for node in ast.walk(parse(text))
    )
    return f"from __future__ import annotations\n\n{text}" if has_hints else text


def _makers(cls: ast.ClassDef) -> tuple[str, ...]:
    methods = [node for node in cls.body if isinstance(node, Function) and node.returns]
    return tuple(
        each.name for each in methods if each.returns and ast.unparse(each.returns).strip("'") in (cls.name, "Self")
    )


def suite_trees(suite: Suite) -> list[ast.Module]:
    """The tests, with the helpers among them and the conftests above them."""
    paths = [Path(path) for path in suite.paths]
    files = [*(file for path in paths for file in files_under(path)), *conftests_above(paths, Path(suite.root))]
    return [tree for file in files if file.suffix == ".py" and (tree := try_parse(read_text(file)))]


def names_in(inputs: Path | None) -> list[str]:
    """What an inputs.py defines."""
    return list(bound_names(parse(read_python(inputs)).body)) if inputs else []


def names_used_by(inputs: Path | None) -> list[str]:
    """The reference's names that it gives to `own`."""
    calls = [node for node in ast.walk(parse(read_python(inputs))) if isinstance(node, ast.Call)] if inputs else []
    given = [each for call in calls if ast.unparse(call.func).endswith("own") for each in call.args]
    return [str(each.value).partition(".")[0] for each in given if isinstance(each, ast.Constant)]


def interface_for(project: Project, inputs: Path | None) -> Interface:
    further = names_in(inputs)
    attributes = usage_of(suite_trees(project.suite), ()).attributes
    functions, classes, constants, makers = [], [], [], {}
    for unit in project.units:
        defined = bound_names(parse(unit.reference).body)
        declared = bound_names(parse(unit.contract or unit.reference).body)
        for name in dict.fromkeys([*declared, *further, *names_used_by(inputs)]):
            node = declared[name] if isinstance(declared.get(name), Function | ast.ClassDef) else defined.get(name)
            if name.startswith("_") or node is None:
                continue
            if isinstance(node, ast.ClassDef):
                classes.append(name)
                makers[name] = _makers(node)
            elif (
                isinstance(node, ast.FunctionDef)
                or name in further
                or isinstance(getattr(node, "value", 0), ast.Lambda)
            ):
                functions.append(name)
            elif not isinstance(node, ast.AsyncFunctionDef):
                constants.append(name)
    return Interface(tuple(functions), tuple(classes), tuple(constants), tuple(sorted(attributes)), makers)


def hinted_functions(units: Iterable[Unit]) -> dict[str, ast.FunctionDef]:
    found = (bound_names(parse(unit.contract or unit.reference).body) for unit in units)
    return {name: node for names in found for name, node in names.items() if isinstance(node, ast.FunctionDef)}


def constants_of(units: Iterable[Unit]) -> list[object]:
    """The numbers and short strings in the references, and the integers beside theirs."""
    constants: dict[str, object] = {}  # by repr, as 1 equals 1.0
    for tree in filter(None, (try_parse(unit.reference) for unit in units)):
        for value in (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)):
            near: list[object] = []
            if type(value) is int and abs(value) > 2:
                near = [value, value - 1, value + 1, -value, 2 * value, 3 * value, float(value % 2**1000)]
            elif type(value) is float:
                near = [value, -value]
            elif type(value) is str and 0 < len(value) <= _LONGEST_CONSTANT:
                near = [value]
            constants |= {repr(each): each for each in near}
    return list(constants.values())[:_MOST_CONSTANTS]
