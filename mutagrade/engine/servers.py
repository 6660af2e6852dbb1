"""Starts the server for a project's suite or probe."""

from pathlib import Path

from .. import debug
from ..exercise.imports import imported_names
from ..exercise.project import Project
from ..files import is_tool_folder
from ..runner.protocol import CallsSubject, ProbeSubject, Setup, SuiteSubject
from ..runner.runner import Runner
from ..source.syntax import try_parse
from .session import Session


def start_runner(session: Session, project: Project, subject: SuiteSubject | ProbeSubject | CallsSubject) -> Runner:
    trees = [try_parse(source.text) for source in (*project.dependency_sources, *project.reference_sources)]
    units = [source.module for source in project.candidate().sources if not source.is_helper]
    supplied = [*units, *project.aliases]
    suite = subject.suite if isinstance(subject, SuiteSubject) else project.suite
    named, home = session.named_files(project, suite), Path(suite.home or suite.root)
    working_files = list(named.opened)
    if not session.options.sandbox and home.is_dir():
        working_files += [entry for entry in home.iterdir() if not is_tool_folder(entry)]
    setup = Setup(
        subject=subject,
        units=tuple(unit.module for unit in project.units),
        aliases=project.aliases,
        libraries=tuple(dict.fromkeys(name for tree in trees if tree for name in imported_names(tree))),
        supplied=tuple(supplied),
        provided=tuple(sorted({name.partition(".")[0] for name in supplied} - {"mutagrade"})),
        reference_files=project.reference_files,
        hidden=tuple(str(path.resolve()) for path in (*session.hidden, *project.private)),
        readable=tuple(map(str, named.paths)),
        home=str(home),
        working_files=tuple(map(str, working_files)),
        found_files=tuple(map(str, named.found)),
        beside_units=named.beside_units,
        limits=project.limits,
        limits_table=project.limits_table,
        sandbox=session.options.sandbox,
        guarded=session.guarded,
        package_folders=project.package_folders,
        debug=debug.is_on(),
    )
    return Runner(session.workspace, setup)
