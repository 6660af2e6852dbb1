"""Generated mutants. Those that mutmut makes too have the names that `mutmut results` gives them."""

import json
import os
import re
import subprocess
import sys
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from fnmatch import fnmatchcase
from functools import cache

import msgspec
import tomli_w
from msgspec import Struct, structs

from .. import timeouts
from ..errors import HarnessError, UsageError
from ..process.scratch import IMPORT_HARNESS, Scratch
from ..process.session import Session
from ..project.model import Project
from ..source.code import Edit, Mutant, Unit, differing_span
from ..source.outline import TOP_LEVEL
from ..source.scripts import script_kind
from ..store import digest, digest_installation

# Collecting garbage while libcst loads would take a third of the time. The first line says that the settings are good.
_RUN_GENERATOR = f"""\
import gc
gc.disable()
{IMPORT_HARNESS}
from {__package__}.generator import light_matchers
sys.modules["libcst.matchers"] = light_matchers
from {__package__}.generator.main import main
from mutmut.configuration import config
config()
print(flush=True)
main()"""
NO_MATCH = "Give a name from a report or from --list, such as 'parse#3', or a pattern: 'parse#*'."
_WILDCARD = re.compile(r"[*?]")


class Mutation(Struct, frozen=True):
    name: str
    function: str
    number: int
    operator: str
    ignored: str
    start: int
    end: int
    replacement: str

    def narrowed(self, reference: str) -> "Mutation":
        if not self.replacement:  # A line that is dropped must not be taken for the next, which may start alike.
            return self
        start, end, replacement = differing_span(reference[self.start : self.end], self.replacement)
        return structs.replace(self, start=self.start + start, end=self.start + end, replacement=replacement)

    def as_mutant(self, unit: Unit) -> Mutant:
        edit = Edit(unit, self.start, self.end, self.replacement, self.function)
        return Mutant(
            id=f"{unit.import_name}.{self.name}",
            edits=(edit,),
            origin="generated",
            group="generated",
            name=f"{self.function}#{self.number}",
            symptom=_symptom(edit.line),
            operator=self.operator,
            ignored=self.ignored,
        )


@cache  # This lets thousands of mutants share their texts.
def _symptom(line: int) -> str:
    return f"a small change at line {line} of the reference; `mutagrade show NAME EXERCISE` prints it"


class _Generator:
    """Works through the units in a process of its own, which starts at once."""

    def __init__(self, units: Sequence[Unit], options: Mapping[str, list[str]], scratch: Scratch) -> None:
        self._folder, self._variables, self._done = scratch.new_folder(), os.environ | scratch.variables, 0
        settings = {"tool": {"mutmut": {"source_paths": ["source"], **options}}}
        (self._folder / "pyproject.toml").write_text(tomli_w.dumps(settings), "utf-8")
        (self._folder / "names.json").write_text(
            json.dumps([(unit.reference_path, script_kind(unit)) for unit in units])
        )
        for number, unit in enumerate(units):
            (self._folder / f"{number}.py").write_bytes(unit.reference.encode(errors="surrogatepass"))
        self._process: subprocess.Popen[bytes] | None = self._start()
        self._is_ready = False

    def _start(self) -> "subprocess.Popen[bytes]":
        with (self._folder / "errors").open("wb") as errors:
            return subprocess.Popen(
                [sys.executable, "-P", "-c", _RUN_GENERATOR, str(self._done)],
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=self._variables,
            )

    def _has_answered(self) -> bool:
        process = self._process = self._process or self._start()
        assert process.stdout is not None
        limit = threading.Timer(timeouts.GENERATING_MUTANTS, process.kill)
        limit.start()
        try:
            return bool(process.stdout.readline())
        finally:
            limit.cancel()

    def mutations_of(self, unit: Unit) -> list[Mutation] | str:
        """Returns the unit's mutations, or why it has none. The units must be asked for in order."""
        if not (self._is_ready or self._has_answered()):
            cause = (self._folder / "errors").read_text(errors="replace").strip().rpartition("\n")[2]
            raise HarnessError(f"mutmut could not generate mutants ({cause}). Check [tool.mutmut] and that it is 3.10.")
        self._is_ready, file = self._has_answered(), self._folder / f"{self._done}.json"
        self._done += 1
        if not self._is_ready:
            self.close()
            return "the parser crashed or took too long on it"
        answer = msgspec.json.decode(file.read_bytes(), type=list[Mutation] | str)
        return answer if isinstance(answer, str) else [each.narrowed(unit.reference) for each in answer]

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None


