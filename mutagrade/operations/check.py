"""`check`: one solution's row of the table, once it is started, unblocked and free of drift."""

from collections.abc import Collection, Sequence
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import structs

from ..errors import UsageError
from ..exercise.model import Candidate, Exercise, Source, Unit, module_name, unit_source
from ..exercise.signatures import drift
from ..exercise.stubs import is_untouched
from ..grading.results import CheckReport, Result, Verdict
from ..submission.work import Unusable, Work
from ..text import printable
from .session import Session

if TYPE_CHECKING:
    from .grader import Grader

RefDeps = Literal["failing", "all"] | Collection[str] | None


class Plan(NamedTuple):
    """A solution that is ready to run. Equal programs have equal keys."""

    key: str
    candidate: Candidate
    lent: tuple[str, ...]


def _stopped(exercise: Exercise, result: Result, message: str, needs: Sequence[str] = ()) -> CheckReport:
    return CheckReport(exercise.id, Verdict(result), printable(message), needs=tuple(needs))


def check_ref_deps(exercise: Exercise, ref_deps: RefDeps) -> None:
    known = [dependency.id for dependency in exercise.dependencies]
    if isinstance(ref_deps, str) and ref_deps not in ("failing", "all"):
        raise UsageError(f"ref_deps={ref_deps!r} must be 'failing', 'all' or a list of ids.")
    for name in () if ref_deps is None or isinstance(ref_deps, str) else ref_deps:
        if name not in known:
            has = f"Its dependencies are {', '.join(known)}." if known else "It has none."
            raise UsageError(f"--ref-deps names {name}, which is not a dependency of {exercise.id}. {has}")


class Checker:
    """`many` keeps each exercise's servers warm, and its whole baseline measured, for a class."""

    def __init__(self, session: Session, ref_deps: RefDeps = None, *, many: bool = False) -> None:
        self._session, self._ref_deps, self._many = session, ref_deps, many

    def check(
        self,
        exercise: Exercise,
        work: Work,
        kind: str | None = None,
        known: dict[str, CheckReport] | None = None,
    ) -> CheckReport:
        """`known` holds the reports on this same work so far, and gains the new ones."""
        plan = self.plan(exercise, work, kind, known)
        return self.run(exercise, plan, kind) if isinstance(plan, Plan) else plan

    def plan(
        self,
        exercise: Exercise,
        work: Work,
        kind: str | None = None,
        known: dict[str, CheckReport] | None = None,
    ) -> Plan | CheckReport:
        """What to run, or the verdict if it is reached without running this exercise's tests."""
        try:
            return self._plan(exercise, work, kind, {} if known is None else known)
        except Unusable as error:
            return _stopped(exercise, Result.NOT_STARTED, str(error))

    def _plan(
        self, exercise: Exercise, work: Work, kind: str | None, known: dict[str, CheckReport]
    ) -> Plan | CheckReport:
        texts = {unit: work.text(unit) for unit in exercise.units}
        if all(text is None or is_untouched(text, unit.stubs) for unit, text in texts.items()):
            return _stopped(exercise, Result.NOT_STARTED, _why_not_started(exercise, work, texts))

        lent, needs = self._settle_dependencies(exercise, work, known)
        if needs:
            return _stopped(exercise, Result.BLOCKED, f"{exercise.id} needs {', '.join(needs)}", needs)

        for unit, text in texts.items():
            name = PurePosixPath(work.locate(unit) or unit.path).name
            problems = (
                [f"it is missing. `mutagrade start {exercise.id}` writes it."] if text is None else drift(unit, text)
            )
            if problems:
                more = f" ({len(problems) - 1} more like it)" if len(problems) > 1 else ""
                return _stopped(exercise, Result.DRIFT, f"{name}: {problems[0]}{more}")

        candidate = _assemble(exercise, work, lent)
        return Plan(self._session.key(exercise, "check", candidate.sources, lent, kind), candidate, lent)

    def _settle_dependencies(
        self, exercise: Exercise, work: Work, known: dict[str, CheckReport]
    ) -> tuple[tuple[str, ...], list[str]]:
        """The dependencies to lend, and those that block."""
        lent: list[str] = []
        needs: list[str] = []
        policy = self._ref_deps
        for dependency in exercise.dependencies:
            if policy == "all" or (policy and not isinstance(policy, str) and dependency.id in policy):
                lent.append(dependency.id)
                continue
            if dependency.id not in known:
                plan = self.plan(dependency, work, known=known)
                if isinstance(plan, Plan) and not dependency.suite.paths:
                    plan = _stopped(dependency, Result.PASS, "it has no tests; its signatures match")
                known[dependency.id] = self.run(dependency, plan) if isinstance(plan, Plan) else plan
            if known[dependency.id].verdict.result is not Result.PASS:
                (lent if policy == "failing" else needs).append(dependency.id)
        return tuple(lent), needs

    def grader(self, exercise: Exercise) -> "Grader":
        from .grader import Grader  # and with it the runner, which a cached result does without

        def start() -> Grader:
            return Grader(self._session, exercise, many=self._many)

        return self._session.once(("grader", exercise.id), start) if self._many else start()

    def run(self, exercise: Exercise, plan: Plan, kind: str | None = None) -> CheckReport:
        def compute() -> CheckReport:
            grader = self.grader(exercise)
            report = grader.grade(plan.candidate, kind)
            if not self._many:
                grader.close()
            verdict = structs.replace(report.verdict, assisted=bool(plan.lent), partial=kind is not None)
            return structs.replace(report, verdict=verdict, lent=plan.lent)

        return self._session.cached(plan.key, CheckReport, compute)


def _why_not_started(exercise: Exercise, work: Work, texts: dict[Unit, str | None]) -> str:
    if stubs := [unit for unit, text in texts.items() if text is not None]:
        return f"{PurePosixPath(stubs[0].path).name} is still the untouched stub"
    return work.absence or f"{exercise.units[0].path} is missing. `mutagrade start {exercise.id}` writes it."


def _assemble(exercise: Exercise, work: Work, lent: Collection[str]) -> Candidate:
    """The learner's modules, with references only where they are lent. A later owner of a unit wins."""
    owners = (*exercise.dependencies, exercise)
    taken = {unit.module for owner in owners for unit in owner.units} | set(map(module_name, exercise.neighbours))
    sources: list[Source] = []
    for path, stub in exercise.neighbours.items():
        sources += work.sources(Unit(path, stub, path, (stub,), None), taken) or [unit_source(path, stub)]
    for owner in owners:
        own = (source for unit in owner.units for source in work.sources(unit, taken))
        borrowed = (structs.replace(source, is_lent=True) for source in owner.reference_sources)
        sources += borrowed if owner.id in lent else own
    return Candidate("solution", ()).overlaid("solution", sources)
