"""Turns a notebook's cell into plain Python. IPython reads its own syntax, and this decides what each magic does."""

import ast
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

from IPython.core.inputtransformer2 import TransformerManager

from ...source.names import in_scope
from ...source.syntax import parse_loosely, replace_nodes, split_lines
from .limits import MAX_TRANSFORMED, Allowance

RUN_IN_PLACE = ("time", "capture", "prun")
WRITE_A_FILE = ("writefile", "file")
_HOLD_PYTHON = (*RUN_IN_PLACE, "timeit", "python", "python3")


class PlainCell(NamedTuple):
    code: str  # Each line keeps its number.
    magic: str = ""  # The cell starts with this cell magic.
    written: str = ""  # The cell is saved as the module of this name.
    defers_annotations: bool = False


def _shell_call(node: ast.AST) -> tuple[str, ...]:
    """Returns the method and the arguments of a call such as `get_ipython().system("ls")`, or else nothing."""
    match node:
        case ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython")), method), arguments):
            return (method, *(str(each.value) if isinstance(each, ast.Constant) else "" for each in arguments))
    return ()


def _module_in(arguments: str) -> str:
    """Returns the module that `%run` is given, or "" if it cannot be imported."""
    words = [word.strip("'\"") for word in arguments.split() if not word.startswith("-")]
    path = PurePosixPath(words[0] if words else "")
    parts = (*path.parent.parts, path.stem)
    return ".".join(parts) if all(map(str.isidentifier, parts)) else ""


def _replacements(tree: ast.Module) -> dict[ast.stmt | ast.expr, str]:
    """Shell lines and most magics act outside the code, so they do nothing here."""
    found: dict[ast.stmt | ast.expr, str] = {}
    statements = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        match _shell_call(call):
            case ("run_line_magic", "time", code) if "\n" not in code:
                found[call] = code or "None"
            case ("run_line_magic", "run", arguments) if call in statements and (module := _module_in(arguments)):
                found[call] = f"from {module} import *"
            case ("getoutput", _):
                found[call] = "[]"
            case ("run_line_magic" | "run_cell_magic" | "magic" | "system", *_):
                found[call] = "None"
    for node in in_scope(tree.body):
        match node:
            case ast.Global() | ast.ImportFrom("__future__"):  # A module allows these only at its top.
                found[node] = "pass"
            case ast.Compare(ast.Name("__name__") as name):
                found[name] = '"__main__"'
    return found


def _with_line_numbers(transformed: str, code: str) -> Iterator[str]:
    """Puts back the lines that IPython takes out: the blank ones at the start, and the continuations of a magic."""
    lines = split_lines(code)
    blank = list(takewhile(str.isspace, lines))
    rest = iter(lines[len(blank) :])
    yield "\n" * len(blank)
    for line in split_lines(transformed):
        yield line
        while next(rest, "").endswith("\\\n") and "get_ipython()" in line:
            yield "\n"


class CellReader(TransformerManager):
    def __init__(self, name: str, admit: Callable[[str], str]) -> None:
        """`admit` screens each text before it is parsed."""
        super().__init__()  # type: ignore[no-untyped-call]
        self._name, self._admit = name, admit
        self._work = Allowance(MAX_TRANSFORMED, "has too many magics in long cells. Split them")

    def do_one_token_transform(self, lines: list[str]) -> tuple[bool, list[str]]:
        """IPython reads the whole cell again for each magic in it."""
        self._work.spend(sum(map(len, lines)), self._name)
        result: tuple[bool, list[str]] = super().do_one_token_transform(lines)  # type: ignore[no-untyped-call]
        return result

    def _parsed(self, code: str) -> tuple[str, ast.Module]:
        with suppress(SyntaxError):
            return code, parse_loosely(self._admit(code))
        with suppress(SyntaxError, RuntimeError, ValueError):  # Python's own message then says what is wrong.
            code = "".join(_with_line_numbers(self.transform_cell(code), code))
        return code, parse_loosely(self._admit(code))

    def read(self, code: str) -> PlainCell:
        """Raises SyntaxError if IPython could not run the cell either."""
        code, tree = self._parsed(code)
        first = tree.body[0] if len(tree.body) == 1 else None
        match _shell_call(first.value) if isinstance(first, ast.Expr) else ():
            case ("run_cell_magic", magic, arguments, body):
                file = PurePosixPath(arguments.rpartition(" ")[2].strip("'\""))
                written = file.stem if magic in WRITE_A_FILE and file.suffix == ".py" else ""
                if not (written or magic in _HOLD_PYTHON):
                    return PlainCell("")
                code, tree = self._parsed("\n" * tree.body[0].lineno + body.removesuffix("\n") + "\n")
                return _plain(code, tree)._replace(magic=magic, written=written)
        return _plain(code, tree)


def _plain(code: str, tree: ast.Module) -> PlainCell:
    futures = (each for each in tree.body if isinstance(each, ast.ImportFrom) and each.module == "__future__")
    defers_annotations = any(alias.name == "annotations" for each in futures for alias in each.names)
    return PlainCell(replace_nodes(code, _replacements(tree)), defers_annotations=defers_annotations)
