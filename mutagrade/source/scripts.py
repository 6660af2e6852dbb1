"""Tells a script, whose work is done by its top-level statements, from a module, where those only define things."""

import ast
import re
from functools import lru_cache

from .cells import is_notebook
from .code import Unit
from .names import Function, in_scope, is_main_guard
from .outline import Script
from .syntax import parse, try_parse

_MAY_READ_INPUT = re.compile(r"\binput\(|\bparse_args\(|\bsys\.(stdin|argv)\b")
_READS_INPUT = re.compile(r"input|.*\.parse_args|sys\.stdin\.read\w*")


def _takes_input(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=function):
            return bool(_READS_INPUT.fullmatch(ast.unparse(function)))
        case ast.For(iter=source) | ast.comprehension(iter=source):
            return ast.unparse(source) == "sys.stdin"
        case ast.Subscript(value=source, slice=ast.Constant(int(position))):
            return position > 0 and ast.unparse(source) == "sys.argv"
    return False


@lru_cache(maxsize=32)
def _reads_input_on_import(text: str) -> bool:
    tree = try_parse(text) if _MAY_READ_INPUT.search(text) else None
    return bool(tree and any(map(_takes_input, in_scope([each for each in tree.body if not is_main_guard(each)]))))


def _asks_for_computed_variables(unit: Unit) -> bool:
    """Beside the functions of a plain file, a variable is a constant, and any other statement is a demonstration."""
    owed = parse(unit.contract).body if unit.contract and unit.has_derived_contract else []
    has_variables = any(isinstance(each, ast.Assign) for each in owed)
    has_definitions = any(isinstance(each, Function | ast.ClassDef) for each in owed)
    return has_variables and (is_notebook(unit.reference) or not has_definitions)


def script_kind(unit: Unit) -> Script:
    if unit.is_program or _reads_input_on_import(unit.reference):
        return "program"
    return "variables" if _asks_for_computed_variables(unit) else ""
