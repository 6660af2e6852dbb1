"""Helpers for `strategies/inputs.py`, where a strategy of argument tuples is not enough. See docs/inputs.md."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hypothesis import strategies as st

from .probe.console import Printed
from .probe.protocol import DEFAULT_TOLERANCE

__all__ = ["Arguments", "calls", "earlier", "keywords", "own", "runs", "sequences"]

_LEAST_SLOWDOWN = 10
Arguments = st.SearchStrategy[tuple[Any, ...]]


@dataclass(frozen=True)
class Calls:
    arguments: Arguments
    view: Callable[[Any], object] | None
    accept: Callable[..., object] | None
    unchanged: bool
    in_place: bool
    reads: tuple[str, ...]
    tolerance: float
    prints: bool
    slowdown: float | None


@dataclass(frozen=True)
class Sequences:
    constructor: Arguments
    methods: dict[str, Arguments]
    reads: tuple[str, ...] | None
    steps: int
    tolerance: float


@dataclass(frozen=True)
class Earlier:
    back: int  # It counts back from the latest object, which is 0.


@dataclass(frozen=True)
class Own:
    name: str

    def __call__(self, /, *arguments: object, **named: object) -> "Made":
        return Made(self.name, (*arguments, Keywords(tuple(named.items()))))


@dataclass(frozen=True)
class Made:
    maker: str
    arguments: tuple[object, ...]


@dataclass(frozen=True)
class Keywords:
    pairs: tuple[tuple[str, object], ...]


def own(name: str) -> Own:
    """Stands for that name in each solution's own module, such as a class: `st.builds(own("Item"), st.text())`."""
    return Own(name)


def keywords(**strategies: st.SearchStrategy[object]) -> st.SearchStrategy[Keywords]:
    """Generates arguments that are passed by name. It must be the last item of an argument tuple."""
    return st.tuples(*strategies.values()).map(lambda values: Keywords(tuple(zip(strategies, values, strict=True))))


# As a method's argument in `sequences`, this stands for an object that an earlier step made, or a new one.
earlier = st.builds(Earlier, st.integers(0, 4))


def calls(
    arguments: Arguments,
    *,
    view: Callable[[Any], object] | None = None,
    accept: Callable[..., object] | None = None,
    unchanged: bool = False,
    in_place: bool = False,
    reads: tuple[str, ...] = (),
    tolerance: float = DEFAULT_TOLERANCE,
    prints: bool = True,
    slowdown: float | None = None,
) -> Calls:
    """Describes a function's inputs, and how its answers are judged.

    view       Compare `view(answer)`. With `sorted`, any order is right.
    accept     Any answer is right for which `accept(answer, *arguments)` is true.
    unchanged  The function must leave its arguments as they were.
    in_place   Compare the arguments after the call too.
    reads      The attributes of objects to compare, besides those that the tests read.
    tolerance  The relative error that a float may have.
    prints     What it prints is compared, if the reference prints anything.
    slowdown   It fails if it takes over so many times as long as the reference on a large input.
    """
    if slowdown is not None and not slowdown >= _LEAST_SLOWDOWN:
        raise ValueError(f"slowdown must be at least {_LEAST_SLOWDOWN}, as a timing is too rough for less")
    return Calls(arguments, view, accept, unchanged, in_place, reads, tolerance, prints, slowdown)


def _as_lines(drawn: object) -> list[str]:
    return [line for each in (drawn if isinstance(drawn, list | tuple) else [drawn]) for line in str(each).split("\n")]


def runs(
    typed: st.SearchStrategy[object] | None = None,
    arguments: st.SearchStrategy[object] | None = None,
    *,
    view: Callable[[str], object] | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    slowdown: float | None = None,
) -> Calls:
    """Describes a program's inputs. It goes under the name `program`.

    typed      The lines that are typed: a tuple or a list of values, or one value.
    arguments  The words after the file's name on the command line, in the same form.
    view       Compare `view(output)`. With `str.lower`, any case is right.
    tolerance  The relative error that a printed number may have.
    slowdown   It fails if it takes over so many times as long as the reference on a large input.
    """
    parts = {"typed": typed, "arguments": arguments}
    given = keywords(**{name: strategy.map(_as_lines) for name, strategy in parts.items() if strategy is not None})

    def of_output(printed: Printed) -> object:
        return view and [view(printed.text), printed.has_failed]

    return calls(st.tuples(given), view=of_output if view else None, tolerance=tolerance, slowdown=slowdown)


def sequences(
    constructor: Arguments,
    methods: dict[str, Arguments] | None = None,
    *,
    reads: tuple[str, ...] | None = None,
    steps: int = 16,
    tolerance: float = DEFAULT_TOLERANCE,
) -> Sequences:
    """Describes a class's inputs: objects are made, and then get up to `steps` method calls.

    methods  The arguments of each method, such as `push` or `__add__`. By default, the calls that the tests make.
    reads    The attributes to compare afterwards. By default, those that the tests read.
    """
    return Sequences(constructor, methods or {}, reads, steps, tolerance)
