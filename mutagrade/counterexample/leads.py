"""Reads from a project's code what a search for a difference should try."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from ..calls.leads import Leads
from ..exercise.interface import bound_names
from ..source.code import Edit, Unit
from ..source.syntax import parse_afresh

_LONGEST_STRING = 40

_tree_of = lru_cache(maxsize=32)(parse_afresh)  # also of a long file, which has many survivors


def _constants_in(node: ast.AST) -> Iterator[object]:
    for value in (each.value for each in ast.walk(node) if isinstance(each, ast.Constant)):
        if type(value) is int:
            yield from (value, value - 1, value + 1, -value)
        elif type(value) is float or (type(value) is str and len(value) <= _LONGEST_STRING):
            yield value


def _constants_for(edit: Edit) -> Iterator[object]:
    """Those on its line and in the conditions around it, also where a name of the module stands for one."""
    tree, line = _tree_of(edit.unit.reference), edit.reference_line
    assigned = {
        name: node for name, node in bound_names(tree.body).items() if isinstance(node, ast.Assign | ast.AnnAssign)
    }
    nodes = list(ast.walk(tree))
    on_line = [node for node in nodes if isinstance(node, ast.Constant | ast.Name) and node.lineno == line]
    branches = [node for node in nodes if isinstance(node, ast.If) and node.lineno < line <= (node.end_lineno or 0)]
    for node in (*on_line, *(each for branch in branches for each in ast.walk(branch.test))):
        if isinstance(node, ast.Constant):
            yield from _constants_in(node)
        elif isinstance(node, ast.Name) and node.id in assigned:
            yield from _constants_in(assigned[node.id])


def _callables(units: Iterable[Unit]) -> Iterator[tuple[str, ast.FunctionDef]]:
    for statement in (each for unit in units for each in _tree_of(unit.reference).body):
        if isinstance(statement, ast.FunctionDef):
            yield statement.name, statement
        elif isinstance(statement, ast.ClassDef):
            methods = (each for each in statement.body if isinstance(each, ast.FunctionDef))
            yield from ((statement.name if each.name == "__init__" else each.name, each) for each in methods)


def leads_for(edits: Sequence[Edit], units: Sequence[Unit]) -> Leads:
    """Of two functions with one name, that in a changed file counts."""
    one_per_line = {(edit.unit.path, edit.reference_line): edit for edit in edits}.values()
    constants = {repr(each): each for edit in one_per_line for each in _constants_for(edit)}
    return Leads(list(constants.values()), dict(_callables([*units, *(edit.unit for edit in one_per_line)])))
