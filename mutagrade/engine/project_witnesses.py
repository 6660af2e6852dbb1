"""Searches for a call on which a survivor of an ordinary project differs from the code. It runs in the sandbox."""

import ast
import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from msgspec import structs

from ..calls.model import Interface, TestCall
from ..exercise.code import Mutant, Source, Unit, unit_source
from ..exercise.interface import bound_names, interface_for
from ..exercise.layout import import_folder
from ..exercise.leads import leads_for
from ..exercise.model import Exercise
from ..exercise.project import Limits, Project, Suite
from ..exercise.statements import outline_of
from ..grading.baseline import explain_load_failure
from ..grading.reach import positions_in
from ..grading.results import Finding
from .derived_probe import DerivedProbe
from .project_runner import ProjectRun
from .session import Session

_MOST_WAYS_IN = 3  # public names through which to reach one function


def _importable(project: Project, run: ProjectRun) -> Project:
    """The modules that the tests load, each under the name by which it is imported."""
    root, tests = project.root, {test.file for test in run.map.collected}
    references = {root / unit.reference_path: unit for unit in project.units}
    packages = {import_folder(file, root) / file.relative_to(import_folder(file, root)).parts[0] for file in references}
    units: list[Unit] = []
    helpers: list[Source] = []
    for name, text in run.map.own_texts.items():
        file = Path(name).resolve()
        if not file.is_relative_to(root) or file.name == "conftest.py":
            continue
        path = file.relative_to(import_folder(file, root)).as_posix()
        if file in references:
            units.append(structs.replace(references[file], path=path))
        elif name not in tests and (any(map(file.is_relative_to, packages)) or "test" not in path):
            helpers.append(structs.replace(unit_source(path, text), is_helper=True))
    suite = Suite(tuple(sorted(file for file in tests if Path(file) not in references)), str(root))
    return Project(root, tuple(units), suite, tuple(helpers), limits=Limits(readable=project.limits.readable))


def _may_be_a_method(name: str, node: ast.stmt) -> bool:
    """As in `decode = _default.decode`. The recorder passes over one that cannot be called."""
    return name.islower() and isinstance(node, ast.Assign) and isinstance(node.value, ast.Attribute)


def _interface(project: Project) -> Interface:
    """Of two definitions with one name, a function or class goes before an assignment, and then the higher module."""
    homes: dict[str, str] = {}
    units = sorted(project.units, key=lambda unit: unit.module.count("."))
    bound = [
        (unit, name, node) for unit in units for name, node in bound_names(outline_of(unit.reference).tree.body).items()
    ]
    for unit, name, _ in sorted(bound, key=lambda each: isinstance(each[2], ast.Assign | ast.AnnAssign)):
        homes.setdefault(name, unit.module)
    whole = interface_for(project, None)
    functions, classes, constants = (
        tuple(dict.fromkeys(names)) for names in (whole.functions, whole.classes, whole.constants)
    )
    functions += tuple(name for _, name, node in bound if name in constants and _may_be_a_method(name, node))
    homes = {name: homes[name] for name in whole.names}
    return Interface(functions, classes, constants, whole.attributes, whole.makers, homes, owes_messages=True)


class WitnessSearch:
    def __init__(self, session: Session, exercise: Exercise, run: ProjectRun) -> None:
        self._session, self._run = session, run
        self._project = _importable(exercise.project, run)
        self._exercise = structs.replace(exercise, project=self._project)
        self._units = {unit.reference_path: unit for unit in self._project.units}
        self.interface = _interface(self._project)
        self._calls: dict[str, tuple[TestCall, ...]] = {}

    def obstacle(self) -> str:
        """Why no search can work; empty if one can."""
        with closing(self._probe(frozenset(), ())) as probe:
            failure = probe.load_failure()
        return explain_load_failure(failure, "in the sandbox and without any conftest, the code") if failure else ""

    def _ways_in(self, mutant: Mutant) -> frozenset[str]:
        """Its own function or class if that is public, and those that the tests use on their way to it."""
        edit, known = mutant.edits[0], self._run.map
        own = edit.function.partition(".")[0]
        is_public = self.interface.homes.get(own) == self._units[edit.unit.reference_path].module
        if is_public and own in self.interface.functions:
            return frozenset([own])
        reaching = (known.tests[position].id for position in positions_in(known.plan(edit).reaching))
        used = Counter(each.call.name for test in reaching for each in self._calls.get(test, ()) if each.can_repeat)
        names = dict.fromkeys([*([own] if is_public else []), *(name for name, _ in used.most_common())])
        return frozenset(list(names)[:_MOST_WAYS_IN])

    def _probe(self, names: frozenset[str], mutants: Sequence[Mutant]) -> DerivedProbe:
        """All its guesses go to `names`."""
        whole = self.interface
        functions = tuple(name for name in whole.functions if name in names)
        interface = structs.replace(whole, functions=functions, constants=(*whole.constants, *whole.functions))
        calls: dict[str, tuple[TestCall, ...]] = {
            test: tuple(each for each in made if each.call.name in names) for test, made in self._calls.items()
        }
        leads = leads_for([mutant.edits[0] for mutant in mutants], self._project.units)
        return DerivedProbe(self._session, self._exercise, lambda _: calls, interface, leads)

    def _search(self, names: frozenset[str], mutants: Sequence[Mutant], tick: Callable[[], None]) -> dict[str, Finding]:
        def examine(mutant: Mutant) -> tuple[Finding, ...]:
            edit = mutant.edits[0]
            source = structs.replace(edit, unit=self._units[edit.unit.reference_path]).source
            findings = probe.examine(self._project.candidate(mutant.id, [source])).findings
            tick()
            return findings

        with closing(self._probe(names, mutants)) as probe:
            found = zip(mutants, self._session.map(examine, mutants), strict=True)
            return {
                mutant.id: max(findings, key=lambda each: bool(each.reproduce))
                for mutant, findings in found
                if findings
            }

    def witnesses(self, mutants: Sequence[Mutant], progress: Callable[[int, int], None]) -> dict[str, Finding]:
        """By the mutant's id. One that is missing here may still differ."""
        self._calls = self._run.suite.record(self.interface)
        groups: dict[frozenset[str], list[Mutant]] = {}
        for mutant in mutants:
            if mutant.edits[0].unit.reference_path in self._units and (names := self._ways_in(mutant)):
                groups.setdefault(names, []).append(mutant)
        done, total = itertools.count(1), sum(map(len, groups.values()))
        searches = self._session.map(
            lambda group: self._search(*group, lambda: progress(next(done), total)), groups.items()
        )
        return {name: finding for found in searches for name, finding in found.items()}
