"""Source code as values: modules, candidates, the learner's units, and changes to them."""

from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import Literal, Self

from msgspec import Struct

from ..text import shared_length

Which = Literal["named", "generated", "all"]
LARGE_SOURCE = 256 << 10  # A text with more characters is mostly data, and slow to compile.
LEARNED = "learned"  # This names the set of mutants that come from students' submissions.


class Source(Struct, frozen=True):
    """The text of one module."""

    module: str
    text: str
    is_package: bool = False
    is_helper: bool = False  # A helper is not a unit, but a unit imports it.
    is_lent: bool = False  # A lent module is a reference among a learner's modules. Its lines are never shown.

    @property
    def filename(self) -> str:
        return self.module.replace(".", "/") + ("/__init__.py" if self.is_package else ".py")


class Candidate(Struct, frozen=True):
    """Source text that stands in for the reference: the reference itself, a mutant or a solution."""

    name: str
    sources: tuple[Source, ...]

    def overlaid(self, sources: Iterable[Source]) -> "Candidate":
        """Returns this candidate with `sources` in place of its modules of the same names."""
        merged = {source.module: source for source in (*self.sources, *sources)}
        return Candidate(self.name, tuple(merged.values()))


def module_name(unit_path: str) -> str:
    """Returns the name to import a unit by, such as `tinyllm.graph` for `python/tinyllm/graph.py`."""
    parts = PurePosixPath(unit_path.removeprefix("python/")).with_suffix("").parts
    return ".".join(parts[:-1] if parts[-1] == "__init__" else parts)


def unit_source(unit_path: str, text: str) -> Source:
    return Source(module_name(unit_path), text, unit_path.endswith("/__init__.py"))


class Predecessor(Struct, frozen=True):
    """A unit as its previous owner left it."""

    owner: str
    reference: str


class Unit(Struct, frozen=True):
    """A file under test, which in an exercise the learner writes."""

    path: str  # The path is relative to the learner's folder.
    reference: str  # The SOLUTION markers are removed from this text.
    reference_path: str  # The path is relative to the project's root.
    stubs: tuple[str, ...]  # `start` writes the first. A file that matches any of them is not started.
    contract: str | None
    aliases: tuple[str, ...] = ()  # Tests may also import the unit by these names.
    is_superseded: bool = False  # A later exercise upgrades it, and the contract describes that version.
    own_lines: frozenset[int] | None = None  # Mutants are generated on these lines, or on all if it is None.
    marker_lines: tuple[int, ...] = ()  # The file on disk has markers on these lines, which `reference` lacks.
    has_authors_stub: bool = False  # An author's stub may be any code, even a working solution.
    has_derived_contract: bool = False  # The author wrote no contract, so only its names are required.
    contract_path: str = ""  # The path is relative to the course's folder.
    predecessor: Predecessor | None = None  # It is set only if this exercise upgrades the unit.
    is_program: bool = False  # It does its work as it is run, by reading input or by printing.
    is_imported: bool = True  # It is imported before the tests are, which shows why it does not load.
    is_optional: bool = False  # It is one of several files, and the learner owes nothing in it.
    saved: bytes = b""  # These are the file's bytes, unless they are just `reference` in UTF-8.

    @property
    def module(self) -> str:
        return module_name(self.path)

    @property
    def is_given(self) -> bool:
        """Returns whether the learner gets the file as it is, with nothing to solve."""
        return self.stubs[0] == self.reference

    @property
    def import_name(self) -> str:
        """Returns the name that the exercise's own tests import it by."""
        return module_name(self.reference_path) if self.aliases else self.module

    def line_on_disk(self, line: int) -> int:
        for marker in self.marker_lines:
            if marker <= line:
                line += 1
        return line


def places_in_a_folder(path: str) -> list[str]:
    """Returns where a learner's folder may have the unit: at its path, under `src`, or without its package."""
    in_package = path.removeprefix("python/")
    return [path, in_package, f"src/{in_package}", in_package.partition("/")[2] or in_package]


def differing_span(before: str, after: str) -> tuple[int, int, str]:
    """Returns the start, end and replacement of the span that differs. It is empty only if `before` is empty."""
    start = min(shared_length(before, after), max(len(before) - 1, 0))
    tail = min(shared_length(before[start:][::-1], after[start:][::-1]), max(len(before) - start - 1, 0))
    return start, len(before) - tail, after[start : len(after) - tail]


class Edit(Struct, frozen=True):
    """A replacement for `unit.reference[start:end]`."""

    unit: Unit
    start: int
    end: int
    replacement: str
    function: str = ""  # A generated mutant names the function here, as in `Class.method`.

    @classmethod
    def between(cls, unit: Unit, text: str) -> Self:
        """Returns the smallest edit that turns the reference into `text`."""
        return cls(unit, *differing_span(unit.reference, text))

    @property
    def reference_line(self) -> int:
        return self.unit.reference.count("\n", 0, self.start) + 1

    @property
    def reference_lines(self) -> range:
        first = self.reference_line
        return range(first, first + self.unit.reference.count("\n", self.start, max(self.end - 1, 0)) + 1)

    @property
    def line(self) -> int:
        """Returns the edit's line number in the file on disk, which still has its markers."""
        return self.unit.line_on_disk(self.reference_line)

    @property
    def source(self) -> Source:
        return unit_source(self.unit.path, edited([self]))


def edited(edits: Sequence[Edit]) -> str:
    """Returns the text of one unit after all these edits, which must not overlap."""
    text = edits[0].unit.reference
    for edit in sorted(edits, key=lambda each: each.start, reverse=True):
        text = text[: edit.start] + edit.replacement + text[edit.end :]
    return text


class Mutant(Struct, frozen=True):
    """The reference with a planted bug."""

    id: str
    edits: tuple[Edit, ...]  # There is one edit for each unit that the mutant changes.
    origin: Literal["named", "generated"] = "named"
    group: str = "named"
    name: str = ""
    symptom: str = ""
    hint: str = ""
    designated: str | None = None
    fails_with: str = ""  # The designated test's failure must contain this text.
    required: bool = False
    defect: str = ""  # This says why the mutant cannot be built, such as a patch that does not apply.
    private: str = ""  # This describes the bug, and only the author sees it.
    is_borrowed: bool = False  # A borrowed mutant comes from another exercise, through --with.
    modules: tuple[Source, ...] = ()  # A student's wrong program has these whole modules in place of edits.
    least_seconds: float | None = None  # If it is set, it replaces the project's least time for a test.
    operator: str = ""  # This names the kind of change that made a generated mutant.
    ignored: str = ""  # This says why the mutant is noise, and is not run.

    @property
    def sources(self) -> tuple[Source, ...]:
        return (*(edit.source for edit in self.edits), *self.modules)


def is_generated_id(name: str) -> bool:
    return "__mutmut_" in name


def edits_from(changed: Iterable[Source], units: Iterable[Unit]) -> tuple[Edit, ...]:
    """Returns the edits that give the `changed` modules. If two units have one name, the later counts."""
    by_module = {unit.module: unit for unit in units}
    return tuple(Edit.between(by_module[source.module], source.text) for source in changed)