class Scope:
    """Which mutants to run."""

    def __init__(self, only: Collection[str] = (), include_ignored: bool = False) -> None:
        """`only` has ids, names as a report prints them, or patterns for either. It is empty for all."""
        self.only, self.include_ignored = frozenset(only), include_ignored
        self._patterns = list(filter(_WILDCARD.search, self.only))

    def matching(self, mutant: Mutant) -> set[str]:
        """Returns the names and patterns that stand for the mutant."""
        patterns = (each for each in self._patterns if fnmatchcase(mutant.name if "#" in each else mutant.id, each))
        return {*self.only.intersection((mutant.id, mutant.name)), *patterns}

    def has(self, mutant: Mutant) -> bool:
        return not self.only or bool(self.matching(mutant))

    def require_each(self, matched: Collection[str]) -> None:
        """A mistyped name must not make a run pass."""
        if unmatched := self.only.difference(matched):
            raise UsageError(f"no mutant matches {', '.join(sorted(unmatched)[:3])}. {NO_MATCH}")

    def to_run(self, mutant: Mutant) -> Mutant:
        return structs.replace(mutant, ignored="") if self.include_ignored else mutant

    def may_have_any_of(self, unit: Unit) -> bool:
        """Returns whether the unit's text allows a mutant in scope. Making a file's mutants is far slower."""
        if unit.own_lines == frozenset() or not ("def" in unit.reference or "=" in unit.reference or script_kind(unit)):
            return False
        return not self.only or any(_may_match(pattern, unit) for pattern in self.only)


def _may_match(pattern: str, unit: Unit) -> bool:
    """Returns whether the pattern may match a mutant of the unit, judging by the part before any wildcard."""
    certain = re.split(r"[*?[]", pattern)[0]
    if "#" not in pattern:
        start = f"{unit.import_name}."
        return certain.startswith(start) or (certain != pattern and start.startswith(certain))
    first_name, *rest = re.split(r"[.#]", certain)
    if TOP_LEVEL.startswith(first_name) and script_kind(unit):
        return True
    name = re.escape(first_name) + (r"\b" if rest else r"\w*")
    return bool(re.search(rf"\b(def|class)\s+{name}|^\s*{name}\s*[:=]", unit.reference, re.MULTILINE))


def is_on_own_line(mutant: Mutant) -> bool:
    edit = mutant.edits[0]
    return edit.unit.own_lines is None or not edit.unit.own_lines.isdisjoint(edit.reference_lines)


class GeneratedMutants:
    """The mutants of some units. Generating starts at once for the units whose mutants are not in the store."""

    def __init__(self, session: Session, units: Sequence[Unit], options: Mapping[str, list[str]]) -> None:
        self._session, self._store, self._options, self._units = session, session.store, options, units
        self._is_stored = [bool(self._store and self._store.has(self._key(unit))) for unit in units]
        missing = [unit for unit, is_stored in zip(units, self._is_stored, strict=True) if not is_stored]
        self._generator = _Generator(missing, options, session.scratch) if missing else None

    def _key(self, unit: Unit) -> str:
        return digest(digest_installation(), "mutations", unit.reference, script_kind(unit), self._options)

    def _generated(self, unit: Unit, generator: _Generator) -> list[Mutation] | str:
        mutations = generator.mutations_of(unit)
        if self._store and isinstance(mutations, list):
            self._store.try_put(self._key(unit), mutations)
        return mutations

    def _mutations(self, unit: Unit, is_stored: bool) -> list[Mutation] | str:
        if self._generator and not is_stored:
            return self._generated(unit, self._generator)
        if self._store and (stored := self._store.get(self._key(unit), list[Mutation])) is not None:
            return stored
        with closing(_Generator([unit], self._options, self._session.scratch)) as generator:  # The entry is damaged.
            return self._generated(unit, generator)

    def __iter__(self) -> Iterator[tuple[Unit, list[Mutation] | str]]:
        """Yields each unit with its mutations, or with the reason why it cannot be mutated."""
        return zip(self._units, map(self._mutations, self._units, self._is_stored), strict=True)

    def close(self) -> None:
        if self._generator:
            self._generator.close()


def mutants_by_unit(session: Session, project: Project, scope: Scope) -> Iterator[tuple[Unit, list[Mutant] | str]]:
    """Yields each unit that may have a mutant in scope, with all its mutants or the reason why it has none."""
    units = list(filter(scope.may_have_any_of, project.units))
    with closing(GeneratedMutants(session, units, project.mutmut_options)) as generated:
        for unit, mutations in generated:
            yield unit, mutations if isinstance(mutations, str) else [each.as_mutant(unit) for each in mutations]
