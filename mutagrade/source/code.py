"""Source code as values: modules, candidates, the learner's units, and changes to them."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import Literal, Self

from msgspec import Struct

Which = Literal["named", "generated", "all"]
LEARNED = "learned"  # the set of the mutants that come from a class


class Source(Struct, frozen=True):
    """The text of one module."""

    module: str
    text: str
    is_package: bool = False
    is_helper: bool = False  # not a unit, but imported by one
    is_lent: bool = False  # a reference among a learner's modules, whose lines are never shown

    @property
    def filename(self) -> str:
        return self.module.replace(".", "/") + ("/__init__.py" if self.is_package else ".py")


class Candidate(Struct, frozen=True):
    """Source text that stands in for the reference: the reference itself, a mutant or a solution."""

    name: str
    sources: tuple[Source, ...]

    def overlaid(self, name: str, sources: Iterable[Source]) -> "Candidate":
        """This candidate with `sources` in place of its modules of the same names."""
        merged = {source.module: source for source in (*self.sources, *sources)}
        return Candidate(name, tuple(merged.values()))


def module_name(unit_path: str) -> str:
    """`python/tinyllm/autograd/graph.py` is imported as `tinyllm.autograd.graph`."""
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

    path: str  # in the learner's folder
    reference: str  # without SOLUTION markers
    reference_path: str  # in the exercise's folder
    stubs: tuple[str, ...]  # `start` writes the first; each of them means "not started"
    contract: str | None
    aliases: tuple[str, ...] = ()  # further names that tests import it by
    is_superseded: bool = False  # a later exercise upgrades it, and the contract describes that version
    own_lines: frozenset[int] | None = None  # where in `reference` to generate mutants; None for everywhere
    marker_lines: tuple[int, ...] = ()  # the lines of the file on disk that `reference` lacks
    has_authors_stub: bool = False  # it may be any code, even a working solution
    has_derived_contract: bool = False  # its author wrote none, so only the names in it are owed
    contract_path: str = ""  # in a course's folder
    predecessor: Predecessor | None = None  # if this exercise upgrades the unit

    @property
    def module(self) -> str:
        return module_name(self.path)

    @property
    def import_name(self) -> str:
        """The name that the exercise's own tests import it by."""
        return module_name(self.reference_path) if self.aliases else self.module

    def line_on_disk(self, line: int) -> int:
        for marker in self.marker_lines:
            if marker <= line:
                line += 1
        return line


def _shared_length(one: str, other: str) -> int:
    """The length of the longest start that both have."""
    lengths = range(1, min(len(one), len(other)) + 1)
    return bisect_left(lengths, True, key=lambda length: one[:length] != other[:length])


def differing_span(before: str, after: str) -> tuple[int, int, str]:
    """The start and end of the one span of `before` to replace, and what goes there. It holds a character at least."""
    start = min(_shared_length(before, after), max(len(before) - 1, 0))
    tail = min(_shared_length(before[start:][::-1], after[start:][::-1]), max(len(before) - start - 1, 0))
    return start, len(before) - tail, after[start : len(after) - tail]


class Edit(Struct, frozen=True):
    """`unit.reference[start:end]`, replaced."""

    unit: Unit
    start: int
    end: int
    replacement: str
    function: str = ""  # `Class.method`, for a generated mutant

    @classmethod
    def between(cls, unit: Unit, text: str) -> Self:
        """The smallest edit that turns the reference into `text`."""
        return cls(unit, *differing_span(unit.reference, text))

    @property
    def reference_line(self) -> int:
        return self.unit.reference.count("\n", 0, self.start) + 1

    @property
    def line(self) -> int:
        """Numbered as in the file on disk."""
        return self.unit.line_on_disk(self.reference_line)

    @property
    def source(self) -> Source:
        return unit_source(self.unit.path, edited([self]))


def edited(edits: Sequence[Edit]) -> str:
    """The text of one unit after all these edits, which must not overlap."""
    text = edits[0].unit.reference
    for edit in sorted(edits, key=lambda each: each.start, reverse=True):
        text = text[: edit.start] + edit.replacement + text[edit.end :]
    return text


class Mutant(Struct, frozen=True):
    """The reference with a planted bug."""

    id: str
    edits: tuple[Edit, ...]  # one for each unit that it changes
    origin: Literal["named", "generated"] = "named"
    group: str = "named"
    name: str = ""
    symptom: str = ""
    hint: str = ""
    designated: str | None = None
    fails_with: str = ""  # text from the designated test's failure: the reason it must die for
    required: bool = False
    defect: str = ""  # why it cannot be built, such as a patch that does not apply
    private: str = ""  # what the bug is, in words for the author alone
    is_borrowed: bool = False  # from another exercise, with --with
    modules: tuple[Source, ...] = ()  # A student's wrong program has these whole modules in place of edits.
    least_seconds: float | None = None  # A test on it gets this much time, if not the project's usual.

    @property
    def sources(self) -> tuple[Source, ...]:
        return (*(edit.source for edit in self.edits), *self.modules)


def is_generated_id(name: str) -> bool:
    return "__mutmut_" in name


def edits_from(changed: Iterable[Source], units: Iterable[Unit]) -> tuple[Edit, ...]:
    """The edits that give the `changed` modules. Of two units with one name, the later counts."""
    by_module = {unit.module: unit for unit in units}
    return tuple(Edit.between(by_module[source.module], source.text) for source in changed)
