"""Loads and checks `strategies/inputs.py`, and draws calls from its strategies."""

import difflib
import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from random import Random

from hypothesis import reject
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.strategies import SearchStrategy
from msgspec import structs

from ...errors import ExerciseError
from ...inputs import Calls, Earlier, Keywords, Made, Own, Sequences, calls, earlier, sequences
from ...probe.codec import Codec
from ...suite.worker.properties import without_local_constants
from ...text import describe
from ..host import import_strategies
from ..messages import Usage
from . import choices
from .literals import TooLong, Unwritable
from .model import (
    ASSIGNMENTS,
    LONGEST_CALL,
    LONGEST_TIMED_CALL,
    PROGRAM,
    Call,
    Interface,
    Origin,
    Rule,
    Step,
    method_text,
    script,
    variable,
    with_variables,
)
from .objects import ObjectWriter, fresh_numbers

_NO_SOLUTION = "It cannot import the reference. For one of its classes, use own('Name') from mutagrade.inputs."

Entry = Calls | Sequences
EXAMPLE = "st.tuples(st.integers(), st.text())"
# So many calls are taken from each way of drawing.
_SIMPLEST, _PLAIN, _WILD, _WITH_CONSTANTS, _SPARE = 300, 130, 40, 60, 120
_SEQUENCE_FACTOR = 3  # A sequence gives a call for each thing that can be read from it.
_DRAWS_PER_CALL = 3
_MOST_SIMPLER = 400
_LARGE_DRAWS, _RARE = 12, 0.05
Texts = list[str]  # These are the calls that one draw gives.


def _entry(path: Path, name: str, given: object, is_class: bool) -> Entry:
    if inspect.isfunction(given) and not inspect.signature(given).parameters:
        given = given()  # `@st.composite` makes a function that returns the strategy.
    if isinstance(given, SearchStrategy):
        given = sequences(given) if is_class else calls(given)
    if not isinstance(given, Sequences if is_class else Calls):
        wrapper = "sequences" if is_class else "calls"
        raise ExerciseError(f"{path}: {name} must be a strategy such as {EXAMPLE}, or {wrapper}(...) around one.")
    assert isinstance(given, Entry)
    for strategy in [given.arguments] if isinstance(given, Calls) else [given.constructor, *given.methods.values()]:
        strategy.validate()  # This is done once for all children, since it may build Unicode tables.
    return given


def load_inputs(path: Path, interface: Interface, storage: str | None) -> dict[str, Entry]:
    """`storage` is a folder where Hypothesis may keep its tables."""
    if storage:
        set_hypothesis_home_dir(storage)
    without_local_constants()
    given = vars(import_strategies(path, "strategies", _NO_SOLUTION))
    owed = [*interface.functions, *interface.classes]
    try:
        entries = {name: _entry(path, name, given[name], name in interface.classes) for name in owed if name in given}
    except ExerciseError:
        raise
    except Exception as error:
        raise ExerciseError(f"{path}: a strategy is not valid ({describe(error)}).") from error
    lacking = [name for name in owed if name not in entries]
    for name, value in given.items():
        is_entry = isinstance(value, Entry) or (isinstance(value, SearchStrategy) and repr(value).startswith("tuples("))
        if is_entry and name not in owed and (close := difflib.get_close_matches(name, lacking, 1, cutoff=0.8)):
            raise ExerciseError(f"{path}: the reference has no {name}. Did you mean {close[0]}?")
    if isinstance(given.get(PROGRAM), Calls) and PROGRAM not in owed:
        raise ExerciseError(f"{path}: {PROGRAM} needs a reference that runs as a script, under a main guard.")
    if not entries:
        example = (
            f"{PROGRAM} = runs(typed=st.text())" if interface.program else f"{owed[0] if owed else 'f'} = {EXAMPLE}"
        )
        raise ExerciseError(f"{path} has no strategy named after a function or class of the reference, as in {example}")
    return entries


def rule_of(entry: Entry) -> Rule:
    if isinstance(entry, Sequences):
        return Rule(entry.tolerance, steps=entry.steps)
    has_view, has_accept = entry.view is not None, entry.accept is not None
    return Rule(entry.tolerance, has_view, has_accept, entry.in_place, entry.unchanged, slowdown=entry.slowdown)


