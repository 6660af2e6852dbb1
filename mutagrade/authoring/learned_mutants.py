"""Keeps a student's program as a mutant, cut down to the code that the task needs."""

import ast
import builtins
import keyword
import re
import tomllib
from collections.abc import Collection, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

import tomli_w

from ..errors import ExerciseError
from ..files import write_atomically, write_new
from ..source.code import LEARNED
from ..source.names import bound_names
from ..source.syntax import parse_afresh, read_text

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+|[^\W\da-zA-Z_]+")
_SHORTEST_NAME, _SHORTEST_NUMBER = 3, 5
_PYTHON_WORDS = {word.lower() for word in (*keyword.kwlist, *dir(builtins), *dir(list), *dir(str), *dir(dict))}


class _WithoutRemarks(ast.NodeTransformer):
    """Drops docstrings, other bare strings, and printing."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        is_print = isinstance(node.value, ast.Call) and ast.unparse(node.value.func) == "print"
        return None if is_print or isinstance(node.value, ast.Constant | ast.JoinedStr) else node

    def generic_visit(self, node: ast.AST) -> ast.AST:
        blocks = [name for name in ("body", "finalbody") if isinstance(vars(node).get(name), list) and vars(node)[name]]
        super().generic_visit(node)
        for name in blocks:
            setattr(node, name, getattr(node, name) or [ast.Pass()])
        return node


def _needed(statements: list[ast.stmt], owed: Collection[str]) -> list[ast.stmt]:
    """The imports, and what defines the owed names or those that they use."""
    kept = {each for each in statements if isinstance(each, ast.Import | ast.ImportFrom)} | set[ast.stmt]()
    names = set(owed)
    while added := [each for each in statements if each not in kept and names & bound_names([each]).keys()]:
        kept.update(added)
        names.update(node.id for each in added for node in ast.walk(each) if isinstance(node, ast.Name))
    return [each for each in statements if each in kept]


def stripped(text: str, owed: Collection[str]) -> str:
    tree = _WithoutRemarks().visit(parse_afresh(text))
    return "\n\n\n".join(map(ast.unparse, _needed(tree.body, owed))) + "\n"


def _words(text: str) -> set[str]:
    return {word.casefold() for word in _WORD.findall(text)}


def mentions(text: str, student: str, reference: str) -> bool:
    """Whether `text` holds a part of the student's name or number that is no ordinary word of such code."""
    parts = {word for word in _words(student) if len(word) >= (_SHORTEST_NUMBER if word.isdigit() else _SHORTEST_NAME)}
    return bool((parts - _PYTHON_WORDS - _words(reference)) & _words(text))


class NewMutant(NamedTuple):
    id: str
    text: str
    name: str
    symptom: str

    @property
    def file(self) -> str:
        return f"mutants/{LEARNED}/{self.id}.py"


def free_ids(taken: Collection[str]) -> Iterator[str]:
    return (name for number in count(1) if (name := f"c{number:02}") not in taken)


def _entry(mutant: NewMutant) -> str:
    values = {"id": mutant.id, "set": LEARNED, "name": mutant.name, "symptom": mutant.symptom, "hint": ""}
    return "[[mutant]]\n" + tomli_w.dumps(values)


def add_mutants(root: Path, mutants: Sequence[NewMutant]) -> None:
    """All of them or none, since a file without its entry would make the exercise unreadable."""
    path = root / "mutants" / "manifest.toml"
    text = "\n".join([*([read_text(path)] if path.exists() else []), *map(_entry, mutants)])
    try:
        tomllib.loads(text)
    except ValueError as error:
        raise ExerciseError(f"{path} cannot take more entries ({error}). Write its mutants as [[mutant]].") from error
    written = []
    try:
        for mutant in mutants:
            write_new(root / mutant.file, mutant.text)
            written.append(root / mutant.file)
        write_atomically(path, text)
    except BaseException:
        for file in written:
            file.unlink()
        raise
