"""An ordinary project's tests, and the lines of its code that each of them can notice."""

import ast
import re
from collections.abc import Iterable
from pathlib import Path

from ..exercise.code import Edit, Unit
from ..exercise.headers import Header
from ..exercise.project import Project
from ..exercise.statements import Function, first_places, site_of
from ..exercise.syntax import read_text
from ..grading.baseline import Test
from ..grading.reach import Plan, Reach, union
from ..outcomes import ON_IMPORT
from ..text import count
from .project_suite import SuiteSurvey, real_file

_IMPORT = re.compile(r"^\s*(?:from|import) [^\n(]*(?:\([^)]*\))?", re.MULTILINE)


class ProjectMap:
    def __init__(self, project: Project, survey: SuiteSurvey) -> None:
        self.survey, self.collected = survey, survey.run.collected
        self.tests = [
            Test(each.id, each.name, Header(each.name), uses_entropy=each.uses_entropy) for each in self.collected
        ]
        self.positions = {test.id: position for position, test in enumerate(self.tests)}
        self.seconds = [survey.run.steps[test.id].wall for test in self.tests]
        self.everything = (1 << len(self.tests)) - 1
        paths = [unit.reference_path for unit in project.units]
        self._first_places = dict(zip(paths, first_places(project.units), strict=True))
        self._units = {real_file(project, unit) for unit in project.units}
        self.own_texts = {file: read_text(Path(file)) for file in survey.seen.primer.own_files if Path(file).is_file()}
        self.separate_files = self._separate_files()
        files = self.separate_files | {ON_IMPORT: self.everything}
        self._reach = Reach(survey.seen.traced, survey.backwards, files, self.set_of(survey.untraced))

    def set_of(self, ids: Iterable[str]) -> int:
        return union(1 << self.positions[test] for test in ids)

    def ids(self, positions: Iterable[int]) -> list[str]:
        return [self.tests[position].id for position in positions]

    def _separate_files(self) -> dict[str, int]:
        """The test files that no other file imports, each with its tests."""
        imports = (line for text in self.own_texts.values() for line in _IMPORT.findall(text))
        imported = {word for line in imports for word in re.findall(r"\w+", line)} | {"__init__", "conftest"}
        files: dict[str, int] = {}
        for position, test in enumerate(self.collected):
            files[test.file] = files.get(test.file, 0) | 1 << position
        return {
            file: tests
            for file, tests in files.items()
            if Path(file).stem not in imported and str(Path(file).resolve()) not in self._units
        }

    def _places(self, unit: Unit, lines: range) -> range:
        first = self._first_places[unit.reference_path]
        return range(first + lines.start, first + lines.stop)

    def plan_for_lines(self, unit: Unit, lines: range) -> Plan:
        return self._reach.plan(self._places(unit, lines))

    def _shows_defaults(self, function: Function) -> bool:
        """Through its signature, which another process may read unseen, or through what a default calls."""
        seen = self.survey.seen
        has_call = any(isinstance(node, ast.Call) for node in ast.walk(function.args))
        return has_call or seen.starts_programs or function.name in seen.signatures

    def plan(self, edit: Edit) -> Plan:
        site = site_of(edit)
        if site.function:
            starts, body = self._places(edit.unit, site.starts), self._places(edit.unit, site.uses)
            return self._reach.plan_for_default(starts, body, shows_without_call=self._shows_defaults(site.function))
        return self.plan_for_lines(edit.unit, site.starts)

    @property
    def notes(self) -> list[str]:
        """What makes a run slow, or its result less than it seems."""
        notes, traced = [], self.survey.seen.traced
        if not (traced.by_tests or traced.by_loader):
            notes.append("The tests never import this code. Check that they do not use another copy of it.")
        if needy := [self.tests[self.positions[test]].name for test in self.survey.need_order]:
            failing = f"{count(len(needy), 'test')} failed when the suite ran backwards, such as {needy[0]}"
            notes.append(f"{failing}. So each survivor also met the suite in its usual order, which is slow.")
        return notes
