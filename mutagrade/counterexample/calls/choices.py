"""Draws from a Hypothesis strategy by making its choices: the simplest first, at random, or nearly as before.

Whatever the choices are, the value is one that the strategy can give. This is the only file that
steers Hypothesis, through the interface that it offers to backends.
"""

import contextlib
import heapq
import math
from collections.abc import Iterator, Sequence
from itertools import count, islice, product
from random import Random
from typing import Any, Generic, NamedTuple, TypeVar

from hypothesis.control import BuildContext
from hypothesis.errors import StopTest, UnsatisfiedAssumption
from hypothesis.internal.conjecture.choice import choice_from_index, choice_permitted
from hypothesis.internal.conjecture.data import ConjectureData
from hypothesis.internal.conjecture.providers import HypothesisProvider
from hypothesis.strategies import SearchStrategy

T = TypeVar("T")
Choices = tuple[Any, ...]

_KINDS = {bool: "boolean", int: "integer", float: "float", str: "string", bytes: "bytes"}
_SIMPLE_INTEGERS = 9
_SIMPLE_FLOATS = (0.0, 1.0, -1.0, 2.0, 0.5, 3.0, -2.0, 1.5, -0.5, 10.0)
_SIMPLE_LETTERS = 3
_SIMPLE_STRINGS = 121
_NARROW = 40  # A range with at most so many integers holds options to pick from, and not quantities.
_PLAIN_LETTERS = "aabbcAB 01"
_LONGEST_PLAIN_STRING = 8
_LONGEST_RUN = 8
_MOST_CHOICES = 1000
_MOST_PLACES = 60  # A change is tried at no more than so many places in one draw.


class _Pick(NamedTuple):
    kind: type
    constraints: Any
    value: Any

    def permits(self, value: object) -> bool:
        return type(value) is self.kind and choice_permitted(value, self.constraints)  # type: ignore[arg-type]

    def letters(self) -> str:
        """Returns readable letters if the alphabet is wide, or else all of it."""
        alphabet = self.constraints["intervals"]
        plain = "".join(letter for letter in _PLAIN_LETTERS if ord(letter) in alphabet)
        if len(alphabet) > _NARROW and plain:
            return plain
        return "".join(chr(alphabet[index]) for index in range(min(len(alphabet), _NARROW)))

    def _candidates(self) -> Iterator[Any]:
        limits = self.constraints
        if self.kind is bool:
            yield from (False, True)
        elif self.kind is int:
            options = limits["max_value"] - limits["min_value"] + 1 if _is_narrow(limits) else _SIMPLE_INTEGERS
            for index in range(options):
                yield choice_from_index(index, "integer", limits)
        elif self.kind is float:
            yield from (*_SIMPLE_FLOATS, limits["min_value"], limits["max_value"])
        else:
            letters = list(dict.fromkeys(self.letters() if self.kind is str else "\0ab"))[:_SIMPLE_LETTERS]
            lengths = range(limits["min_size"], limits["min_size"] + _LONGEST_PLAIN_STRING)
            words = ("".join(word) for length in lengths for word in product(letters, repeat=length))
            yield from (word if self.kind is str else word.encode() for word in islice(words, _SIMPLE_STRINGS))

    def simple_values(self) -> Iterator[Any]:
        """Yields simple values that this choice permits, the simplest first. There is always one."""
        yield from filter(self.permits, self._candidates())
        yield choice_from_index(0, _KINDS[self.kind], self.constraints)  # type: ignore[arg-type]


class Draw(NamedTuple, Generic[T]):
    values: tuple[T, ...]  # It has one value, or none if the strategy refused these choices.
    picks: list[_Pick]
    spans: list[tuple[int, int]]  # Each is a run of picks that made one part of the value.
    sound: int  # So many picks came before the strategy first threw a part away. If it never did, all count.

    @property
    def choices(self) -> Choices:
        return tuple(pick.value for pick in self.picks)


