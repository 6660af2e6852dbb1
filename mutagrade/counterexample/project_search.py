"""Searches for a call on which a survivor of an ordinary project differs from the code. It runs in the sandbox."""

import ast
import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing

from msgspec import structs

from ..calls.model import Interface, TestCall
from ..engine.derived_probe import DerivedProbe
from ..engine.session import Session
from ..exercise.interface import bound_names, interface_for
from ..exercise.model import Exercise
from ..exercise.project import Project, Suite
from ..grading.baseline import explain_load_failure
from ..grading.results import Finding
from ..mutation.plans import Plan
from ..mutation.run import Request
from ..process.scratch import Scratch
from ..project.layout import import_folder
from ..project.limits import Limits
from ..source.code import Mutant, Source, Unit, unit_source
from ..source.syntax import parse, read_text, try_parse
from ..suite.baseline import Baseline
from .borrowing import recorded_calls
from .leads import leads_for

_MOST_WAYS_IN = 3  # public names through which to reach one function


def _importable(request: Request, baseline: Baseline) -> Project:
    """The modules that the tests load, each under the name by which it is imported."""
    project = request.project
    root, tests = project.root, {project.home / test.file for test in baseline.tests.values()}
    references = {root / unit.reference_path: unit for unit in project.units}
    packages = {import_folder(file, root) / file.relative_to(import_folder(file, root)).parts[0] for file in references}
    units: list[Unit] = []
    helpers: list[Source] = []
    for file in baseline.own_modules:
        if not file.is_relative_to(root) or file.name == "conftest.py" or not file.is_file():
            continue
        path = file.relative_to(import_folder(file, root)).as_posix()
        if file in references and try_parse(references[file].reference):  # it may be newer than our Python
            units.append(structs.replace(references[file], path=path))
        elif file not in tests and (any(map(file.is_relative_to, packages)) or "test" not in path):
            helpers.append(structs.replace(unit_source(path, read_text(file)), is_helper=True))
    suite = Suite(tuple(sorted(str(file) for file in tests if file not in references)), str(root))
    limits, packages_at = Limits(readable=project.limits.readable), request.interpreter.site_folders
    return Project(root, tuple(units), suite, tuple(helpers), limits=limits, package_folders=packages_at)


def _may_be_a_method(name: str, node: ast.stmt) -> bool:
    """As in `decode = _default.decode`. The recorder passes over one that cannot be called."""
    return name.islower() and isinstance(node, ast.Assign) and isinstance(node.value, ast.Attribute)


def _interface(project: Project) -> Interface:
    """Of two definitions with one name, a function or class goes before an assignment, and then the higher module."""
    homes: dict[str, str] = {}
    units = sorted(project.units, key=lambda unit: unit.module.count("."))
    bound = [(unit, name, node) for unit in units for name, node in bound_names(parse(unit.reference).body).items()]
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
    def __init__(self, session: Session, request: Request, baseline: Baseline) -> None:
        self._session, self._request = session, request
        self._project = _importable(request, baseline)
        self._exercise = Exercise(request.project.name, request.project.root.name, self._project)
        self._units = {unit.reference_path: unit for unit in self._project.units}
        self.interface = _interface(self._project)
        self._calls: dict[str, tuple[TestCall, ...]] = {}

    def obstacle(self) -> str:
        """Why no search can work; empty if one can."""
        with closing(self._probe(frozenset(), ())) as probe:
            failure = probe.load_failure()
        return explain_load_failure(failure, "in the sandbox and without any conftest, the code") if failure else ""

    def _ways_in(self, plan: Plan) -> frozenset[str]:
        """Its own function or class if that is public, and those that the tests use on their way to it."""
        edit, reaching = plan.edit, plan.reach.tests
        own = edit.function.partition(".")[0]
        is_public = self.interface.homes.get(own) == self._units[edit.unit.reference_path].module
        if is_public and own in self.interface.functions:
            return frozenset([own])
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

    def witnesses(self, plans: Sequence[Plan], scratch: Scratch) -> dict[str, Finding]:
        """By the mutant's id. One that is missing here may still differ."""
        self._calls, progress = recorded_calls(self._request, self.interface, scratch), self._request.progress
        groups: dict[frozenset[str], list[Mutant]] = {}
        for plan in plans:
            if plan.edit.unit.reference_path in self._units and (names := self._ways_in(plan)):
                groups.setdefault(names, []).append(plan.mutant)
        done, total = itertools.count(1), sum(map(len, groups.values()))
        searches = self._session.map(
            lambda group: self._search(*group, lambda: progress(next(done), total)), groups.items()
        )
        return {name: finding for found in searches for name, finding in found.items()}
