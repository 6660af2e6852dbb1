"""Searches for a call on which a survivor of an ordinary project differs from the code. It runs in the sandbox."""

import ast
import itertools
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec import structs

from ..mutation.plans import Plan
from ..options import Progress
from ..probe.findings import Finding
from ..process.session import Session
from ..project.interpreter import Interpreter, describe
from ..project.layout import import_folder
from ..project.model import Limits, Project, Suite
from ..source.code import Mutant, Source, Unit, unit_source
from ..source.names import bound_names
from ..source.syntax import parse, read_text, try_parse
from ..suite.copied.station import Terms
from ..suite.copied.suite import CopiedSuite
from ..suite.vetting import explain_load_failure
from ..suite.worker.protocol import PLAIN, Job
from .calls.interface import interface_for
from .calls.leads import leads_for
from .calls.model import Interface, TestCall
from .calls.search import CallSearch
from .messages import CALLS_FILE, ORDERS_FILE, Orders

_ABOVE_HARNESS = str(Path(__file__).resolve().parents[2])
_MOST_WAYS_IN = 3  # public names through which to reach one function


def _with_packages_of(theirs: Interpreter) -> Interpreter:
    """Their compiled packages work only on the same version of Python, so on another, ours come first."""
    ours = describe(sys.executable, "mutagrade's own environment")
    first, second = (theirs, ours) if theirs.version[:2] == ours.version[:2] else (ours, theirs)
    folders = dict.fromkeys((*first.site_folders, *second.site_folders, _ABOVE_HARNESS))
    return structs.replace(ours, site_folders=tuple(folders), has_bytecode=ours.has_bytecode and theirs.has_bytecode)


def under_our_python(
    session: Session,
    project: Project,
    theirs: Interpreter,
    orders: Orders,
    traced: Sequence[Unit] = (),
    added_files: Mapping[Path, str] = {},
) -> CopiedSuite:
    """The project's tests run with its packages and `pytest_plugin`, which needs our own interpreter."""
    options = (*project.suite.options, "-p", f"{__package__}.pytest_plugin")
    project = structs.replace(project, suite=structs.replace(project.suite, options=options))
    suite = CopiedSuite(session, project, _with_packages_of(theirs), traced, added_files)
    (suite.terms.shared_folder / ORDERS_FILE).write_bytes(msgspec.json.encode(orders))
    return suite


def _recorded_calls(session: Session, terms: Terms, interface: Interface) -> dict[str, tuple[TestCall, ...]]:
    """Returns the calls of each test, by its id. There are none if the suite does not get to its end."""
    project, file = terms.project, terms.shared_folder / CALLS_FILE
    units = tuple(str((project.root / unit.reference_path).relative_to(terms.snapshot.tree)) for unit in project.units)
    with under_our_python(session, project, terms.interpreter, Orders(interface, units)) as suite:
        suite.share(lambda job: suite.run(PLAIN, job), [Job(first_failure=False)])
    return msgspec.json.decode(file.read_bytes(), type=dict[str, tuple[TestCall, ...]]) if file.exists() else {}


def _importable(copied: CopiedSuite) -> Project:
    """Returns the project as the sandbox takes it: the modules that the tests load, under their import names."""
    project = copied.terms.project
    root, tests = project.root, {project.suite.start / test.file for test in copied.baseline.tests}
    references = {root / unit.reference_path: unit for unit in project.units}
    packages = {import_folder(file, root) / file.relative_to(import_folder(file, root)).parts[0] for file in references}
    units: list[Unit] = []
    helpers: list[Source] = []
    for file in copied.own_modules:
        if not file.is_relative_to(root) or file.name == "conftest.py" or not file.is_file():
            continue
        path = file.relative_to(import_folder(file, root)).as_posix()
        if file in references and try_parse(references[file].reference):  # it may be newer than our Python
            units.append(structs.replace(references[file], path=path))
        elif file not in tests and (any(map(file.is_relative_to, packages)) or "test" not in path):
            helpers.append(structs.replace(unit_source(path, read_text(file)), is_helper=True))
    suite = Suite(tuple(sorted(str(file) for file in tests if file not in references)), str(root))
    limits, packages_at = Limits(readable=project.limits.readable), copied.terms.interpreter.site_folders
    return Project(root, tuple(units), suite, helpers=tuple(helpers), limits=limits, package_folders=packages_at)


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


class SurvivorSearch:
    def __init__(self, session: Session, suite: CopiedSuite) -> None:
        self._session, self._terms, self._project = session, suite.terms, _importable(suite)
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

    def _probe(self, names: frozenset[str], mutants: Sequence[Mutant]) -> CallSearch:
        """All its guesses go to `names`."""
        whole = self.interface
        functions = tuple(name for name in whole.functions if name in names)
        interface = structs.replace(whole, functions=functions, constants=(*whole.constants, *whole.functions))
        calls: dict[str, tuple[TestCall, ...]] = {
            test: tuple(each for each in made if each.call.name in names) for test, made in self._calls.items()
        }
        leads = leads_for([mutant.edits[0] for mutant in mutants], self._project.units)
        return CallSearch(self._session, self._project, None, lambda _: calls, interface=interface, leads=leads)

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

    def witnesses(self, plans: Sequence[Plan], progress: Progress) -> dict[str, Finding]:
        """By the mutant's id. One that is missing here may still differ."""
        self._calls = _recorded_calls(self._session, self._terms, self.interface)
        groups: dict[frozenset[str], list[Mutant]] = {}
        for plan in plans:
            if plan.edit.unit.reference_path in self._units and (names := self._ways_in(plan)):
                groups.setdefault(names, []).append(plan.mutant)
        done, total = itertools.count(1), sum(map(len, groups.values()))
        searches = self._session.map(
            lambda group: self._search(*group, lambda: progress(next(done), total)), groups.items()
        )
        return {name: finding for found in searches for name, finding in found.items()}
