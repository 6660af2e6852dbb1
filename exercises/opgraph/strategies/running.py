"""Runs a program on a module, and writes each answer as Python source in the program's own variable names."""

from collections.abc import Iterable
from functools import cache, partial
from itertools import islice
from types import CodeType, ModuleType
from typing import Any, Literal

from msgspec import Struct

from mutagrade.probe import Raised, Returned, Stalled, attempt

from .programs import Program, Question, Step
from .rules import tuple_source

TOO_MANY_ITEMS = 12  # no right answer has as many
ENDLESS = "items without end"
NO_ERROR = "no error"

# Values of these classes are written by their public fields, because a class's repr is its author's choice.
_PUBLIC_FIELDS = {
    "TensorMeta": ("shape", "stride", "dtype", "mesh", "placements"),
    "Shard": ("dim",),
    "Replicate": (),
    "Partial": (),
}


class WrongEnding(Struct, frozen=True):
    """A step raised when it should not have, or did not raise what it should have."""

    step: int
    ending: str


class Run(Struct, frozen=True):
    earlier: list[str]  # the answers before the last step
    answers: list[str]  # those after it; none if a step ended wrongly
    wrong_ending: WrongEnding | None = None


class _EndlessItems(Exception):
    pass


class _ShortList(list[Any]):
    """Stands in for `list` in a program, so that a broken ring or an endless drain stops at once."""

    def __init__(self, items: Iterable[Any] = ()) -> None:
        super().__init__(islice(items, TOO_MANY_ITEMS))
        if len(self) == TOO_MANY_ITEMS:
            raise _EndlessItems

    def append(self, item: Any) -> None:
        if len(self) == TOO_MANY_ITEMS:
            raise _EndlessItems
        super().append(item)


@cache
def _compiled(code: str, mode: Literal["exec", "eval"]) -> CodeType:
    return compile(code, "<program>", mode)


def _source(value: object, names: dict[int, str]) -> str:
    if id(value) in names:
        return names[id(value)]
    if value is None or isinstance(value, int | str):
        return repr(value)
    if isinstance(value, list):
        return f"[{', '.join(_source(item, names) for item in value)}]"
    if isinstance(value, tuple):
        return tuple_source([_source(item, names) for item in value])
    kind = type(value).__name__
    if kind not in _PUBLIC_FIELDS:
        return f"<another {kind}>"
    fields = [_source(getattr(value, field), names) for field in _PUBLIC_FIELDS[kind]]
    return f"{kind}({', '.join(fields)})"


def _in_words(failure: Raised | Stalled) -> str:
    if isinstance(failure, Raised) and failure.is_a(_EndlessItems.__name__):
        return ENDLESS
    return str(failure)


def _take(step: Step, scope: dict[str, Any]) -> str | None:
    """How the step ended, if not as it should."""
    answer = attempt(partial(exec, _compiled(f"{step.setup}\n{step.code}", "exec"), scope))
    if isinstance(answer, Returned):
        return NO_ERROR if step.raises else None
    if isinstance(answer, Raised) and answer.is_a(step.raises):
        return None
    return _in_words(answer)


def _ask(questions: Iterable[Question], scope: dict[str, Any], variables: Iterable[str]) -> list[str]:
    names = {id(scope[name]): name for name in variables if name in scope}

    def evaluate(question: Question) -> str:
        return _source(eval(_compiled(question.code, "eval"), scope), names)

    answers = [attempt(partial(evaluate, question)) for question in questions]
    return [answer.value if isinstance(answer, Returned) else _in_words(answer) for answer in answers]


def run(module: ModuleType, program: Program) -> Run:
    scope = {**vars(module), "list": _ShortList}
    exec(_compiled(program.setup, "exec"), scope)
    scope["ran"] = _ShortList()
    earlier: list[str] = []
    for number, step in enumerate(program.steps):
        if number == len(program.steps) - 1:
            earlier = _ask(program.earlier, scope, program.names)
        if ending := _take(step, scope):
            return Run(earlier, [], WrongEnding(number, ending))
    return Run(earlier, _ask(program.questions, scope, program.names))
