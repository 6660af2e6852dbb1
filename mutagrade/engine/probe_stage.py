"""One list of a probe's cases, with the reference's answers, on which candidates are observed."""

from collections.abc import Sequence

from msgspec import structs

from .. import timeouts
from ..errors import ExerciseError
from ..exercise.project import Project
from ..exercise.state import may_keep_state
from ..grading.baseline import explain_load_failure
from ..outcomes import StepOutcome
from ..runner import probes
from ..runner.probes import Observations
from ..runner.protocol import CheckReference, Observe, ProbeSubject
from ..source.code import Candidate, Edit
from .once import Once
from .reaching import first_place_by_module, positions_reaching
from .servers import start_runner
from .session import Session


def marked_modules(project: Project) -> dict[str, int]:
    """Empty where a line that one case runs may change the answer to another."""
    if project.limits.processes or any(may_keep_state(source.text) for source in project.candidate().sources):
        return {}
    return first_place_by_module(project)


class Stage:
    """The usual cases, or those that a bound adds. It has a server of its own, which lists them once."""

    def __init__(self, session: Session, project: Project, subject: ProbeSubject, marked: dict[str, int]) -> None:
        self._session, self._project, self._bound, self._marked = session, project, subject.bound, marked
        self.runner = start_runner(session, project, subject)
        self.cases = Once(lambda: probes.list_cases(self.runner))
        self.reference = Once(self._observe_reference)

    @property
    def _start(self) -> int:
        return 0 if self._bound is None else self.cases.get().usual

    def _job(self, candidate: Candidate) -> Observe:
        return Observe(candidate.sources, self._session.options.seed, self._start)

    def _observe_reference(self) -> Observations:
        cases, reference = self.cases.get(), self._project.candidate()
        budgets = timeouts.ProbeBudgets(self._project.limits.reference_seconds, cases.allowances, {})
        job = structs.replace(self._job(reference), marked=self._marked)
        seen = probes.observe(self.runner, job, cases.count, budgets, reference.name)
        if seen.load_failure:
            raise ExerciseError(f"{self._project.root}: {explain_load_failure(seen.load_failure, 'the reference')}.")
        probes.check_reference(self.runner, CheckReference(self._start, seen.answers))
        return seen

    def _guessed_budgets(self) -> timeouts.ProbeBudgets:
        return timeouts.ProbeBudgets(self._project.limits.cpu_seconds, self.cases.get().allowances, {})

    def _fair_budgets(self) -> timeouts.ProbeBudgets:
        reference = self.reference.get()
        usual = {at: answer.seconds for at, answer in enumerate(reference.answers, self._start) if answer.seconds}
        return self._guessed_budgets()._replace(usual=usual, usual_import=reference.import_seconds)

    def observe(self, candidate: Candidate) -> Observations:
        """Without waiting for the reference's timings; and again if it was stopped where they allow more."""
        job, count, guessed = self._job(candidate), self.cases.get().count, self._guessed_budgets()
        seen = probes.observe(self.runner, job, count, guessed, candidate.name)
        stops = [position for position, answer in enumerate(seen.answers, self._start) if answer.stopped]
        was_slow_to_import = seen.load_failure is not None and seen.load_failure.outcome is StepOutcome.TIMEOUT
        if not (stops or was_slow_to_import):
            return seen
        fair = self._fair_budgets()
        if was_slow_to_import:
            allows_more = fair.for_import.exceeds(guessed.for_import)
        else:
            allows_more = fair.is_long or any(fair.for_case(at).exceeds(guessed.for_case(at)) for at in stops)
        return probes.observe(self.runner, job, count, fair, candidate.name) if allows_more else seen

    def _observe_only(self, candidate: Candidate, positions: Sequence[int]) -> Observations:
        job = structs.replace(self._job(candidate), start=0, only=tuple(positions))
        return probes.observe(self.runner, job, len(positions), self._fair_budgets().among(positions), candidate.name)

    def observe_mutant(self, candidate: Candidate, edit: Edit) -> Observations:
        """A case that never comes to the edit has the reference's answer, so it does not run."""
        positions = positions_reaching(edit, self._marked, self.reference.get().reached) if self._marked else None
        if positions is None:
            return self.observe(candidate)
        seen = self._observe_only(candidate, positions)
        answers = list(self.reference.get().answers)
        for position, answer in zip(positions, seen.answers, strict=False):
            answers[position - self._start] = answer
        if untried := positions[len(seen.answers) :]:
            del answers[untried[0] - self._start :]
        return seen._replace(answers=answers)
