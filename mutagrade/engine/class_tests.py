"""A few tests that catch all the wrong programs of a class."""

from collections.abc import Sequence
from typing import NamedTuple

from .. import timeouts
from ..exercise.model import Exercise
from ..exercise.suites import test_files
from ..grading.findings import Behaviour
from ..grading.kills import cover
from ..grading.results import CheckReport, CheckResult, Finding
from ..report.suggested_tests import Proposal, proposals_for
from ..source.code import Candidate
from ..source.syntax import read_text
from .derived_probe import DerivedProbe
from .probers import Prober
from .session import Session
from .suggestions import Suggestions, Target, TestWriter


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
    """The largest group first."""
    groups: dict[object, list[Program]] = {}
    for program in programs:
        groups.setdefault((*program.behaviour.wrong.items(), program.behaviour.is_whole), []).append(program)
    return sorted(groups.values(), key=lambda group: -sum(len(program.students) for program in group))


def _targets(programs: Sequence[Program]) -> list[Target]:
    return [Target(each.candidate, each.report.findings, timeouts.KNOWN_WRONG_TEST) for each in programs]


def _proposals(prober: Prober, examples: Sequence[Program]) -> list[Proposal]:
    findings: list[Finding] = [finding for program in examples for finding in program.report.findings]
    if isinstance(prober, DerivedProbe):  # a smallest witness seldom catches many
        findings += prober.best_catches({each.candidate.name: each.behaviour for each in examples})
    return list(proposals_for((finding, "") for finding in sorted(findings, key=lambda each: each.witness.size)))


def class_tests(session: Session, exercise: Exercise, prober: Prober, programs: Sequence[Program]) -> Suggestions:
    """A test is left out if any program that passes today fails it: its input may lie outside the task."""
    writer = TestWriter(session, exercise, exercise.project.suite)
    wrong = [program for program in programs if program.is_wrong and program.report.findings]
    examples = [group[0] for group in by_behaviour(wrong)]
    doubted = [group[0] for group in by_behaviour([each for each in programs if not each.is_wrong])]
    proposals = _proposals(prober, examples)
    killed = writer.trial(proposals, _targets([*examples, *doubted]))
    passing = {program.candidate.name for program in doubted}
    killed = {test: names for test, names in killed.items() if passing.isdisjoint(names)}
    chosen = cover(killed)

    def prove() -> dict[str, list[str]]:
        """On every program, and as the file will run them."""
        return writer.trial([each for each in proposals if each.name in chosen], _targets(wrong), in_order=True)

    proven = prove()
    caught = {name for names in proven.values() for name in names}
    scripts = {
        each.reproduce for program in wrong if program.candidate.name not in caught for each in program.report.findings
    }
    if lacking := [
        each.name for each in proposals if each.finding.reproduce in scripts and each.name in killed.keys() - chosen
    ]:
        chosen += lacking
        proven = prove()
    final = [each for each in proposals if proven.get(each.name)]
    existing = "".join("".join(map(read_text, test_files(exercise.project.suite))).split())
    if all("".join(each.finding.reproduce.rpartition("\n")[2].split()) in existing for each in final):
        return Suggestions("", {})
    return Suggestions(writer.text(final, {}), {each.name: tuple(proven[each.name]) for each in final})
