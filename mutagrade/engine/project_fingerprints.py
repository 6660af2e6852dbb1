"""Hashes of what a result in an ordinary project depends on: some tests, and the functions that they can run."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..exercise.code import Edit, Unit
from ..exercise.project import Project
from ..exercise.statements import Definition, outline_of
from ..exercise.syntax import read_text, split_lines, try_parse
from ..files import files_under
from ..grading.reach import positions_in
from ..runner.protocol import Surveyed
from .digests import digest, digest_files
from .project_map import ProjectMap
from .project_suite import real_file

_WORD = re.compile(r"\w+")
_FILE_NAME = re.compile(r"[\w.-]+")


def digest_surroundings(seen: Surveyed, without: Collection[str]) -> str:
    """The files, folders and variables that the tests were seen to read."""
    listings = []
    for path in seen.read:
        with contextlib.suppress(OSError):
            listings.append((path, sorted(set(os.listdir(path)) - {"__pycache__"})))  # noqa: PTH208
    files = [path for path in seen.read if path not in without and not os.path.isdir(path)]  # noqa: PTH112
    return digest(listings, digest_files(files), [(name, os.environ.get(name)) for name in seen.variables])


def _text_of(lines: list[str], definition: Definition) -> str:
    return "".join(lines[definition.lines.start - 1 : definition.lines.stop - 1])


def _without(lines: list[str], left_out: Collection[range]) -> str:
    """Also without the empty lines and comments just before each part that is left out, and at the end."""
    dropped = {number for part in left_out for number in part}
    for number in (*(part.start for part in left_out), len(lines) + 1):
        while number > 1 and lines[number - 2].strip()[:1] in ("", "#"):
            dropped.add(number := number - 1)
    return "".join(line for number, line in enumerate(lines, 1) if number not in dropped)


class _Function(NamedTuple):
    digest: str
    names: frozenset[str]  # by which other code can come to it
    mentions: frozenset[str]
    affects: int  # the tests that can notice it now


class _TestFile:
    """A test depends on its file, but not on the other test functions in it."""

    def __init__(self, text: str) -> None:
        lines, uses = split_lines(text), Counter(_WORD.findall(text))
        definitions = outline_of(text).definitions if try_parse(text) else []
        defined = Counter(each.name for each in definitions)
        tests = [each for each in definitions if each.name.startswith("test") and uses[each.name] == defined[each.name]]
        tests = [each for each in tests if "fixture" not in _text_of(lines, each).partition("def ")[0]]
        self.shared = digest(_without(lines, [each.lines for each in tests]))
        self.functions: dict[str, str] = {}
        for each in tests:
            self.functions[each.name] = self.functions.get(each.name, "") + each.owner + _text_of(lines, each)


class Fingerprints:
    def __init__(self, project: Project, known: ProjectMap) -> None:
        self._functions: list[_Function] = []
        self._positions: dict[tuple[str, int], int] = {}  # by file and first line
        skeletons = [self._read_unit(unit, known) for unit in project.units]
        self._by_name: dict[str, list[int]] = {}
        for position, function in enumerate(self._functions):
            for name in function.names:
                self._by_name.setdefault(name, []).append(position)
        self._in_tables = {
            name for unit in project.units for name in outline_of(unit.reference).names_outside_functions()
        }
        units = {real_file(project, unit) for unit in project.units}
        separate = {os.path.realpath(file) for file in known.separate_files}
        surroundings = digest_surroundings(known.survey.seen, units | separate)
        settings = digest_files(filter(None, [project.suite.config]))
        self._common = digest(skeletons, surroundings, settings, digest_files(self._unseen_data(project, known)))
        self._tests = list(self._digest_tests(known))
        self._of_tests = cache(self._digest_what_runs)
        self._of_function = cache(lambda position: self._digest_from([position]))

    def _read_unit(self, unit: Unit, known: ProjectMap) -> str:
        """Returns its text without its functions. A decorator runs on import, so it stays."""
        lines, left_out = split_lines(unit.reference), []
        for each in outline_of(unit.reference).definitions:
            text = _text_of(lines, each)
            # Python calls a special method without naming it, wherever an object of its class turns up.
            names = {each.name, each.owner} if each.name.endswith("__") else {each.name}
            affects = known.plan_for_lines(unit, each.body).tests
            self._positions[unit.reference_path, each.lines.start] = len(self._functions)
            mentions = frozenset(_WORD.findall(f"{each.owner} {text}"))
            self._functions.append(_Function(digest(unit.path, each.owner, text), frozenset(names), mentions, affects))
            left_out.append(each.body if text.lstrip().startswith("@") else each.lines)
        return _without(lines, left_out)

    @staticmethod
    def _unseen_data(project: Project, known: ProjectMap) -> list[Path]:
        """What a mutant, an extension or another program could read, although the survey saw no test open it."""
        named = {word for text in known.own_texts.values() for word in _FILE_NAME.findall(text)}
        units = {project.root / unit.reference_path for unit in project.units}
        files = (
            file for file in files_under(project.root) if file not in units and str(file) not in known.separate_files
        )
        return [file for file in files if known.survey.seen.starts_programs or file.name in named]

    @staticmethod
    def _digest_tests(known: ProjectMap) -> Iterator[str]:
        files = {file: _TestFile(read_text(Path(file))) for file in {test.file for test in known.collected}}
        whole = {file: digest(read_text(Path(file))) for file in files.keys() - known.separate_files}
        for test in known.collected:
            file, name = files[test.file], test.function_id.rpartition("::")[2]
            yield digest(test.name, whole.get(test.file) or (file.shared, file.functions.get(name)))

    def _digest_from(self, positions: Collection[int], names: Collection[str] = ()) -> str:
        """With every function that these name, since a mutant may take a branch that the survey never saw."""
        found, seen = set(positions), set(names)
        pending = [*positions, *(each for name in names for each in self._by_name.get(name, ()))]
        while pending:
            found.add(position := pending.pop())
            new = self._functions[position].mentions - seen
            seen |= new
            pending += [each for name in new for each in self._by_name.get(name, ())]
        return digest(sorted(self._functions[position].digest for position in found))

    def _digest_what_runs(self, tests: int) -> str:
        running = [position for position, function in enumerate(self._functions) if function.affects & tests]
        return digest(
            sorted(self._tests[each] for each in positions_in(tests)), self._digest_from(running, self._in_tables)
        )

    def of(self, edit: Edit, tests: int) -> str:
        around = outline_of(edit.unit.reference).definition_at(edit.reference_line)
        assert around is not None
        position = self._positions[edit.unit.reference_path, around.lines.start]
        return digest(self._common, self._of_function(position), self._of_tests(tests))
