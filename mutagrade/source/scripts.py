"""Tells a script, whose work is done by its top-level statements, from a module, where those only define things."""

import ast
import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from .cells import is_notebook
from .code import Unit
from .names import Function, in_scope, is_main_guard
from .outline import Script
from .syntax import parse, try_parse

_MAY_BE_PROGRAM = re.compile(r"\b(input\(|parse_args\(|stdin\b|sys\.argv\b)")
_STDIN = re.compile(r"(sys\.)?stdin(\.buffer)?")
_READS_INPUT = re.compile(r"input|.*\.parse_args")
_ONLY_INSPECTS = ("getattr", "hasattr", "isinstance")


def _reads_input(node: ast.AST, own_functions: Collection[str]) -> bool:
    match node:
        case ast.Call(func=function, args=arguments):
            name = ast.unparse(function)
            is_handed_stdin = name not in _ONLY_INSPECTS and any(
                _STDIN.fullmatch(ast.unparse(each)) for each in arguments
            )
            return is_handed_stdin or (name not in own_functions and bool(_READS_INPUT.fullmatch(name)))
        case ast.Attribute(value=source, attr=method) if method.startswith("read"):
            return bool(_STDIN.fullmatch(ast.unparse(source)))
        case ast.For(iter=source) | ast.comprehension(iter=source):
            return bool(_STDIN.fullmatch(ast.unparse(source)))
    return False


def _reads_an_argument(node: ast.AST) -> bool:
    match node:
        case ast.Subscript(value=source, slice=ast.Constant(int(position))):
            return position > 0 and ast.unparse(source) == "sys.argv"
    return False


def run_on_import(body: Sequence[ast.stmt]) -> list[ast.AST]:
    return list(in_scope([each for each in body if not is_main_guard(each)]))


def reads_input_on_import(body: Sequence[ast.stmt]) -> bool:
    own_functions = {each.name for each in body if isinstance(each, Function)}
    return any(_reads_input(node, own_functions) for node in run_on_import(body))


@lru_cache(maxsize=32)
def _needs_a_user(text: str) -> bool:
    tree = try_parse(text) if _MAY_BE_PROGRAM.search(text) else None
    return bool(tree and (reads_input_on_import(tree.body) or any(map(_reads_an_argument, run_on_import(tree.body)))))


def _asks_for_computed_variables(unit: Unit) -> bool:
    """Beside the functions of a plain file, a variable is a constant, and any other statement is a demonstration."""
    owed = parse(unit.contract).body if unit.contract and unit.has_derived_contract else []
    has_variables = any(isinstance(each, ast.Assign) for each in owed)
    has_definitions = any(isinstance(each, Function | ast.ClassDef) for each in owed)
    return has_variables and (is_notebook(unit.reference) or not has_definitions)


def script_kind(unit: Unit) -> Script:
    if unit.is_program or _needs_a_user(unit.reference):
        return "program"
    return "variables" if _asks_for_computed_variables(unit) else ""
