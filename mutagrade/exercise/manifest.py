"""Adds learned mutants to an exercise's folder."""

import json
import tomllib
from collections.abc import Collection, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from ..errors import ExerciseError
from ..files import write_atomically, write_new
from ..source.code import LEARNED
from ..source.syntax import read_text


class NewMutant(NamedTuple):
    id: str
    text: str
    name: str
    symptom: str

    @property
    def file(self) -> str:
        return f"mutants/{LEARNED}/{self.id}.py"


def toml_value(value: object) -> str:
    """JSON's strings, numbers, booleans and arrays are TOML's too."""
    return json.dumps(value, ensure_ascii=False, default=str)


def free_ids(taken: Collection[str]) -> Iterator[str]:
    return (name for number in count(1) if (name := f"c{number:02}") not in taken)


def _entry(mutant: NewMutant) -> str:
    values = {"id": mutant.id, "set": LEARNED, "name": mutant.name, "symptom": mutant.symptom, "hint": ""}
    return "[[mutant]]\n" + "".join(f"{key} = {toml_value(value)}\n" for key, value in values.items())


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
