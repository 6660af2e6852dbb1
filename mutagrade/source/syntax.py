"""Reading Python text without running it."""

import ast
import io
import re
import threading
import tokenize
import unicodedata
import warnings
from array import array
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import accumulate
from pathlib import Path, PurePath
from types import CodeType
from typing import TypeVar

from ..errors import ExerciseError
from .cells import is_notebook

Node = TypeVar("Node", bound=ast.stmt | ast.expr)

# These are Unicode's categories for quotes, spaces, invisible marks, dashes and mathematical signs.
_TYPOGRAPHIC_CATEGORIES = ("Pi", "Pf", "Zs", "Cf", "Pd", "Sm")
_LONGEST_KEPT = 20_000  # The limit is in characters. A tree takes a hundred times the memory of its text.
_STRING_OR_COMMENT = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|#.*""")
_PARSING = threading.Lock()  # The warning filters are global.


def split_lines(text: str) -> list[str]:
    """Returns the lines with their newlines. Unlike `str.splitlines`, it does not break at a form feed or the like."""
    return io.StringIO(text, newline="\n").readlines()


@lru_cache(maxsize=16)
def _line_starts(text: str) -> Sequence[int]:
    return array("I", accumulate(map(len, split_lines(text)), initial=0))


def span_of_lines(text: str, first: int, last: int) -> tuple[int, int]:
    """Returns where line `first` starts and line `last` ends, counting from 1."""
    starts = _line_starts(text)
    return starts[first - 1], starts[last]


def without_comment(line: str) -> str:
    return _STRING_OR_COMMENT.sub(lambda match: match[1] or "", line).rstrip()


def saved_bytes(path: Path, text: str) -> bytes:
    """Returns the file's bytes, or none if they are just this text in UTF-8."""
    data = path.read_bytes()
    return b"" if data == text.encode(errors="replace") else data


def read_text(path: Path) -> str:
    """Reads a file of an exercise or a project as Python would, with a newline at its end."""
    try:
        with tokenize.open(path) as file:
            text = file.read()
    except OSError as error:
        raise ExerciseError(f"cannot read {path}: {error.strerror}") from error
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise ExerciseError(f"cannot read {path}: {error}. Save it as UTF-8.") from error
    except ValueError as error:
        raise ExerciseError(f"cannot read {str(path)!r}: no file can have that name") from error
    return text if text.endswith("\n") or not text else text + "\n"


@contextmanager
def _parsing() -> Iterator[None]:
    with _PARSING, warnings.catch_warnings(action="ignore"):
        try:
            yield
        except (RecursionError, MemoryError):
            raise SyntaxError("the code is nested too deeply") from None
        except ValueError as error:
            raise SyntaxError(str(error)) from None


def compile_module(text: str | bytes, path: str, *, may_await: bool = False) -> CodeType:
    """A notebook may always await at its top level."""
    may_await = may_await or (isinstance(text, str) and is_notebook(text))
    code: CodeType = compile(text, path, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT * may_await, dont_inherit=True)
    return code


def parse_afresh(text: str | bytes, *, may_await: bool = False) -> ast.Module:
    """Returns a tree that the caller may change. Raises SyntaxError for anything that Python would refuse to import."""
    with _parsing():
        compile_module(text, "<source>", may_await=may_await)  # Compiling first frees its memory for the tree.
        return ast.parse(text)


def parse_loosely(text: str) -> ast.Module:
    """Checks only the grammar, and not where a statement stands."""
    with _parsing():
        return ast.parse(text)


_parse_and_keep = lru_cache(maxsize=16)(parse_afresh)  # Reading one submission asks for its tree several times.


def parse(text: str | bytes) -> ast.Module:
    """Parses as `parse_afresh` does, but the tree may be shared, so it must not be changed."""
    return _parse_and_keep(text) if len(text) <= _LONGEST_KEPT else parse_afresh(text)


def replace_nodes(text: str, replacements: Mapping[Node, str]) -> str:
    """Replaces each node with one line of code, padded with empty lines so that the rest keep their numbers."""
    lines = [line.encode() for line in split_lines(text)]  # Columns count bytes.
    for node in sorted(replacements, key=lambda each: (each.lineno, each.col_offset), reverse=True):
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))) - 1
        last = (node.end_lineno or node.lineno) - 1
        before, after = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
        lines[first : last + 1] = [before + replacements[node].encode() + after, *[b"\n"] * (last - first)]
    return b"".join(lines).decode()


def try_parse(text: str | bytes) -> ast.Module | None:
    try:
        return parse(text)
    except SyntaxError:
        return None


def explain_syntax_error(error: SyntaxError, text: str) -> str:
    """Returns `line 3: ...`, naming any character that a word processor or a web page may have put there."""
    lines = text.split("\n")
    line = lines[error.lineno - 1] if error.lineno and error.lineno <= len(lines) else ""
    where = f"line {error.lineno}: " if error.lineno else ""
    column = max((error.offset or 1) - 1, 0)
    at_error, code = line[column : column + 1], line.partition("#")[0]
    for character in at_error + code:
        if not character.isascii() and unicodedata.category(character) in _TYPOGRAPHIC_CATEGORIES:
            name = f"{character!r} (U+{ord(character):04X} {unicodedata.name(character, '')})"
            return f"{where}the character {name} is not Python. Retype it in a code editor."
    return f"{where}syntax error: {error.msg}"


def text_if_any(path: PurePath) -> str | None:
    return read_text(Path(path)) if Path(path).is_file() else None
