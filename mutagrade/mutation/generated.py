"""Mutants from mutmut's generator, under the names that `mutmut results` gives them."""

import json
import os
import queue
import re
import subprocess
import sys
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import IO

import msgspec
import tomli_w
from msgspec import Struct, structs

from .. import timeouts
from ..errors import HarnessError
from ..process.scratch import Scratch
from ..process.session import Session
from ..source.code import Edit, Mutant, Unit, differing_span
from ..store import digest, digest_installation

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
_DEFINED = re.compile(r"\b(?:def|class)\s+(\w+)")
_WILDCARD = re.compile(r"[*?]")


class Mutation(Struct, frozen=True):
    name: str
    function: str
    number: int
    line: int | None  # The changed node starts on this line.
    start: int
    end: int
    replacement: str

    def narrowed(self, reference: str) -> "Mutation":
        start, end, replacement = differing_span(reference[self.start : self.end], self.replacement)
        return structs.replace(self, start=self.start + start, end=self.start + end, replacement=replacement)


class Generator:
    """Works through the units in a process of its own, which starts at once."""

    def __init__(self, units: Sequence[Unit], options: Mapping[str, list[str]], scratch: Scratch) -> None:
        folder, settings = scratch.new_folder(), {"tool": {"mutmut": {"source_paths": ["source"], **options}}}
        (folder / "pyproject.toml").write_text(tomli_w.dumps(settings), "utf-8")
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
                env=os.environ | scratch.variables,
            )
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._read, args=[self._process.stdout], daemon=True).start()

    def _read(self, output: IO[bytes]) -> None:
        """Reads each line at once, so that the process never waits for its reader."""
        with output:
            for line in output:
                self._lines.put(line)
        self._lines.put(b"")

    def next(self, unit: Unit) -> list[Mutation]:
        """Returns the unit's mutations. The units must be asked for in order."""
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


@cache  # This lets thousands of mutants share their texts.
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


class Scope:
    """Which mutants to run."""

    def __init__(self, only: Collection[str] = (), import_time: bool = True) -> None:
        """`only` has ids, names as a report prints them, or patterns for either. It is empty for all."""
        self.only, self.import_time = frozenset(only), import_time
        self._patterns = list(filter(_WILDCARD.search, self.only))

    def has(self, mutant: Mutant) -> bool:
        if not self.only or mutant.id in self.only or mutant.name in self.only:
            return True
        return any(fnmatchcase(mutant.name if "#" in each else mutant.id, each) for each in self._patterns)

    def may_have_any_of(self, unit: Unit) -> bool:
        """Returns whether the unit's text allows a mutant in scope. Making a file's mutants is far slower."""
        if unit.own_lines == frozenset() or "def" not in unit.reference:
            return False
        return not self.only or any(_may_match(pattern, unit) for pattern in self.only)


def _may_match(pattern: str, unit: Unit) -> bool:
    """Returns whether the pattern may match a mutant of the unit, judging by the part before any wildcard."""
    certain = re.split(r"[*?[]", pattern)[0]
    if "#" not in pattern:
        start = f"{unit.import_name}."
        return certain.startswith(start) or (certain != pattern and start.startswith(certain))
    first_name, *rest = re.split(r"[.#]", certain)
    return any(name == first_name if rest else name.startswith(first_name) for name in _DEFINED.findall(unit.reference))


class GeneratedMutants:
    """The mutants of some units. Generating starts at once for the units whose mutants are not in the store."""

    def __init__(self, session: Session, units: Sequence[Unit], options: Mapping[str, list[str]]) -> None:
        store = self._store = session.store
        self._options = options
        self._units = list(filter(Scope().may_have_any_of, units))
        self._stored = [store.get(self._key(unit), list[Mutation]) if store else None for unit in self._units]
        missing = [unit for unit, stored in zip(self._units, self._stored, strict=True) if stored is None]
        self._generator = Generator(missing, options, session.scratch) if missing else None

    def _key(self, unit: Unit) -> str:
        return digest(digest_installation(), "mutations", unit.reference, self._options)

    def __iter__(self) -> Iterator[Mutant]:
        for unit, mutations in zip(self._units, self._stored, strict=True):
            if mutations is None:
                assert self._generator is not None
                mutations = self._generator.next(unit)
                if self._store:
                    self._store.try_put(self._key(unit), mutations)
            yield from as_mutants(unit, mutations)

    def close(self) -> None:
        if self._generator:
            self._generator.close()
