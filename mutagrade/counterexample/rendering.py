"""Writes proposed tests as a file."""

import ast
import re
import sys
import textwrap
from collections.abc import Collection, Iterable, Mapping, Sequence

from ..source.code import Edit, Unit
from ..source.names import bound_in_scope, bound_names
from ..source.syntax import parse
from ..text import count, printable
from .proposals import Proposal

SIGNATURE = '"""Tests that close gaps in a suite for'
_PINS = """They pin today's behaviour, right or wrong: each expected value is what the code gave when they were written.
Keep those that say what you mean."""
_COMMENT_WIDTH, _LONGEST_IMPORT = 96, 88


def _comments(why: str, catches: Sequence[str], with_headers: bool) -> list[str]:
    wrapper = textwrap.TextWrapper(
        _COMMENT_WIDTH, subsequent_indent="  " if with_headers else "", break_long_words=False, break_on_hyphens=False
    )
    entries = [why]
    if with_headers:
        entries = [f"WHY: {why}", "KIND: regression", *([f"CATCHES: {', '.join(catches)}"] if catches else [])]
    return [f"# {line}" for entry in entries for line in wrapper.wrap(entry)]


def _from_import(module: str, names: str) -> str:
    line = f"from {module} import {names}"
    if len(line) <= _LONGEST_IMPORT:
        return line
    return "\n".join([f"from {module} import (", *(f"    {name}," for name in names.split(", ")), ")"])


def _import_blocks(statements: Iterable[ast.stmt], own_modules: Collection[str]) -> list[str]:
    """Groups and sorts the imports as isort does: the standard library, then other libraries, then the code."""
    plain, names = set[tuple[str, str]](), dict[str, set[str]]()
    for each in statements:
        if isinstance(each, ast.Import):
            plain.update((alias.name, f"import {ast.unparse(alias)}") for alias in each.names)
        elif isinstance(each, ast.ImportFrom):
            names.setdefault("." * each.level + (each.module or ""), set()).update(map(ast.unparse, each.names))
    lines = sorted(plain)
    for module, taken in sorted(names.items()):
        apart = sorted(name for name in taken if " as " in name or name == "*")
        together = [", ".join(sorted(taken.difference(apart)))] if taken.difference(apart) else []
        lines += [(module, _from_import(module, each)) for each in (*together, *apart)]
    tops = {module.partition(".")[0] for module in own_modules} | {"", "strategies"}
    blocks: list[list[str]] = [[], [], []]
    for module, line in lines:
        top = module.partition(".")[0]
        blocks[2 if top in tops else 0 if top in sys.stdlib_module_names else 1].append(line)
    return ["\n".join(block) for block in blocks]


def _function(proposal: Proposal, comments: Sequence[str]) -> str:
    body = [*comments, *(line for line in proposal.body.split("\n") if not line.startswith("import "))]
    head = [*(f"@{each}" for each in proposal.decorators), f"def {proposal.name}({proposal.parameters}):"]
    return "\n".join([*head, textwrap.indent("\n".join(body), "    ").rstrip()])


def _file(docstring: str, comments: Mapping[Proposal, Sequence[str]], homes: Mapping[str, str]) -> str:
    """Whatever else a test needs stands right before the first test that needs it."""
    statements: dict[str, ast.stmt] = {}
    for proposal, heading in comments.items():
        imports = [line for line in proposal.body.split("\n") if line.startswith("import ")]
        statements |= {
            text: parse(text).body[0] for text in (*imports, *proposal.preamble, _function(proposal, heading))
        }
    used = {node.id for each in statements.values() for node in ast.walk(each) if isinstance(node, ast.Name)}
    used -= bound_in_scope(list(statements.values()))
    own = [ast.ImportFrom(homes[name], [ast.alias(name)], 0) for name in used.intersection(homes)]
    head = "\n\n".join(filter(None, [docstring, *_import_blocks([*statements.values(), *own], set(homes.values()))]))
    rest = [text for text, each in statements.items() if not isinstance(each, ast.Import | ast.ImportFrom)]
    return "\n\n\n".join([head, *rest]) + "\n"


def _importable(unit: Unit) -> set[str]:
    return {name for name in bound_names(parse(unit.contract or unit.reference).body) if not name.startswith("_")}


def _import_name(unit: Unit, imported: Collection[str]) -> str:
    return next((name for name in (unit.module, *unit.aliases) if name in imported), unit.import_name)


def render_tests(
    title: str,
    units: Sequence[Unit],
    imported: Collection[str],
    proposals: Sequence[Proposal],
    catches: Mapping[str, Sequence[str]],
    *,
    with_headers: bool,
) -> str:
    """A unit is imported by its name among `imported`, so that the tests run wherever the user's suite does."""
    bodies = {proposal: _comments(proposal.why, catches.get(proposal.name, ()), with_headers) for proposal in proposals}
    homes = {name: _import_name(unit, imported) for unit in units for name in _importable(unit)}
    return _file(f'{SIGNATURE} {title}. Each passes on every known right solution."""', bodies, homes)


def _catches(edits: Sequence[Edit]) -> str:
    lines: dict[str, set[int]] = {}
    for edit in edits:
        lines.setdefault(edit.unit.reference_path, set()).add(edit.line)
    places = "; ".join(f"{file}:{', '.join(map(str, sorted(numbers)))}" for file, numbers in lines.items())
    return printable(f"Kills {count(len(edits), 'mutant')} at {places}.")


def render_pins(name: str, tests: Mapping[Proposal, Sequence[Edit]], homes: Mapping[str, str]) -> str:
    """Returns a project's file of tests. Each comes with the edits that it catches. `homes` has each name's module."""
    title = name if re.fullmatch(r"[\w./, -]{1,50}", name) else "this project"
    comments = {
        proposal: _comments(f"{proposal.why} " * proposal.is_favoured + _catches(edits), (), False)
        for proposal, edits in tests.items()
    }
    return _file(f'{SIGNATURE} {title}.\n\n{_PINS}\n"""', comments, homes)
