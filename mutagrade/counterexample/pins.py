"""Searches for calls on which an ordinary project's survivors differ, and writes tests that are proved in a copy."""

import ast
import itertools
import sys
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec import structs

from ..errors import ExerciseError, UsageError
from ..files import write_new
from ..mutation.plans import Plan
from ..mutation.projects import ProjectRun
from ..mutation.results import MatrixReport
from ..options import Options, Progress
from ..probe.protocol import Finding
from ..process.confinement import is_contained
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
from .proving import Kills, Witnessed, WrittenTests
from .rendering import Proposal, proposals_for, render_pins

_ABOVE_HARNESS = str(Path(__file__).resolve().parents[2])
_MOST_WAYS_IN = 3  # One function is sought through at most so many public names.
_MOST_TESTS = 30


def _with_packages_of(theirs: Interpreter) -> Interpreter:
    """Returns our interpreter with their packages. On another Python ours come first, as their compiled ones fail."""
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
        # The code may be too new for our Python to parse.
        if file in references and try_parse(references[file].reference):
            units.append(structs.replace(references[file], path=path))
        elif file not in tests and (any(map(file.is_relative_to, packages)) or "test" not in path):
            helpers.append(structs.replace(unit_source(path, read_text(file)), is_helper=True))
    suite = Suite(tuple(sorted(str(file) for file in tests if file not in references)), str(root))
    limits, packages_at = Limits(readable=project.limits.readable), copied.terms.interpreter.site_folders
    return Project(root, tuple(units), suite, helpers=tuple(helpers), limits=limits, package_folders=packages_at)


def _may_be_a_method(name: str, node: ast.stmt) -> bool:
    """Returns whether the node is like `decode = _default.decode`. The recorder skips a name that cannot be called."""
    return name.islower() and isinstance(node, ast.Assign) and isinstance(node.value, ast.Attribute)


def _interface(project: Project) -> Interface:
    """Where a name is defined twice, a function or class wins over an assignment, and then the higher module."""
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
        """Returns why no search can work, or "" if one can."""
        with closing(self._probe(frozenset(), ())) as probe:
            failure = probe.load_failure()
        return explain_load_failure(failure, "in the sandbox and without any conftest, the code") if failure else ""

    def _ways_in(self, plan: Plan) -> frozenset[str]:
        """Returns the mutant's own function or class if it is public, and those that tests use on their way to it."""
        edit, reaching = plan.edit, plan.reach.tests
        own = edit.function.partition(".")[0]
        is_public = self.interface.homes.get(own) == self._units[edit.unit.reference_path].module
        if is_public and own in self.interface.functions:
            return frozenset([own])
        used = Counter(each.call.name for test in reaching for each in self._calls.get(test, ()) if each.can_repeat)
        names = dict.fromkeys([*([own] if is_public else []), *(name for name, _ in used.most_common())])
        return frozenset(list(names)[:_MOST_WAYS_IN])

    def _probe(self, names: frozenset[str], mutants: Sequence[Mutant]) -> CallSearch:
        """Returns a search that spends all its guesses on `names`."""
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
        """Returns a finding by the id of each mutant that has one. A mutant that is missing here may still differ."""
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


def require_sandbox(options: Options) -> None:
    if not options.sandbox or not is_contained():
        fix = "Run it on Linux with Landlock and libseccomp." if options.sandbox else "Leave out --no-sandbox."
        raise UsageError(f"--suggest makes calls that nobody has checked, and so needs the sandbox. {fix}")


def _written_tests(suite: CopiedSuite, file: Path, plans: Sequence[Plan]) -> WrittenTests:
    """Returns the written tests in `file`. None of them is usable if they make another test fail."""
    baseline, start = suite.baseline, suite.terms.project.suite.start
    own = {test.id for test in baseline.tests if (start / test.file).resolve() == file}
    lines = {plan.mutant.id: plan.lines for plan in plans}

    def reaching(mutant: Mutant) -> Collection[str]:
        reach = suite.coverage.reach(mutant.edits[0].unit, lines[mutant.id])
        return baseline.by_id if reach.on_import else reach.tests

    usable = baseline.passing if own.issuperset(baseline.run.failures) else ()
    return WrittenTests(suite, usable, lambda test: test.id in own, reaching)


def _proved(
    session: Session,
    terms: Terms,
    plans: Sequence[Plan],
    witnessed: Witnessed,
    proposals: Sequence[Proposal],
    file: Path,
    render: Callable[[Kills], str],
) -> Kills:
    """Returns the kills that hold with the tests in `file`. The tests meet each mutant in the sandbox first."""
    project, units = terms.project, list({plan.edit.unit: None for plan in plans})
    only_that_file = structs.replace(project, suite=structs.replace(project.suite, paths=(str(file),)))
    everything = {file: render({proposal.name: [] for proposal in proposals})}
    with under_our_python(session, only_that_file, terms.interpreter, Orders(), units, everything) as suite:
        kills = _written_tests(suite, file, plans).choose_alone(witnessed, proposals, _MOST_TESTS)
    if not kills:
        return {}
    with CopiedSuite(session, project, terms.interpreter, units, {file: render(kills)}) as suite:
        return _written_tests(suite, file, plans).holding(kills, witnessed)


def _nothing(report: MatrixReport, interpreter: Interpreter, obstacle: str) -> MatrixReport:
    note = f"--suggest found nothing, since {obstacle.rstrip('.')}."
    if (theirs := interpreter.version[:2]) != sys.version_info[:2]:
        note += f" The search runs under mutagrade's own Python, so install it with Python {theirs[0]}.{theirs[1]}."
    return structs.replace(report, notes=(*report.notes, note))


def with_pins(session: Session, run: ProjectRun, file: Path, progress: Progress) -> MatrixReport:
    """Writes `file` if any test holds, and adds the witnesses and the kills to the report."""
    gaps = {result.id for result in run.report.mutants if result.status.is_gap}
    survivors = {plan.mutant.id: plan for plan in run.plans if plan.mutant.id in gaps}
    if not survivors or run.suite is None:
        return run.report
    terms, plans, search = run.suite.terms, list(survivors.values()), SurvivorSearch(session, run.suite)
    if obstacle := search.obstacle():
        return _nothing(run.report, terms.interpreter, obstacle)
    found = search.witnesses(plans, progress)
    witnessed = {plan.mutant: (found[name],) if name in found else () for name, plan in survivors.items()}
    proposals = list(proposals_for((finding, "") for findings in witnessed.values() for finding in findings))
    results = (
        structs.replace(each, findings=(found[each.id],)) if each.id in found else each for each in run.report.mutants
    )
    report = structs.replace(run.report, mutants=tuple(results))

    def render(kills: Kills) -> str:
        tests = {each: [survivors[name].edit for name in kills[each.name]] for each in proposals if each.name in kills}
        return render_pins(terms.project.name, tests, search.interface.homes)

    place = file.resolve() if file.resolve().is_relative_to(terms.project.root) else terms.project.root / file.name
    try:
        kills = _proved(session, terms, plans, witnessed, proposals, place, render) if proposals else {}
    except ExerciseError as error:
        return _nothing(report, terms.interpreter, str(error).partition("\n")[0])
    if kills:
        write_new(file, render(kills))
    return structs.replace(report, suggested={name: tuple(killed) for name, killed in kills.items()})
