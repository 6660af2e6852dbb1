"""The stub that a learner starts from, whether they have begun, and what an upgrade adds."""

import ast
import re
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from ..errors import ExerciseError
from ..source.code import Unit
from ..source.syntax import parse, parse_afresh, split_lines, try_parse
from .signatures import Departure, departures, differences

_MARKER = re.compile(r"(?P<indent>\s*)#\s*SOLUTION-(?P<edge>BEGIN|END)\b[ \t]*(?P<owner>\S*).*")
_FUTURE_IMPORT = "from __future__ import annotations"


class Region(NamedTuple):
    """The lines that a pair of SOLUTION markers wrapped, which are `Marked.lines[start:stop]`."""

    owner: str
    indent: str
    start: int
    stop: int


class Marked(NamedTuple):
    """A reference's lines without the markers, and the regions that they wrapped."""

    lines: list[str]
    regions: list[Region]
    marker_lines: list[int]

    @property
    def clean(self) -> str:
        return "".join(self.lines)

    def own_lines(self, owner: str, inherited: str) -> frozenset[int] | None:
        """Returns the line numbers in the regions of `owner`, or None if it has no region.

        A marker with no id may wrap an earlier owner's code, so a region found in `inherited` is left out.
        """
        own = [region for region in self.regions if region.owner == owner and self._in_context(region) not in inherited]
        if not own:
            return None
        return frozenset(index + 1 for region in own for index in range(region.start, region.stop))

    def _in_context(self, region: Region) -> str:
        """Returns the region with the line above it, which tells equal bodies of different functions apart."""
        return "".join(self.lines[max(region.start - 1, 0) : region.stop])

    def stub(self, empties: Callable[[str], bool] = lambda owner: True) -> str:
        """Returns the text with NotImplementedError in the regions of the owners that `empties` accepts."""
        lines = list(self.lines)
        for region in reversed(self.regions):
            if empties(region.owner):
                lines[region.start : region.stop] = [f'{region.indent}raise NotImplementedError("{region.owner}")\n']
        return "".join(lines)


def read_markers(text: str, default_owner: str, filename: str) -> Marked:
    lines: list[str] = []
    regions: list[Region] = []
    marker_lines: list[int] = []
    opened: Region | None = None
    for number, line in enumerate(split_lines(text), 1):
        marker = _MARKER.fullmatch(line.rstrip())
        if marker is None:
            lines.append(line)
            continue
        marker_lines.append(number)
        if marker["edge"] == "BEGIN" and opened is None:
            opened = Region(marker["owner"] or default_owner, marker["indent"], start=len(lines), stop=len(lines))
        elif marker["edge"] == "END" and opened is not None:
            regions.append(opened._replace(stop=len(lines)))
            opened = None
        else:
            problem = f"SOLUTION-{marker['edge']} is out of turn"
            raise ExerciseError(f"{filename}, line {number}: {problem}. Pair the markers.")
    if opened is not None:
        raise ExerciseError(f"{filename}: a SOLUTION-BEGIN has no SOLUTION-END. Add one.")
    return Marked(lines, regions, marker_lines)


