"""Mutants from mutmut's generator, under the names that `mutmut results` gives them."""

import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct, structs

from .. import timeouts
from ..errors import HarnessError
from ..process.scratch import Scratch
from ..source.code import Edit, Mutant, Unit, differing_span

_BRIDGE = Path(__file__).with_name("mutmut_bridge.py")
# Collecting garbage while libcst loads would take a third of the time.
_RUN_BRIDGE = """\
import gc, importlib.util, runpy, sys
gc.disable()
bridge, matchers = sys.argv[1:]
spec = importlib.util.spec_from_file_location("libcst.matchers", matchers)
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])
runpy.run_path(bridge, run_name="__main__")"""


class Mutation(Struct, frozen=True):
    name: str
    function: str
    number: int
    line: int | None  # where the changed node starts
    start: int
    end: int
    replacement: str

    def narrowed(self, reference: str) -> "Mutation":
        start, end, replacement = differing_span(reference[self.start : self.end], self.replacement)
        return structs.replace(self, start=self.start + start, end=self.start + end, replacement=replacement)


class Generator:
    """Works through the units in a process of its own, which starts at once."""

    def __init__(self, units: Sequence[Unit], options: Mapping[str, list[str]], scratch: Scratch | None) -> None:
        place, variables = (scratch.folder, scratch.variables) if scratch else (None, {})
        self._folder = tempfile.TemporaryDirectory(prefix="mutagrade-", dir=place, ignore_cleanup_errors=True)
        folder = Path(self._folder.name)
        settings = "".join(f"{key} = {json.dumps(value)}\n" for key, value in options.items())
        (folder / "pyproject.toml").write_text(f"[tool.mutmut]\nsource_paths = ['source']\n{settings}", "utf-8")
        (folder / "units.json").write_text(json.dumps([(each.reference_path, each.reference) for each in units]))
        self._errors = folder / "errors"
        with self._errors.open("wb") as errors:
            command = [
                sys.executable,
                "-P",
                "-c",
                _RUN_BRIDGE,
                str(_BRIDGE),
                str(_BRIDGE.with_name("light_matchers.py")),
            ]
            self._process = subprocess.Popen(
                command,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=os.environ | variables,
            )
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._read, args=[self._process.stdout], daemon=True).start()

    def _read(self, output: IO[bytes]) -> None:
        """At once, so that the process never waits for its reader."""
        with output:
            for line in output:
                self._lines.put(line)
        self._lines.put(b"")

    def next(self, unit: Unit) -> list[Mutation]:
        """The units must be asked for in order."""
        try:
            line = self._lines.get(timeout=timeouts.GENERATING_MUTANTS)
        except queue.Empty:
            seconds = timeouts.GENERATING_MUTANTS
            raise HarnessError(f"mutmut made no mutants in {seconds:g} s. Split {unit.reference_path}.") from None
        if not line.endswith(b"\n"):
            cause = self._errors.read_text(errors="replace").strip().rpartition("\n")[2]
            raise HarnessError(f"mutmut could not generate mutants ({cause}). Check [tool.mutmut] and that it is 3.10.")
        return [each.narrowed(unit.reference) for each in msgspec.json.decode(line, type=list[Mutation])]

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._folder.cleanup()


@cache  # so that thousands of mutants share their texts
def _symptom(line: int) -> str:
    return f"a one-token change at line {line} of the reference; `matrix --html` shows it"


def as_mutants(unit: Unit, mutations: Iterable[Mutation]) -> Iterator[Mutant]:
    for mutation in mutations:
        edit = Edit(unit, mutation.start, mutation.end, mutation.replacement, mutation.function)
        line = mutation.line or edit.reference_line
        if unit.own_lines is not None and edit.reference_line not in unit.own_lines:
            continue
        yield Mutant(
            id=f"{unit.import_name}.{mutation.name}",
            edits=(edit,),
            origin="generated",
            group="generated",
            name=f"{mutation.function}#{mutation.number}",
            symptom=_symptom(unit.line_on_disk(line)),
        )