class _ArgumentWriter:
    """Writes drawn arguments as Python text. `objects` gives the text for an earlier object of a sequence."""

    def __init__(
        self,
        interface: Interface,
        objects: Callable[[Earlier], str] | None = None,
        numbers: Iterator[int] | None = None,
        longest: int = LONGEST_CALL,
    ) -> None:
        self._interface, self._objects = interface, objects
        self._writer = ObjectWriter(self._known, numbers=numbers)
        self._writer.longest = longest

    def _name(self, name: str) -> str:
        if name.partition(".")[0] not in self._interface.names:
            raise ExerciseError(f"own({name!r}): the reference has no such public name.")
        return name

    def _known(self, value: object) -> str | None:
        match value:
            case Own():
                return self._name(value.name)
            case Made():
                return f"{self._name(value.maker)}({', '.join(self._texts(value.arguments))})"
            case Earlier() if self._objects:
                return self._objects(value)
        return None

    def _texts(self, arguments: tuple[object, ...]) -> list[str]:
        write = self._writer.write
        if arguments and isinstance(last := arguments[-1], Keywords):
            return [*map(write, arguments[:-1]), *(f"{name}={write(value)}" for name, value in last.pairs)]
        return list(map(write, arguments))

    def texts(self, drawn: object, name: str) -> list[str]:
        if type(drawn) is not tuple:
            raise ExerciseError(f"{name} gives {drawn!r:.60}, not a tuple of arguments. Wrap it, as in {EXAMPLE}.")
        self._writer.prepare(drawn)
        return self._texts(drawn)

    def steps_for(self, last: Step) -> list[Step]:
        return self._writer.steps_for(last)

    def call(self, drawn: object, name: str) -> list[Step]:
        return self.steps_for(Step(f"{name}({', '.join(self.texts(drawn, name))})"))


class _FunctionCalls:
    """Writes a function's drawn arguments as calls, and remembers some that are too long."""

    def __init__(self, name: str, interface: Interface) -> None:
        self._name, self._interface = name, interface
        self._draws, self._too_long, self._kept = 0, 0, list[object]()

    def _text(self, drawn: object, longest: int) -> str:
        with suppress(TooLong):
            text = script(
                _ArgumentWriter(self._interface, longest=longest).call(drawn, self._name), self._interface.names
            )
            return text if len(text) <= longest else ""
        return ""

    def texts(self, drawn: object) -> Texts:
        self._draws += 1
        if not (text := self._text(drawn, LONGEST_CALL)):
            self._too_long += 1
            self._kept += [drawn] * (len(self._kept) < _LARGE_DRAWS)
            reject()
        return [text]

    def large(self) -> list[Call]:
        """Returns the longest call that can be timed, unless long ones are a rare accident of the strategy."""
        kept = self._kept if self._too_long > _RARE * self._draws else []
        text = max((self._text(drawn, LONGEST_TIMED_CALL) for drawn in kept), key=len, default="")
        return [Call(self._name, text, "strategy")] if text else []


class _Sequence:
    """One draw of objects and method calls."""

    def __init__(self, name: str, entry: Sequences, interface: Interface, draw: st.DrawFn) -> None:
        self._name, self._entry, self._interface, self._draw = name, entry, interface, draw
        self.steps: list[Step] = []
        self.objects, self._numbers = 0, fresh_numbers()
        self.moves: list[int] = []  # The steps at the other positions only rebuild arguments.

    def _add(self, steps: Sequence[Step], *, makes_one: bool) -> None:
        self.steps += [*steps[:-1], structs.replace(steps[-1], makes=self.objects if makes_one else None)]
        self.moves.append(len(self.steps) - 1)
        self.objects += makes_one

    def construct(self) -> None:
        self._add(
            _ArgumentWriter(self._interface, numbers=self._numbers).call(
                self._draw(self._entry.constructor), self._name
            ),
            makes_one=True,
        )

    def _object(self, value: Earlier) -> str:
        if value.back >= self.objects:
            self.construct()
            return variable(self.objects - 1)
        return variable(self.objects - 1 - value.back)

    def _target(self) -> str:
        """Draws the object to act on. It is mostly the latest, so that steps build on each other."""
        back = self._draw(st.integers(0, 7))
        return variable(self.objects - 1 - max(back - 4, 0) % self.objects)

    def call(self, method: str, *, makes_one: bool) -> None:
        target, writer = self._target(), _ArgumentWriter(self._interface, self._object, self._numbers)
        arguments = writer.texts(self._draw(self._entry.methods[method]), f"{self._name}.{method}")
        text = method_text(target, method, arguments)
        self._add(writer.steps_for(Step(text, has_value=method not in ASSIGNMENTS)), makes_one=makes_one)

    def repeat(self, seen: Step) -> None:
        """Repeats a test's step on objects of this sequence."""
        target = self._target()
        text = with_variables(seen.text, lambda number: self._object(self._draw(earlier)) if number else target)
        self._add([structs.replace(seen, text=text)], makes_one=seen.makes is not None)


