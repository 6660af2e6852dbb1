"""Reads the WHY, KIND, CATCHES and CHAPTER comments of tests."""

import ast
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from ..source.syntax import read_text, try_parse

_KEY = re.compile(r"(WHY|KIND|CATCHES|CHAPTER):(.*)")
_TOOL_COMMENT = re.compile(r"(noqa|type:|pragma|fmt:)")


class Header(Struct, frozen=True):
    name: str  # It has the form `test_x` or `TestClass::test_x`.
    why: str = ""
    kind: tuple[str, ...] = ()
    catches: tuple[str, ...] = ()
    chapter: str = ""


def without_parameters(test_name: str) -> str:
    return test_name.partition("[")[0]


def _leading_comments(lines: Iterable[str]) -> Iterator[str]:
    """Yields the run of comments that `lines` starts with, after any blank lines."""
    started = False
    for line in map(str.strip, lines):
        if line.startswith("#"):
            started = True
            yield line.lstrip("#").strip()
        elif line or started:
            return


def _without_remarks(text: str) -> str:
    """Drops what stands in brackets."""
    # After the last `)` no remark can end, and searching there would take quadratic time.
    closed, bracket, rest = text.rpartition(")")
    return re.sub(r"\(.*?\)", " ", closed + bracket) + rest


def _header(name: str, blocks: Iterable[Iterable[str]]) -> Header:
    pieces: dict[str, list[str]] = {}
    for block in blocks:
        key = None
        for comment in block:
            if match := _KEY.match(comment):
                key, comment = match[1], match[2].strip()
            if key and comment and not _TOOL_COMMENT.match(comment):
                pieces.setdefault(key, []).append(comment)
    values = {key: " ".join(comments) for key, comments in pieces.items()}

    def words(key: str) -> tuple[str, ...]:
        listed = _without_remarks(values.get(key, ""))
        return tuple(word for word in re.findall(r"[^,\s]+", listed) if word.lower() not in ("-", "none", "n/a"))

    return Header(name, values.get("WHY", ""), words("KIND"), words("CATCHES"), values.get("CHAPTER", ""))


def _trailing_comments(lines: list[str], start: int, stop: int) -> list[str]:
    upwards = (lines[index] for index in reversed(range(start, stop)))
    return list(_leading_comments(upwards))[::-1]


def _comment_blocks(node: ast.stmt, lines: list[str]) -> Iterator[Iterable[str]]:
    """Yields the comments that may hold a header: above the definition, above its body, and below its docstring."""
    decorators = getattr(node, "decorator_list", [])
    for line in sorted({node.lineno, *(decorator.lineno for decorator in decorators)}):
        # Only comments at the definition's own depth count, since deeper ones end the previous body.
        if line > 1 and lines[line - 2].startswith("#", node.col_offset):
            yield _trailing_comments(lines, 0, line - 1)
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        first = node.body[0]
        start = min(each.lineno for each in (first, *getattr(first, "decorator_list", []))) - 1
        # In a class, comments that touch the first method are that method's.
        if not isinstance(node, ast.ClassDef) or not lines[start - 1].strip():
            yield _trailing_comments(lines, node.lineno, start)
        if ast.get_docstring(node, clean=False) is not None:
            yield _leading_comments(lines[index] for index in range(first.end_lineno or first.lineno, len(lines)))


def _assigned_name(node: ast.Assign) -> str:
    """Returns a target of the form `a` or `a.b.c`, and "" for any other."""
    target, attributes = node.targets[0], []
    while isinstance(target, ast.Attribute):
        attributes.append(target.attr)
        target = target.value
    return ".".join([target.id, *reversed(attributes)]) if isinstance(target, ast.Name) else ""


def _headers(body: list[ast.stmt], lines: list[str], prefix: str = "") -> Iterator[tuple[Header, bool]]:
    """Yields each header, and whether it belongs to a test and not to a class of tests."""
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith("test"):
            yield _header(prefix + node.name, _comment_blocks(node, lines)), True
        elif isinstance(node, ast.ClassDef):
            yield _header(prefix + node.name, _comment_blocks(node, lines)), False
            yield from _headers(node.body, lines, f"{prefix}{node.name}::")
        elif isinstance(node, ast.Assign) and (name := _assigned_name(node)).lower().startswith("test"):
            # Hypothesis makes a test of a state machine with `TestX = Machine.TestCase`.
            is_test = name.startswith("T") and "." not in name
            yield _header(prefix + name, _comment_blocks(node, lines)), is_test


def _read(path: Path) -> list[tuple[Header, bool]]:
    text = read_text(path)
    tree = try_parse(text)
    return list(_headers(tree.body, text.split("\n"))) if tree else []


def catalogue(files: Iterable[Path]) -> list[Header]:
    return [header for file in files for header, is_test in _read(file) if is_test]


class HeaderIndex:
    """Finds the header of a collected test, or failing that of its class."""

    def __init__(self) -> None:
        self._files: dict[str, dict[str, Header]] = {}

    def lookup(self, file: str, name: str) -> Header:
        if file not in self._files:
            self._files[file] = {header.name: header for header, _ in _read(Path(file))}
        function = without_parameters(name)
        for owner in (function, function.rpartition("::")[0]):
            header = self._files[file].get(owner)
            if header and header != Header(owner):  # A header with only a name says nothing.
                return header
        return Header(function)
