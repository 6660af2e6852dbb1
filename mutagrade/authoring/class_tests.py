"""Suggests a few tests that together catch the wrong programs of a class."""

from collections.abc import Sequence
from typing import NamedTuple

from .. import timeouts
from ..counterexample.calls.search import CallSearch
from ..counterexample.findings import Behaviour
from ..counterexample.proposals import Proposal, proposals_for, with_distinct_names
from ..counterexample.proving import Kills, Witnessed
from ..exercise.judges import Search
from ..exercise.model import Exercise
from ..exercise.suggesting import ExerciseTests
from ..groups import grouped
from ..mutation.scores import cover
from ..probe.protocol import Finding
from ..process.session import Session
from ..project.suites import test_files
from ..solution.results import CheckReport, CheckResult
from ..source.code import Candidate, Mutant
from ..source.syntax import read_text


class Program(NamedTuple):
    """One distinct submission, under a name that says nothing of its students."""

    candidate: Candidate
    students: list[str]
    report: CheckReport
    behaviour: Behaviour

    @property
    def is_wrong(self) -> bool:
        return self.report.verdict.result is CheckResult.FAIL


def by_behaviour(programs: Sequence[Program]) -> list[list[Program]]:
    groups = grouped(programs, lambda each: (*each.behaviour.wrong.items(), each.behaviour.is_whole))
    return sorted(groups.values(), key=lambda group: -sum(len(program.students) for program in group))


class Suggestions(NamedTuple):
    text: str  # This is the source of a test file.
    kills: dict[str, tuple[str, ...]]  # This maps each test to the programs that it catches.


def _witnessed(programs: Sequence[Program]) -> Witnessed:
    return {
        Mutant(
            each.candidate.name, (), modules=each.candidate.sources, least_seconds=timeouts.KNOWN_WRONG_TEST
        ): each.report.findings
        for each in programs
    }


def _proposals(search: Search, examples: Sequence[Program]) -> list[Proposal]:
    findings: list[Finding] = [finding for program in examples for finding in program.report.findings]
    if isinstance(search, CallSearch):  # A smallest witness seldom catches many programs.
        findings += search.best_catches({each.candidate.name: each.behaviour for each in examples})
    return with_distinct_names(
        proposals_for((finding, "") for finding in sorted(findings, key=lambda each: each.witness.size))
    )


def class_tests(session: Session, exercise: Exercise, search: Search, programs: Sequence[Program]) -> Suggestions:
    """A test is left out if any program that passes today fails it: its input may lie outside the task."""
    writer = ExerciseTests(session, exercise, exercise.project.suite)

    def catches(tests: Sequence[Proposal], programs: Sequence[Program], *, in_order: bool = False) -> Kills:
        if not tests:
            return {}
        with writer.alone(tests) as written:
            return written.kills(_witnessed(programs), () if in_order else tests)

    wrong = [program for program in programs if program.is_wrong and program.report.findings]
    examples = [group[0] for group in by_behaviour(wrong)]
    passing_examples = [group[0] for group in by_behaviour([each for each in programs if not each.is_wrong])]
    proposals = _proposals(search, examples)
    killed = catches(proposals, [*examples, *passing_examples])
    passing = {program.candidate.name for program in passing_examples}
    killed = {test: names for test, names in killed.items() if passing.isdisjoint(names)}
    chosen = cover(killed)

    def prove() -> dict[str, list[str]]:
        return catches([each for each in proposals if each.name in chosen], wrong, in_order=True)

    proven = prove()
    caught = {name for names in proven.values() for name in names}
    scripts = {
        each.reproduce for program in wrong if program.candidate.name not in caught for each in program.report.findings
    }
    if lacking := [each.name for each in proposals if each.body in scripts and each.name in killed.keys() - chosen]:
        chosen += lacking
        proven = prove()
    final = [each for each in proposals if proven.get(each.name)]
    existing = "".join("".join(map(read_text, test_files(exercise.project.suite))).split())
    if all("".join(each.body.rpartition("\n")[2].split()) in existing for each in final):
        return Suggestions("", {})
    return Suggestions(writer.text(final, {}), {each.name: tuple(proven[each.name]) for each in final})