def _class_calls(name: str, entry: Sequences, interface: Interface, usage: Usage) -> st.SearchStrategy[Texts]:
    seen = usage.get(name, ())
    makers = {*interface.makers.get(name, ()), *(step.member for step in seen if step.makes is not None)}
    reads = entry.reads
    if reads is None:
        reads = tuple(dict.fromkeys(step.member for step in seen if step.text == f"{variable(0)}.{step.member}"))
    moves: Sequence[str | Step] = list(entry.methods) or seen

    def may_fill(move: str | Step) -> bool:
        """A move that fills an object takes arguments, and makes no new object."""
        if isinstance(move, str):
            return move not in makers and repr(entry.methods[move]) not in ("tuples()", "just(())")
        return move.makes is None and not move.text.endswith(("()", f".{move.member}", f"({variable(0)})"))

    fillers = list(filter(may_fill, moves))

    def chosen_moves(draw: st.DrawFn) -> Iterator[str | Step]:
        """Moves at random seldom let an object grow, so some sequences fill it first and then repeat one move."""
        fills_first = draw(st.booleans()) if fillers else False
        if fills_first:
            filler, follower = draw(st.sampled_from(fillers)), draw(st.sampled_from(moves))
            fills = draw(st.integers(entry.steps // 4, 2 * entry.steps // 3))
            yield from [filler] * fills + [follower] * (entry.steps - fills)
            return
        for _ in range(entry.steps if moves else 0):
            if draw(st.integers(0, entry.steps)) == 0:
                break
            yield draw(st.sampled_from(moves))

    @st.composite
    def sequence(draw: st.DrawFn) -> Texts:
        drawn = _Sequence(name, entry, interface, draw)
        try:
            drawn.construct()
            for move in chosen_moves(draw):
                if isinstance(move, str):
                    drawn.call(move, makes_one=move in makers)
                else:
                    drawn.repeat(move)
        except TooLong:
            reject()
        steps = drawn.steps
        endings = [steps[: last + 1] for last in drawn.moves if steps[last].has_value]
        endings += [[*steps, Step(f"{variable(each)}.{read}")] for each in range(drawn.objects) for read in reads]
        return [script(ending, interface.names) for ending in endings]

    return sequence()


class Drawer:
    def __init__(self, path: Path, name: str, entry: Entry, interface: Interface, usage: Usage) -> None:
        self._path, self._name, self._codec = path, name, Codec()
        self._is_remix = isinstance(entry, Sequences) and not entry.methods
        self._factor = _SEQUENCE_FACTOR if isinstance(entry, Sequences) else 1
        function = _FunctionCalls(name, interface)
        self.large = function.large
        self._strategy = (
            entry.arguments.map(function.texts)
            if isinstance(entry, Calls)
            else _class_calls(name, entry, interface, usage)
        ).map(lambda texts: [text for text in texts if len(text) <= LONGEST_CALL])
        self._seen: set[str] = set()

    def _take(self, draws: Iterable[choices.Draw[Texts]], wanted: int, origin: Origin) -> list[Call]:
        calls: list[Call] = []
        try:
            for drawn in islice(draws, wanted * _DRAWS_PER_CALL):
                texts = [text for texts in drawn.values for text in dict.fromkeys(texts) if text not in self._seen]
                self._seen.update(texts)
                calls += [Call(self._name, text, origin, self._codec.encode(drawn.choices)) for text in texts]
                if len(calls) >= wanted * self._factor:
                    break
        except ExerciseError as error:
            raise ExerciseError(f"{self._path}: {error}") from error
        except Unwritable as error:
            fix = "Give it a repr that rebuilds it, or use own('Name') for a class of the reference."
            raise ExerciseError(f"{self._path}: {self._name} gives {error}. {fix}") from error
        except Exception as error:
            raise ExerciseError(f"{self._path}: drawing {self._name} raised {describe(error)}") from error
        return calls

    def _at_random(self, random: Random, *, is_wild: bool = False) -> Iterator[choices.Draw[Texts]]:
        while True:
            yield choices.draw(self._strategy, random=random, is_wild=is_wild)

    def _with_constants(self, constants: Sequence[object], random: Random) -> Iterator[choices.Draw[Texts]]:
        for drawn in self._at_random(random) if constants else ():
            yield choices.draw(self._strategy, choices.with_constant(drawn, constants, random))

    def calls(self, seed: int, constants: Sequence[object]) -> list[Call]:
        """`constants` are the reference's own, near which its branches are decided."""
        random = Random(f"{seed} {self._name}")
        origin: Origin = "remix" if self._is_remix else "strategy"
        calls = [
            *self._take(choices.simplest_first(self._strategy), _SIMPLEST // self._factor, origin),
            *self._take(self._at_random(random), _PLAIN * self._factor, origin),
            *self._take(self._at_random(random, is_wild=True), _WILD, origin),
            *self._take(self._with_constants(constants, random), _WITH_CONSTANTS, origin),
        ]
        if not calls:
            raise ExerciseError(
                f"{self._path}: {self._name} gives no arguments. Loosen its filters, or make them shorter."
            )
        if self._factor == 1:
            calls += self._take(self._with_constants(constants, random), _SPARE, "spare")
            calls += self._take(self._at_random(random, is_wild=True), _SPARE, "spare")
        return calls

    def smaller(self, call: Call) -> list[Call]:
        drawn = choices.draw(self._strategy, self._codec.decode(call.choices))
        simpler = [*choices.simpler(drawn), *(choices.without_a_run(drawn.choices) if self._factor > 1 else ())]
        draws = (choices.draw(self._strategy, each) for each in dict.fromkeys(simpler))
        origin: Origin = "remix" if self._is_remix else "strategy"
        return [each for each in self._take(draws, _MOST_SIMPLER, origin) if each.size < call.size]
