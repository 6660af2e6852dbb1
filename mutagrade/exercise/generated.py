"""Mutants from mutmut's generator, under the names that `mutmut results` gives them."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from .. import timeouts
from ..errors import HarnessError
from .code import Edit, Mutant, differing_span
from .project import Project

_BRIDGE = Path(__file__).with_name("mutmut_bridge.py")
# Collecting garbage while libcst loads would take a third of the time.
_RUN_BRIDGE = "import gc, runpy, sys; gc.disable(); runpy.run_path(sys.argv[1], run_name='__main__')"


class Mutation(Struct, frozen=True):
    name: str
    function: str
    number: int
    line: int | None  # where the changed node starts
    start: int
    end: int
    replacement: str


class _Rewrite(Struct):
    """A mutation as the bridge reports it: the new text of the whole top-level statement."""

    name: str
    function: str
    number: int
    line: int | None
    offset: int
    length: int
    text: str

    def narrowed(self, reference: str) -> Mutation:
        start, end, replacement = differing_span(reference[self.offset : self.offset + self.length], self.text)
        return Mutation(
            self.name, self.function, self.number, self.line, self.offset + start, self.offset + end, replacement
        )


def generate_mutations(project: Project) -> dict[str, list[Mutation]]:
    """The mutations of each unit, by its module's name."""
    options = {"source_paths": ["source"], **project.mutmut_options}
    settings = "".join(f"{key} = {json.dumps(value)}\n" for key, value in options.items())
    with tempfile.TemporaryDirectory(prefix="mutagrade-") as folder:
        Path(folder, "pyproject.toml").write_text(f"[tool.mutmut]\n{settings}", encoding="utf-8")
        try:
            bridge = subprocess.run(
                [sys.executable, "-P", "-c", _RUN_BRIDGE, _BRIDGE],
                input=json.dumps({unit.module: unit.reference for unit in project.units}),
                cwd=folder,
                capture_output=True,
                text=True,
                check=False,
                timeout=timeouts.GENERATING_MUTANTS,
            )
        except subprocess.TimeoutExpired as error:
            raise HarnessError(f"mutmut made no mutants in {error.timeout:g} s. Split the reference.") from error
    if bridge.returncode:
        cause = bridge.stderr.strip().rpartition("\n")[2]
        raise HarnessError(f"mutmut could not generate mutants ({cause}). Check [tool.mutmut] and that it is 3.10.")
    rewrites = msgspec.json.decode(bridge.stdout, type=dict[str, list[_Rewrite]])
    return {unit.module: [each.narrowed(unit.reference) for each in rewrites[unit.module]] for unit in project.units}


def as_mutants(project: Project, mutations: Mapping[str, Sequence[Mutation]]) -> Iterator[Mutant]:
    for unit in project.units:
        for mutation in mutations[unit.module]:
            edit = Edit(unit, mutation.start, mutation.end, mutation.replacement, mutation.function)
            line = mutation.line or edit.reference_line
            if unit.own_lines is not None and line not in unit.own_lines:
                continue
            place = f"line {unit.line_on_disk(line)} of the reference"
            yield Mutant(
                id=f"{unit.import_name}.{mutation.name}",
                edits=(edit,),
                origin="generated",
                group="generated",
                name=f"{mutation.function}#{mutation.number}",
                symptom=f"a one-token change at {place}; `matrix --html` shows it",
            )
