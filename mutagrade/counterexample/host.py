"""What the hosts of a written probe and of calls share."""

import importlib.util
import sys
from abc import abstractmethod
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

from ..errors import ExerciseError, MutagradeError, UsageError
from ..process.outcomes import IMPORT, StepOutcome
from ..sandbox.host import Host
from ..sandbox.journal import Journal
from ..sandbox.protocol import Refused
from ..suite.confined.tracing import start_tracer
from ..text import describe
from .messages import REACH, Observe, Observed


def import_strategies(path: Path, package: str, advice: str = "Imports there must be relative.") -> ModuleType:
    """Imports a file of an exercise's `strategies` folder, which is on no import path."""
    try:
        _import_package(package, path.parent)
        return importlib.import_module(f"{package}.{path.stem}")
    except Exception as error:
        raise ExerciseError(f"{path} does not import ({describe(error)}). {advice}") from error


def _import_package(name: str, folder: Path) -> None:
    spec = importlib.util.spec_from_file_location(
        name, folder / "__init__.py", submodule_search_locations=[str(folder)]
    )
    assert spec is not None and spec.loader is not None
    sys.modules[name] = importlib.util.module_from_spec(spec)
    if (folder / "__init__.py").is_file():
        spec.loader.exec_module(sys.modules[name])


class AuthorsHost(Host):
    """A host for an author's probe or inputs.py. A fault in that file stops the command, and not the server."""

    subject = ""  # The debug log calls the file by this name.
    refusal: MutagradeError | None = None  # This says why the file did not load.

    @abstractmethod
    def do(self, job: Any, journal: Journal) -> None: ...

    def run(self, job: Any, journal: Journal) -> None:
        try:
            if self.refusal:
                raise self.refusal
            self.do(job, journal)
        except MutagradeError as error:
            journal.log_exception(self.subject, error)
            journal.write(Refused(str(error), isinstance(error, UsageError)))

    def observe_all(self, job: Observe, journal: Journal, answers: Callable[[], Iterable[Observed]]) -> None:
        """Imports the candidate, and reports its `answers`, or else whether they run one of the sought lines."""
        tracer = start_tracer(self.layout, [job.sought_module], job.sought_scripts) if job.sought_module else None
        journal.begin(IMPORT)
        if not self.import_units(journal, self.setup.called):
            return
        for answer in answers():
            if tracer is None:
                journal.write(answer)
            elif set(tracer.take()).intersection(job.sought_lines):
                journal.end(REACH, StepOutcome.PASSED)
                return
            else:
                tracer.start()
