"""Finds the shortest program on which a candidate breaks the contract.

An observation is the list of a program's answers, each as Python source in the program's own
variable names. The contract fixes every answer, so the reference's are the expected ones.
"""

import textwrap
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice
from types import CodeType, ModuleType
from typing import Any, Literal, NamedTuple

from .programs import Program, Question, Step, builder_programs, inference_programs, sequence_programs

_MOST = 12  # no right answer has as many items
_ENDLESS = "items without end"
_NO_ERROR = "no error"


def cases(bound: int = 4) -> list[Program]:
    """Programs of up to `bound` steps and a few chosen longer ones, shortest first."""
    if not 1 <= bound <= 5:
        raise ValueError("it is a number of steps, from 1 to 5")
    return sorted((*builder_programs(bound), *sequence_programs(bound), *inference_programs()), key=size)


def size(program: Program) -> int:
    return len(program.steps)


def coverage(programs: Sequence[Program]) -> str:
    return f"{len(programs):,} programs of up to {size(programs[-1])} steps"


class _Endless(Exception):
    pass


class _ShortList(list[Any]):
    """Stands in for `list` in a program, so that a broken ring or an endless drain stops at once."""

    def __init__(self, items: Iterable[Any] = ()) -> None:
        super().__init__(islice(items, _MOST))
        if len(self) == _MOST:
            raise _Endless

    def append(self, item: Any) -> None:
        if len(self) == _MOST:
            raise _Endless
        super().append(item)


@cache
def _compiled(code: str, mode: Literal["exec", "eval"]) -> CodeType:
    return compile(code, "<program>", mode)


def _source(value: Any, names: dict[int, str]) -> str:
    if id(value) in names:
        return names[id(value)]
    if value is None or isinstance(value, int | str):
        return repr(value)
    if isinstance(value, list | tuple):
        items = ", ".join(_source(item, names) for item in value)
        return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
    # By public fields, because a class's repr is its author's choice.
    kind = type(value).__name__
    fields = {"TensorMeta": ("shape", "stride", "dtype", "mesh", "placements"), "Shard": ("dim",)}.get(kind, ())
    if fields or kind in ("Replicate", "Partial"):
        return f"{kind}({', '.join(_source(getattr(value, field), names) for field in fields)})"
    return f"<another {kind}>"


def _failure(error: Exception) -> str:
    return _ENDLESS if isinstance(error, _Endless) else f"{type(error).__name__}: {error}"[:120].removesuffix(": ")


def _take(step: Step, scope: dict[str, Any]) -> str | None:
    """How the step ended, if not as it should."""
    try:
        exec(_compiled(f"{step.setup}\n{step.code}", "exec"), scope)
    except Exception as error:
        return None if step.raises in (kind.__name__ for kind in type(error).__mro__) else _failure(error)
    return _NO_ERROR if step.raises else None


def _ask(questions: Iterable[Question], scope: dict[str, Any], variables: Iterable[str]) -> list[str]:
    names = {id(scope[name]): name for name in variables if name in scope}
    answers = []
    for question in questions:
        try:
            answers.append(_source(eval(_compiled(question.code, "eval"), scope), names))
        except Exception as error:
            answers.append(_failure(error))
    return answers


def observe(module: ModuleType, program: Program) -> dict[str, Any]:
    scope = {**vars(module), "list": _ShortList}
    exec(_compiled(program.setup, "exec"), scope)
    scope["ran"] = _ShortList()
    earlier: list[str] = []
    for number, step in enumerate(program.steps):
        if number == len(program.steps) - 1:
            earlier = _ask(program.earlier, scope, program.names)
        if ending := _take(step, scope):
            return {"earlier": earlier, "step": number, "ending": ending}
    return {"earlier": earlier, "answers": _ask(program.questions, scope, program.names)}


class _Difference(NamedTuple):
    clause: str
    topic: str
    asked: str
    expected: str
    got: str
    steps: tuple[Step, ...]


