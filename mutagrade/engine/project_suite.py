"""An ordinary project's suite: its servers, and the survey of it that comes before any mutant."""

import os
import re
import sys
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, structs

from .. import debug, timeouts
from ..calls.model import Interface, TestCall
from ..errors import HarnessError
from ..exercise.code import Edit, Unit
from ..exercise.project import Project
from ..exercise.statements import first_places, outline_of, places_in
from ..files import files_under
from ..grading.project_grade import failures_in, never_fails, require_green
from ..outcomes import COLLECT, StepOutcome, SuiteRun, Traced
from ..runner.protocol import Change, ProjectSubject, Recorded, RunChanged, Setup, Start, Survey, Surveyed
from ..timeouts import Budget, SuiteBudgets
from .once import Once, OncePerKey
from .session import Session

if TYPE_CHECKING:
    from ..runner.runner import Runner
    from ..runner.transcript import Transcript

_IMPORTS_HYPOTHESIS = re.compile(rb"^\s*(from|import) hypothesis\b", re.MULTILINE)


class SuiteSurvey(Struct, frozen=True):
    run: SuiteRun  # in the usual order
    seen: Surveyed
    backwards: Traced
    need_order: tuple[str, ...]  # the tests that do not pass backwards
    untraced: tuple[str, ...]  # those that pass only on code without marks
    shared_seconds: float
    can_swap: bool  # a change can be made after the tests are collected


def real_file(project: Project, unit: Unit) -> str:
    return os.path.realpath(project.root / unit.reference_path)


def _was_refused(run: SuiteRun) -> bool:
    return COLLECT in run.steps and run.outcome(COLLECT) is StepOutcome.NOT_RUN


class ProjectServers:
    """One for each point at which pytest can take a job. Each starts when it is first needed."""

    def __init__(self, session: Session, project: Project, *, is_confined: bool = False) -> None:
        self._session, self._project, self._is_confined = session, project, is_confined
        self._runners: OncePerKey[Start, Runner] = OncePerKey()
        self._primed: OncePerKey[Start, None] = OncePerKey()

    def close(self) -> None:
        for runner in self._runners.computed():
            runner.close()

    @cached_property
    def _uses_hypothesis(self) -> bool:
        folders = [self._project.root, *map(Path, self._project.suite.paths)]
        files = (file for folder in folders for file in files_under(folder) if file.suffix == ".py" and file.is_file())
        return any(_IMPORTS_HYPOTHESIS.search(file.read_bytes()) for file in files if os.access(file, os.R_OK))

    def _start(self, start: Start) -> "Runner":
        from ..runner.runner import Runner  # only now: a run that is all cached does without

        project = self._project
        subject = ProjectSubject(
            project.suite,
            {real_file(project, unit): unit.reference for unit in project.units},
            dict(zip((real_file(project, unit) for unit in project.units), first_places(project.units), strict=True)),
            sum(map(places_in, project.units)),
            start,
            self._session.options.seed,
            self._uses_hypothesis,
            self._is_confined,
        )
        provided = tuple(
            {unit.module.partition(".")[0] for unit in project.units} - {"mutagrade", *sys.stdlib_module_names}
        )
        setup = Setup(subject, project.limits, project.limits_table, False, debug.is_on(), provided=provided)
        return Runner(self._session.workspace, setup)

    def get(self, start: Start, survey: SuiteSurvey | None = None) -> "Runner":
        runner = self._runners.get(start, lambda: self._start(start))
        if survey:
            self._primed.get(start, lambda: runner.prime(survey.seen.primer))
        return runner

    def _run_original(self, start: Start, job: Survey | RunChanged, label: str) -> tuple[SuiteRun, "Transcript"]:
        from ..runner.projects import run_job

        budgets = timeouts.reference_budgets(self._project.limits.reference_seconds)
        return run_job(self.get(start), job, budgets, Budget.of(timeouts.PROJECT_SUITE), label, alone=True)

    def _survey_from(self, start: Start, may_be_red: bool) -> SuiteSurvey | None:
        """None if the suite may be red only because of the fork or the marks."""
        run, transcript = self._run_original(start, Survey(backwards=False), "the survey")
        untraced = [] if run.load_failure else failures_in(run)
        if start is not Start.AFRESH and (_was_refused(run) or (untraced and not may_be_red)):
            return None
        if untraced and not may_be_red:
            everything = RunChanged(None, tuple(test.id for test in run.collected), first_failure=False)
            plain, _ = self._run_original(start, everything, "the suite, with no marks")
            run = structs.replace(plain, collected=run.collected)
        if run.load_failure or not may_be_red:
            require_green(run)
        seen = transcript.first(Surveyed)
        if seen is None:
            raise HarnessError(
                f"{untraced[-1]} passes, but not while its statements are marked. Leave it out with --deselect."
            )
        backwards, transcript = self._run_original(start, Survey(backwards=True), "the survey, backwards")
        seen_backwards = transcript.first(Surveyed)
        tests = [test.id for test in run.collected]
        need_order = [test for test in tests if test not in untraced and not never_fails(test, [backwards])]
        # What any test may have to pay for, such as a shared fixture, falls to another test in each order.
        differences = [
            abs(run.steps[test].wall - backwards.steps[test].wall) for test in tests if test in backwards.steps
        ]
        return SuiteSurvey(
            run=run,
            seen=seen,
            backwards=seen_backwards.traced if seen_backwards else Traced(),
            need_order=tuple(need_order),
            untraced=tuple(untraced),
            shared_seconds=max(differences, default=0),
            can_swap=start is Start.COLLECTED,
        )

    def survey(self, *, may_be_red: bool = False) -> SuiteSurvey:
        """Raises ExerciseError if the suite is red."""
        survey = self._survey_from(Start.COLLECTED, may_be_red) if self._session.options.forks else None
        survey = survey or self._survey_from(Start.AFRESH, may_be_red)
        assert survey is not None
        return survey


