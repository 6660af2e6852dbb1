"""Finds the shortest program on which a candidate breaks the contract.

The contract fixes every answer of a program, so the reference's are the expected ones.
"""

import textwrap
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import NamedTuple

from mutagrade.probe import Blame, Clause, Illustration, Probe, Trial, first_breaches

from .programs import Program, Question, Step, builder_programs, inference_programs, sequence_programs
from .running import ENDLESS, NO_ERROR, TOO_MANY_ITEMS, Run, WrongEnding, run

_DEFAULT_BOUND, _MAX_BOUND = 4, 5  # steps

_CLAUSES = {
    "inference": Clause(
        "outputs get the shapes and placements that their operator declares, or ValueError",
        "Work this call out by hand from the operator's row in the README. Which rule gives another answer?",
    ),
    "links": Clause(
        "every output names its producer, and every input lists each use among its consumers",
        "Each link has two ends. Are both set, for every input and every output?",
    ),
    "graph": Clause(
        "nodes are held by identity", "What is your graph's key for a node, and is every new node added to it?"
    ),
    "discard": Clause(
        "leaving the graph drops one reference and changes no link", "What else does your discard touch?"
    ),
    "sequence": Clause(
        "both directions, `in` and len agree after every change",
        "Draw the links before and after the last step. Which link, end or index is left as it was?",
    ),
    "refusal": Clause(
        "a call that is refused changes nothing", "Does every check come before the first change to anything?"
    ),
    "drain": Clause(
        "each pending operator runs once, in order, and is then released",
        "When does an operator leave the sequence, and what is left if running one raises?",
    ),
    "backward": Clause(
        "the operators behind an operand, in the order that your toposort gives",
        "An operator's parents are the producers of its inputs. Which inputs have none?",
    ),
}

ProgramTrial = Trial[Program, Run]


class _Difference(NamedTuple):
    clause: str
    steps: tuple[Step, ...]  # those that were taken
    question: Question | None  # None if the last of the steps ended wrongly
    expected: str
    got: str


def _first_difference(program: Program, observed: Run | None, reference: Run) -> _Difference | None:
    """Later differences mostly follow from the first."""
    if observed is None:
        return None
    if wrong := observed.wrong_ending:
        step = program.steps[wrong.step]
        return _Difference(step.clause, program.steps[: wrong.step + 1], None, step.raises or NO_ERROR, wrong.ending)
    for question, got, expected in zip(program.questions, observed.answers, reference.answers, strict=True):
        if got != expected:
            return _Difference(question.clause, program.steps, question, expected, got)
    return None


def _pitfall(difference: _Difference) -> str | None:
    verbs = [step.verb for step in difference.steps]
    if not verbs or difference.question is None:
        return None
    match verbs[-1], difference.question.topic, difference.got:
        case "operator", "consumers", "[]":
            return "g01"
        case "operator", "producer", "None" if difference.question.code == "t2.producer" and len(verbs) == 2:
            return "g02"
        case "input", "size", "1" if verbs == ["input", "input"]:
            return "g03"
        case "discard" | "drain", "producer" | "consumers" | "inputs" | "outputs", _:
            return "g04"
        case "remove" | "drain", "scheduled", "True":
            return "g05"
        case "insert_before" | "remove", "reversed", _:
            return "g06"
        case "refused", _, _:
            return "g07"
        case "failed drain", "forward", got if got.count(",") > difference.expected.count(","):
            return "g08"  # more operators are pending than should be
    return None


def _in_words(steps: Sequence[Step]) -> str:
    texts = [f"{step.text} (refused)" if step.raises == "ValueError" else step.text for step in steps]
    return "; ".join(texts) or "an empty sequence"


def _lines_of(program: Program) -> Iterator[str]:
    if any(step.raises for step in program.steps):
        yield "import pytest"
    yield program.setup
    for step in program.steps:
        if step.setup:
            yield step.setup
        if step.raises:
            yield f"with pytest.raises({step.raises}):"
            yield textwrap.indent(step.code, "    ")
        else:
            yield step.code


def _assertion(program: Program, asked: str, expected: str) -> str:
    if expected == "True":
        return f"assert {asked}"
    if expected == "False":
        return f"assert {asked.replace(' in ', ' not in ')}"
    if expected == "None" or expected in program.names:
        return f"assert {asked} is {expected}"
    return f"assert {asked} == {expected}"


class ProgramProbe(Probe[Program, Run]):
    record_types = (Run, WrongEnding)
    clauses = _CLAUSES

    def cases(self, bound: int | None) -> list[Program]:
        """Programs of up to `bound` steps and a few chosen longer ones, shortest first."""
        steps = _DEFAULT_BOUND if bound is None else bound
        if not 1 <= steps <= _MAX_BOUND:
            raise ValueError(f"it is a number of steps, from 1 to {_MAX_BOUND}")
        return sorted((*builder_programs(steps), *sequence_programs(steps), *inference_programs()), key=self.size)

    def size(self, program: Program) -> int:
        return len(program.steps)

    def coverage(self, programs: Sequence[Program]) -> str:
        return f"{len(programs):,} programs of up to {self.size(programs[-1])} steps"

    def observe(self, module: ModuleType, program: Program) -> Run:
        return run(module, program)

    def explain(self, program: Program, observed: Run, reference: Run) -> list[str]:
        if observed.earlier != reference.earlier:
            return []  # a shorter program fails already, and the last step must not take the blame
        difference = _first_difference(program, observed, reference)
        return [difference.clause] if difference else []

    def diagnose(self, trials: Sequence[ProgramTrial]) -> Iterator[Blame]:
        """The named mistake, if any, that each clause's shortest failing program points to."""
        for clause, position in first_breaches(trials).items():
            trial = trials[position]
            difference = _first_difference(trial.case, trial.observed, trial.reference)
            if difference and (pitfall := _pitfall(difference)):
                yield Blame(clause, position, pitfall)

    def illustrate(self, trial: ProgramTrial, clause: str, trials: Sequence[ProgramTrial]) -> Illustration:
        difference = _first_difference(trial.case, trial.observed, trial.reference)
        if difference is None:
            return Illustration(_in_words(trial.case.steps))
        if difference.question is None:
            expected = f"{difference.expected} from the last step"
        else:
            expected = f"{difference.question.code} is {difference.expected}"
        return Illustration(_in_words(difference.steps), expected, difference.got)

    def as_test(self, trial: ProgramTrial, clause: str) -> str:
        """The program's own lines, then an assertion on the answer that differs."""
        program = trial.case
        lines = list(_lines_of(program))
        difference = _first_difference(program, trial.observed, trial.reference)
        if difference and difference.question:
            asked, expected = difference.question.code, difference.expected
        elif program.questions:  # running the steps shows the fault, so any right answer will do
            asked, expected = program.questions[0].code, trial.reference.answers[0]
        else:
            return "\n".join(lines)
        if difference and difference.got == ENDLESS and asked.startswith("list("):
            items = asked.removeprefix("list(").removesuffix(")")
            asked = f"list(itertools.islice({items}, {TOO_MANY_ITEMS}))"
            lines.insert(0, "import itertools")
        return "\n".join([*lines, _assertion(program, asked, expected)])


probe = ProgramProbe()
