"""What a solution owes: the contract's names, or without a contract the reference's names that the tests use."""

import ast
import builtins
from collections.abc import Collection

from ..source.names import Function, Usage, bound_names
from ..source.syntax import parse, parse_afresh

_KEPT_DECORATORS = ("property", "staticmethod", "classmethod")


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
