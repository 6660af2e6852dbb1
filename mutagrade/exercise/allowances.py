"""What a lenient check adds to a solution that departs from its contract, and what it tells the learner."""

import ast
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ..source.code import Unit
from ..source.syntax import parse, read_text, try_parse
from .cells import with_line_named
from .interface import bound_names, suite_trees
from .model import Exercise
from .signatures import departures, names_missing

_STAND_INS = "__import__('importlib').import_module('mutagrade.calls.stand_ins')"


class Allowed(NamedTuple):
    text: str
    notes: list[str]


def keywords_passed(exercise: Exercise) -> set[str]:
    """Every name that the tests, the inputs or the probe may pass an argument by."""
    files: list[Path] = [file for file in (exercise.known.inputs, exercise.known.probe) if file]
    trees = [*suite_trees(exercise.project.suite), *filter(None, (try_parse(read_text(file)) for file in files))]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    keys = [key for node in nodes if isinstance(node, ast.Dict) for key in node.keys]
    quoted = {key.value for key in keys if isinstance(key, ast.Constant) and isinstance(key.value, str)}
    return quoted | {node.arg for node in nodes if isinstance(node, ast.keyword) and node.arg}


def _stand_ins(unit: Unit, text: str) -> Allowed:
    """A test file that imports one missing name would otherwise lose all its tests."""
    owed = bound_names(parse(unit.contract or "").body)
    lines, notes = [], []
    for name in names_missing(unit, text):
        maker = "missing_class" if isinstance(owed.get(name), ast.ClassDef) else "missing_function"
        lines.append(f"{name} = {_STAND_INS}.{maker}({name!r})\n")
        notes.append(f"{name} is missing, so the tests that use it fail. The rest was graded.")
    return Allowed("".join(lines), notes)


def allowed_for(unit: Unit, text: str, keywords: Collection[str]) -> Allowed:
    """`text` with further lines at its end, where it needs any. It must parse."""
    added, notes = _stand_ins(unit, text)
    for name, departure in departures(unit, text).items():
        passed = {wanted: given for wanted, given in departure.renamed.items() if wanted in keywords}
        if passed:
            added += f"{_STAND_INS}.accept_keywords(globals(), {name!r}, {passed!r})\n"
        if departure.renamed and (passed or not unit.has_derived_contract):
            pairs = " and ".join(f"{given} for {wanted}" for wanted, given in departure.renamed.items())
            notes.append(f"{name} has other parameter names than the contract: {pairs}. That was accepted.")
        elif not (departure.renamed or departure.is_missing_at_top or unit.has_derived_contract):
            notes.append(f"{with_line_named(departure.message, text)} The rest was graded.")
    return Allowed(text + added, notes)