class _Chooser(HypothesisProvider):
    """Repeats `prefix`. After that it picks the simplest value, or with `random` one that is plain or wild."""

    prefix: Choices = ()
    random: Random | None = None
    is_wild = False

    def __init__(self, data: ConjectureData, /) -> None:
        super().__init__(data)
        self.picks: list[_Pick] = []
        self.spans: list[tuple[int, int]] = []
        self.discards: list[int] = []  # Each part that a filter refused ends at one of these positions.
        self._open_spans: list[int] = []

    def _random_value(self, pick: _Pick, random: Random) -> Any:
        limits = pick.constraints
        is_option = pick.kind is bool or (pick.kind is int and limits["weights"] is None and _is_narrow(limits))
        if self.is_wild or is_option:
            return getattr(super(), f"draw_{_KINDS[pick.kind]}")(**limits)
        if pick.kind is str and (letters := pick.letters()):
            length = min(limits["min_size"] + random.randint(0, _LONGEST_PLAIN_STRING), limits["max_size"])
            return "".join(random.choices(letters, k=length))
        return random.choice(list(pick.simple_values()))

    def _pick(self, kind: type, constraints: Any) -> Any:
        pick, position = _Pick(kind, constraints, None), len(self.picks)
        if position >= _MOST_CHOICES:
            raise UnsatisfiedAssumption
        if position < len(self.prefix) and pick.permits(self.prefix[position]):
            value = self.prefix[position]
        elif self.random:
            value = self._random_value(pick, self.random)
        else:
            value = next(pick.simple_values())
        self.picks.append(pick._replace(value=value))
        return value

    def draw_boolean(self, p: float = 0.5) -> Any:
        return self._pick(bool, {"p": p})

    def draw_integer(self, min_value: int | None = None, max_value: int | None = None, **rest: Any) -> Any:
        return self._pick(int, {"min_value": min_value, "max_value": max_value, **rest})

    def draw_float(self, **constraints: Any) -> Any:
        return self._pick(float, constraints)

    def draw_string(self, intervals: Any, **sizes: Any) -> Any:
        return self._pick(str, {"intervals": intervals, **sizes})

    def draw_bytes(self, min_size: int = 0, max_size: int = 2**31) -> Any:
        return self._pick(bytes, {"min_size": min_size, "max_size": max_size})

    def span_start(self, label: int, /) -> None:
        self._open_spans.append(len(self.picks))

    def span_end(self, discard: bool, /) -> None:
        if discard:
            self.discards.append(len(self.picks))
        if self._open_spans:  # A refused draw closes its spans twice.
            self.spans.append((self._open_spans.pop(), len(self.picks)))


def _is_narrow(limits: Any) -> bool:
    low, high = limits["min_value"], limits["max_value"]
    return low is not None and high is not None and high - low < _NARROW


def draw(
    strategy: SearchStrategy[T], prefix: Choices = (), random: Random | None = None, *, is_wild: bool = False
) -> Draw[T]:
    data = ConjectureData(random=random or Random(0), provider=_Chooser)
    chooser = data.provider
    assert isinstance(chooser, _Chooser)
    chooser.prefix, chooser.random, chooser.is_wild = prefix, random, is_wild
    values: tuple[T, ...] = ()
    with contextlib.suppress(StopTest, UnsatisfiedAssumption), BuildContext(data, wrapped_test=draw):
        values = (data.draw(strategy),)
    return Draw(values, chooser.picks, chooser.spans, min(chooser.discards, default=len(chooser.picks)))