def _difference(program: Program, observed: Any, reference: Any) -> _Difference | None:
    """The first one only: the later ones mostly follow from it."""
    if "step" in observed:
        step, taken = program.steps[observed["step"]], program.steps[: observed["step"] + 1]
        return _Difference(step.clause, "ending", "", step.raises or _NO_ERROR, observed["ending"], taken)
    for question, got, expected in zip(program.questions, observed["answers"], reference["answers"], strict=True):
        if got != expected:
            return _Difference(question.clause, question.topic, question.code, expected, str(got), program.steps)
    return None


def explain(program: Program, observed: Any, reference: Any) -> list[str]:
    if observed["earlier"] != reference["earlier"]:
        return []  # a shorter program fails already, and the last step must not take the blame
    difference = _difference(program, observed, reference)
    return [difference.clause] if difference else []


def _difference_of(trial: Any) -> _Difference | None:
    return None if trial.stopped else _difference(trial.case, trial.observed, trial.reference)


def _pitfall(difference: _Difference) -> str | None:
    verbs = [step.verb for step in difference.steps]
    match verbs[-1] if verbs else "", difference.topic, difference.got:
        case "operator", "consumers", "[]":
            return "g01"
        case "operator", "producer", "None" if difference.asked == "t2.producer" and len(verbs) == 2:
            return "g02"
        case "input", "size", "1" if verbs == ["input", "input"]:
            return "g03"
        case "discard" | "drain", "producer" | "consumers" | "inputs" | "outputs", _:
            return "g04"
        case "remove" | "drain", "scheduled", "True":
            return "g05"
        case "insert_before" | "remove", "reversed", _:
            return "g06"
        case "refused", topic, _ if topic != "ending":
            return "g07"
        case "failed drain", "forward", got if got.count(",") > difference.expected.count(","):
            return "g08"
    return None


def diagnose(trials: Sequence[Any]) -> list[dict[str, Any]]:
    """The named mistake, if any, that each clause's shortest failing program points to."""
    shortest: dict[str, tuple[int, _Difference]] = {}
    for position, trial in enumerate(trials):
        if trial.clauses and (difference := _difference_of(trial)):
            shortest.setdefault(difference.clause, (position, difference))
    return [
        {"clause": clause, "trial": position, "pitfall": pitfall}
        for clause, (position, difference) in shortest.items()
        if (pitfall := _pitfall(difference))
    ]


def illustrate(trial: Any, clause: str, trials: Sequence[Any]) -> dict[str, str]:
    difference = _difference_of(trial)
    steps = difference.steps if difference else trial.case.steps
    text = "; ".join(step.text + " (refused)" * (step.raises == "ValueError") for step in steps) or "an empty sequence"
    if difference is None:
        return {"text": text}
    if not difference.asked:
        return {"text": text, "expected": f"{difference.expected} from the last step", "got": difference.got}
    return {"text": text, "expected": f"{difference.asked} is {difference.expected}", "got": difference.got}


def as_test(trial: Any, clause: str) -> str:
    """The program's own lines, then an assertion on the answer that differs."""
    program, difference = trial.case, _difference_of(trial)
    lines = ["import pytest"] * any(step.raises for step in program.steps) + [program.setup]
    for step in program.steps:
        raising = f"with pytest.raises({step.raises}):\n{textwrap.indent(step.code, '    ')}"
        lines += filter(None, [step.setup, raising if step.raises else step.code])
    answers = dict(zip((question.code for question in program.questions), trial.reference["answers"], strict=True))
    # If a step went wrong, running it shows the fault, and any right answer will do to assert.
    for asked in [difference.asked] if difference and difference.asked else list(answers)[:1]:
        expected = answers[asked]
        if expected in ("True", "False"):
            lines.append(f"assert {asked if expected == 'True' else asked.replace(' in ', ' not in ')}")
        elif difference and difference.got == _ENDLESS and asked.startswith("list("):
            lines = ["import itertools", *lines, f"assert list(itertools.islice({asked[5:-1]}, {_MOST})) == {expected}"]
        else:
            lines.append(f"assert {asked} {'is' if expected in ('None', *program.names) else '=='} {expected}")
    return "\n".join(lines)
