"""Starts the server for a project's suite or probe."""

from .. import debug
from ..exercise.imports import imported_names
from ..exercise.project import Project
from ..exercise.syntax import try_parse
from ..runner.protocol import ProbeSubject, Setup, SuiteSubject
from ..runner.runner import Runner
from .session import Session


def start_runner(session: Session, project: Project, subject: SuiteSubject | ProbeSubject) -> Runner:
    trees = [try_parse(source.text) for source in (*project.dependency_sources, *project.reference_sources)]
    supplied = [*(source.module for source in project.candidate().sources), *project.aliases]
    setup = Setup(
        subject=subject,
        units=tuple(unit.module for unit in project.units),
        aliases=project.aliases,
        libraries=tuple(dict.fromkeys(name for tree in trees if tree for name in imported_names(tree))),
        provided=tuple(sorted({name.partition(".")[0] for name in supplied} - {"mutagrade"})),
        hidden=tuple(str(path.absolute()) for path in (*session.hidden, *project.private)),
        limits=project.limits,
        sandbox=session.options.sandbox,
        debug=debug.is_on(),
    )
    return Runner(session.workspace, setup)