def simplest_first(strategy: SearchStrategy[T]) -> Iterator[Draw[T]]:
    """Yields a draw for every run of simple choices, ordered by their total distance from the simplest."""
    ties = count()
    pending: list[tuple[int, int, Choices, Iterator[Any]]] = []

    def push(cost: int, before: Choices, alternatives: Iterator[Any]) -> None:
        heapq.heappush(pending, (cost, next(ties), before, alternatives))

    def branch(drawn: Draw[T], cost: int, start: int) -> None:
        choices = drawn.choices
        # What follows a refused part can be had without it.
        for position, pick in enumerate(drawn.picks[start : min(drawn.sound, _MOST_PLACES)], start):
            push(cost + 1, choices[:position], _others(pick))

    yield (first := draw(strategy))
    branch(first, 0, 0)
    while pending:
        cost, _, before, alternatives = heapq.heappop(pending)
        for value in islice(alternatives, 1):
            yield (drawn := draw(strategy, (*before, value)))
            branch(drawn, cost, len(before) + 1)
            push(cost + 1, before, alternatives)


def _others(pick: _Pick) -> Iterator[Any]:
    seen = {pick.value}
    for value in pick.simple_values():
        if value not in seen:
            seen.add(value)
            yield value


def with_constant(drawn: Draw[T], constants: Sequence[object], random: Random) -> Choices:
    """Returns the draw's choices, with some replaced by constants that fit there."""
    choices = list(drawn.choices)
    for position in random.sample(range(len(choices)), len(choices)):
        pick = drawn.picks[position]
        fitting = list(filter(pick.permits, constants))
        if fitting:
            constant: Any = random.choice(fitting)
            cut = random.randint(0, len(pick.value)) if pick.kind is str else 0
            joined = pick.value[:cut] + constant + pick.value[cut:] if pick.kind is str else constant
            choices[position] = random.choice([constant, joined]) if pick.permits(joined) else constant
            if random.randrange(2):
                break
    return tuple(choices)


def _simpler_values(pick: _Pick) -> Iterator[Any]:
    value = pick.value
    yield from islice(pick.simple_values(), 4)
    if pick.kind is int:
        yield from (-value, value // 2, value // 10, value - 1)
    elif pick.kind is float and math.isfinite(value):
        yield from (-value, *(round(value, digits) for digits in (0, 1, 3)), float(f"{value:.1g}"), value / 1e10)
    elif pick.kind in (str, bytes):
        yield from (value[: len(value) // 2], value[len(value) // 2 :])
        for position in range(min(len(value), _MOST_PLACES)):
            yield value[:position] + value[position + 1 :]
            yield value[:position] + value[position + 2 :]
        if pick.kind is str:
            yield from (value.replace(old, new) for old in sorted(set(value)) for new in pick.letters()[:4])


def without_a_run(choices: Choices) -> Iterator[Choices]:
    """Yields the choices with a run cut out, for parts that have no span of their own, such as a sequence's steps."""
    for start, length in product(range(min(len(choices), _MOST_PLACES)), range(2, _LONGEST_RUN + 1)):
        yield choices[:start] + choices[start + length :]


def simpler(drawn: Draw[T]) -> Iterator[Choices]:
    choices = drawn.choices
    spans = sorted({span for span in drawn.spans if span[0] < span[1]}, key=lambda span: (span[0] - span[1], span))
    for start, end in spans[:_MOST_PLACES]:
        yield choices[:start]
        yield choices[:start] + choices[end:]
        yield choices[:start] + choices[end + (end - start) :]
        yield (*choices[:start], False, *choices[end:])
    for position, pick in enumerate(drawn.picks[:_MOST_PLACES]):
        for value in filter(pick.permits, dict.fromkeys(_simpler_values(pick))):
            yield (*choices[:position], value, *choices[position + 1 :])
            if pick.kind is not bool:  # Equal values often have to stay equal.
                yield tuple(
                    value if (each.kind, each.value) == (pick.kind, pick.value) else each.value for each in drawn.picks
                )
    quantities = [pick.kind is int and not _is_narrow(pick.constraints) for pick in drawn.picks]
    for is_ranked in (quantities, [pick.kind is int for pick in drawn.picks]):
        numbers = sorted({value for value, ranked in zip(choices, is_ranked, strict=True) if ranked})
        yield tuple(numbers.index(value) if ranked else value for value, ranked in zip(choices, is_ranked, strict=True))