class ProjectSuite:
    """Runs tests on a change, in the quickest way that gives what a fresh interpreter would."""

    def __init__(self, session: Session, project: Project, servers: ProjectServers, survey: SuiteSurvey) -> None:
        self._session, self._project, self._servers, self._survey = session, project, servers, survey
        collected, limits = survey.run.collected, project.limits
        self._sharing = frozenset(survey.seen.sharing)
        self._sizes = dict(Counter(test.function_id for test in collected))
        self._files = {test.id: test.file for test in collected}
        self._fresh_start = Once(self._choose_fresh_start)
        self._real_files: OncePerKey[str, str] = OncePerKey()
        floors = {
            test.id: max(
                [limits.cpu_seconds, *(limits.slow_tests.get(name, 0) for name in test.function_id.split("::"))]
            )
            for test in collected
        }
        self._budgets: SuiteBudgets = timeouts.project_budgets(survey.run, floors, survey.shared_seconds)
        self._total = self._budgets.total

    def _run(self, start: Start, job: RunChanged, label: str) -> tuple[SuiteRun, "Transcript"]:
        from ..runner.projects import run_job

        alone = not self._sharing.isdisjoint(job.tests)
        return run_job(self._servers.get(start, self._survey), job, self._budgets, self._total, label, alone=alone)

    def _choose_fresh_start(self) -> Start:
        """That server loads libraries ahead of the project, which not every suite can bear."""
        if not self._session.options.forks:
            return Start.AFRESH
        job = RunChanged(None, tuple(self._files), skipped_files=())
        run, _ = self._run(Start.BEFORE_IMPORT, job, "the suite, imported afresh")
        is_sound = (
            set(failures_in(run)) <= set(failures_in(self._survey.run))
            and run.steps.keys() == self._survey.run.steps.keys()
        )
        return Start.BEFORE_IMPORT if is_sound else Start.AFRESH

    def _change(self, edit: Edit) -> Change:
        around = outline_of(edit.unit.reference).definition_at(edit.reference_line)
        definition = (around.owner, around.name, around.lines[0], around.lines[-1]) if around else None
        file = self._real_files.get(edit.unit.reference_path, lambda: real_file(self._project, edit.unit))
        return Change(file, edit.start, edit.end, edit.replacement, definition)

    def run(
        self,
        edit: Edit | None,
        tests: Sequence[str],
        label: str,
        loaders: frozenset[str] = frozenset(),
        *,
        first_failure: bool = True,
    ) -> SuiteRun:
        """`loaders` are those of the changed line."""
        job = RunChanged(self._change(edit) if edit else None, tuple(tests), first_failure)
        if self._survey.can_swap and not loaders:
            run, _ = self._run(Start.COLLECTED, job, label)
            if not _was_refused(run):
                return run
        start = self._fresh_start.get()
        job = structs.replace(job, sizes=self._sizes)
        if start is Start.BEFORE_IMPORT:
            needed = {*loaders, *(self._files[test] for test in tests)}
            job = structs.replace(job, skipped_files=tuple(set(self._files.values()) - needed))
        return self._run(start, job, label)[0]

    def record(self, interface: Interface) -> dict[str, tuple[TestCall, ...]]:
        """The calls of each test, by its id."""
        job = RunChanged(None, tuple(self._files), records=interface)
        start = Start.COLLECTED if self._survey.can_swap else Start.AFRESH
        _, transcript = self._run(start, job, "the suite, with its calls recorded")
        return {event.test: event.calls for event in transcript.of_kind(Recorded)}