def _is_docstring_or_ellipsis(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _before(node: ast.stmt, lines: list[str]) -> str:
    """Returns what stands before the statement on its first line."""
    return lines[node.lineno - 1].encode()[: node.col_offset].decode()  # The offset counts bytes.


def _add_raise(lines: list[str], function: ast.FunctionDef | ast.AsyncFunctionDef, statement: str) -> None:
    """Ends the body with `statement`, which takes the place of a last `pass` or `...`."""
    first, last = function.body[0], function.body[-1]
    before_body, end = _before(first, lines), (last.end_lineno or last.lineno) - 1
    starts_on_def_line = bool(before_body.strip())
    indent = f"{_before(function, lines)}    " if starts_on_def_line else before_body
    has_placeholder = isinstance(last, ast.Pass) or ast.unparse(last) == "..."

    lines.insert(end + 1, indent + statement)
    if has_placeholder:
        rest_of_line = _before(last, lines).rstrip().removesuffix(";")
        lines[end : end + 1] = [rest_of_line] if rest_of_line else []
    if starts_on_def_line and not (has_placeholder and first is last):
        start = first.lineno - 1
        lines[start : start + 1] = [before_body.rstrip(), indent + lines[start].removeprefix(before_body)]


def _space_out_definitions(lines: list[str], tree: ast.Module) -> None:
    """Puts two blank lines before each top-level definition, where a .pyi has one."""
    for node in reversed(tree.body):
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            opening = re.compile(rf"(async def|def|class)\s+{node.name}\b")
            at = next((index for index, line in enumerate(lines) if opening.match(line)), 0) - len(node.decorator_list)
            if at > 1 and not lines[at - 1] and lines[at - 2]:
                lines.insert(at, "")


def _add_future_import(lines: list[str], tree: ast.Module) -> None:
    if ast.get_docstring(tree):
        below_docstring = tree.body[0].end_lineno
        lines[below_docstring:below_docstring] = ["", _FUTURE_IMPORT]
    else:
        lines[:0] = [_FUTURE_IMPORT, ""]


def stub_from_contract(contract: str, exercise_id: str) -> str:
    tree = parse(contract)
    lines = contract.split("\n")
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    for function in sorted(functions, key=lambda node: -node.lineno):  # Going upwards keeps line numbers valid.
        _add_raise(lines, function, f'raise NotImplementedError("{exercise_id}")')
    _space_out_definitions(lines, tree)
    # A .pyi may name a class before it is defined; a module may not.
    if any(isinstance(node, ast.ClassDef) for node in tree.body) and "from __future__" not in contract:
        _add_future_import(lines, tree)
    return "\n".join(lines)


def _skeleton(text: str) -> str | None:
    """Returns the code of `text`, without comments, docstrings, layout or the text of NotImplementedError."""
    try:
        tree = parse_afresh(text)
    except SyntaxError:
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = [statement for statement in node.body if not _is_docstring_or_ellipsis(statement)]
        elif isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
            node.exc = node.exc.func
    try:
        return ast.dump(tree)
    except (RecursionError, ValueError):  # The tree is too deep, or an integer is too long to print.
        return None


def is_untouched(text: str, unit: Unit) -> bool:
    """Returns whether `text` has the same code as one of the unit's stubs."""
    asks_for_values = unit.has_derived_contract and " = None" in (unit.contract or "")
    if "NotImplementedError" not in text and not (unit.has_authors_stub or (asks_for_values and "None" in text)):
        return False  # A reference with no markers is its own stub.
    skeleton = _skeleton(text)
    return skeleton is not None and any(skeleton == _skeleton(stub) for stub in unit.stubs)


class Progress(Enum):
    UNTOUCHED = auto()
    BEGUN = auto()
    UNCLEAR = auto()  # The upgrade changes only behaviour, or the file does not parse.


def changes(unit: Unit) -> dict[str, Departure]:
    """Returns the contract's names that the previous owner's version lacks, or defines otherwise."""
    return departures(unit, unit.predecessor.reference) if unit.predecessor else {}


def names_of_later_upgrades(unit: Unit) -> list[str]:
    """Returns the contract's names that only a later owner's version has."""
    unmet = differences(unit.contract, unit.reference) if unit.is_superseded else {}
    return [name for name, departure in unmet.items() if departure.is_missing]


def _upgrade_progress(unit: Unit, text: str) -> Progress:
    asked = changes(unit)
    if unit.predecessor is None or not asked or try_parse(text) is None:
        return Progress.UNCLEAR
    unmet, unlike_before = departures(unit, text), differences(unit.predecessor.reference, text)

    def is_as_before(name: str) -> bool:
        if name not in unmet:
            return False
        return unmet[name].is_missing or not (asked[name].is_missing or name in unlike_before)

    return Progress.UNTOUCHED if all(map(is_as_before, asked)) else Progress.BEGUN


def progress_in(unit: Unit, text: str | None) -> Progress:
    if text is None or is_untouched(text, unit):
        return Progress.UNTOUCHED
    return _upgrade_progress(unit, text) if unit.predecessor else Progress.BEGUN
