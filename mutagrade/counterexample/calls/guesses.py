"""Calls that nobody wrote: smaller and slightly different versions of those that the tests make."""

import ast
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise
from random import Random
from typing import Any, NamedTuple, Self

from .model import LONGEST_CALL, Call, statements_of

_SEQUENCES = (list, tuple, str, bytes)
_MOST_PLACES = 40  # A change is tried at no more than so many places in one value.
_MOST_VARIANTS = 300
_ATTEMPTS_PER_GUESS = 3


def _literals(node: ast.AST) -> Iterator[tuple[ast.expr, Any]]:
    """Yields the outermost literals, each with its value."""
    if isinstance(node, ast.Lambda):
        return
    if isinstance(node, ast.expr):
        try:
            yield node, ast.literal_eval(node)
            return
        except (ValueError, TypeError):
            pass
    for child in ast.iter_child_nodes(node):
        yield from _literals(child)


class Template(NamedTuple):
    """A call's literal values, and the text around them."""

    parts: tuple[str, ...]
    values: tuple[Any, ...]

    @classmethod
    def of(cls, text: str) -> Self:
        found = sorted(_literals(ast.parse(text)), key=lambda pair: pair[0].col_offset)
        edges = [0, *(edge for node, _ in found for edge in (node.col_offset, node.end_col_offset)), None]
        data = text.encode()  # The offsets count bytes.
        parts = (data[start:end].decode() for start, end in zip(edges[::2], edges[1::2], strict=True))
        return cls(tuple(parts), tuple(value for _, value in found))

    def filled(self, values: Sequence[Any]) -> str:
        return "".join(chain.from_iterable(zip(self.parts, [*map(repr, values), ""], strict=True)))


def is_sorted(value: Any) -> bool:
    try:
        return isinstance(value, list | tuple) and all(one <= other for one, other in pairwise(value))
    except TypeError:
        return False


def look_sorted(values: Sequence[Any]) -> bool:
    """Returns whether all values are sorted, and enough of them are long enough for that to be no accident."""
    return (
        all(map(is_sorted, values)) and sum(len(value) - 1 for value in values if value and value[0] != value[-1]) > 3
    )


def _with_item(sequence: Any, position: int, item: Any) -> Any:
    return type(sequence)([*sequence[:position], item, *sequence[position + 1 :]])


def _is_row(value: Any, is_nested: bool) -> bool:
    """Returns whether the value is a tuple whose length is part of its type, such as a pair in a list."""
    return isinstance(value, tuple) and (is_nested or len(set(map(type, value))) > 1)


def _shorter(sequence: Any) -> Iterator[Any]:
    middle = len(sequence) // 2
    yield from (sequence[:0], sequence[:middle], sequence[middle:])
    for position in range(min(len(sequence), _MOST_PLACES)):
        yield sequence[:position] + sequence[position + 1 :]
    if isinstance(sequence, str) and " " in sequence:
        yield from map(" ".join, _shorter(sequence.split(" ")))


def _smaller(value: Any, is_nested: bool = False) -> Iterator[Any]:
    if type(value) is int:
        yield from (
            each for each in (0, 1, 2, value // 2, value - 1, -1) if abs(each) < abs(value) and each * value >= 0
        )
    elif type(value) is float:
        yield from (0.0, 1.0, round(value, 0), round(value, 1))
    elif isinstance(value, dict):
        yield from map(dict, _shorter(list(value.items())))
        for key in islice(value, _MOST_PLACES):
            yield from (value | {key: item} for item in _smaller(value[key], is_nested=True))
    elif isinstance(value, set):
        yield from map(set, _shorter(sorted(value, key=repr)))
    elif isinstance(value, _SEQUENCES):
        if not _is_row(value, is_nested):
            yield from _shorter(value)
        if isinstance(value, list | tuple):
            for position, item in enumerate(value[:_MOST_PLACES]):
                yield from (_with_item(value, position, each) for each in _smaller(item, is_nested=True))


def _integers(value: Any) -> Iterator[int]:
    if type(value) is int:
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _integers(item)


def _ranked(values: tuple[Any, ...]) -> tuple[Any, ...]:
    """Replaces the integers with 0, 1, 2 and so on, keeping their order and their ties."""
    ranks = {number: rank for rank, number in enumerate(sorted(set(_integers(values))))}

    def replace(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(map(replace, value))
        return ranks[value] if type(value) is int else value

    return tuple(map(replace, values))


def _nearby(value: Any, donor: Any, random: Random, is_nested: bool = False) -> Any:
    """Returns the value with one small change. `donor` is what another test passes in the same place."""
    if type(value) is bool:
        return not value
    if type(value) in (int, float):
        return random.choice([value + 1, value - 1 if value >= 1 or value < 0 else value, value * 2])
    if isinstance(value, dict) and value:
        key = random.choice(list(value))
        return value | {key: _nearby(value[key], random.choice(list(value.values())), random, is_nested=True)}
    if not (isinstance(value, _SEQUENCES) and value):
        return value
    donor = donor if type(donor) is type(value) and donor else value
    position, source = random.randrange(len(value)), random.choice([value, donor])
    if _is_row(value, is_nested):
        return _with_item(value, position, donor[position]) if len(donor) == len(value) else value
    at = random.randrange(len(source))
    before: Any = value[:position]
    changes = [before + source[at : at + 1] + rest for rest in (value[position:], value[position + 1 :])]
    if isinstance(value, list | tuple):
        changes.append(_with_item(value, position, _nearby(value[position], source[at], random, is_nested=True)))
    return random.choice(changes)


class Guesser:
    """Varies the calls of one function or class."""

    def __init__(self, name: str, examples: Sequence[str]) -> None:
        self._name = name
        self._templates = [Template.of(text) for text in examples]
        self._alike: dict[tuple[str, ...], list[tuple[Any, ...]]] = {}
        for template in self._templates:
            self._alike.setdefault(template.parts, []).append(template.values)
        self._sorted_places = {
            parts: [place for place, column in enumerate(zip(*rows, strict=True)) if look_sorted(column)]
            for parts, rows in self._alike.items()
        }

    def _is_plausible(self, template: Template, values: Sequence[Any]) -> bool:
        return all(is_sorted(values[place]) for place in self._sorted_places.get(template.parts, ()))

    def plausible(self, texts: Sequence[str]) -> list[str]:
        """Returns the calls that keep sorted what every example has sorted."""
        templates = map(Template.of, texts)
        return [text for text, each in zip(texts, templates, strict=True) if self._is_plausible(each, each.values)]

    def _smaller_values(self, template: Template, values: tuple[Any, ...]) -> list[tuple[Any, ...]]:
        variants = [_ranked(values)]
        for place, value in enumerate(values):
            variants += [_with_item(values, place, each) for each in islice(_smaller(value), _MOST_VARIANTS)]
        return [each for each in variants if self._is_plausible(template, each)]

    def calls(self, texts: Sequence[str]) -> list[Call]:
        usable = (text for text in dict.fromkeys(texts) if len(text) <= LONGEST_CALL and _is_python(text))
        return [Call(self._name, text, "guess") for text in usable]

    def smaller(self, call: Call) -> list[Call]:
        template = Template.of(call.text)
        texts = [template.filled(values) for values in self._smaller_values(template, template.values)]
        statements = statements_of(call.text)
        texts += ["; ".join([*setup, statements[-1]]) for setup in _shorter(statements[:-1])]
        return self.calls([text for text in texts if (len(text), text) < call.size])

    def _guess(self, random: Random) -> str:
        template = random.choice(self._templates)
        values = template.values
        for _ in range(random.randrange(4) if values else 0):
            place = random.randrange(len(values))
            variants = list(islice(_smaller(values[place]), _MOST_PLACES))
            values = _with_item(values, place, random.choice(variants)) if variants else values
        for _ in range(random.randrange(4) if values else 0):
            place = random.randrange(len(values))
            donor = random.choice(self._alike[template.parts])[place]
            changed = donor if random.randrange(4) == 0 else _nearby(values[place], donor, random)
            values = _with_item(values, place, changed)
        return template.filled(values if self._is_plausible(template, values) else template.values)

    def guesses(self, count: int, seed: int) -> list[Call]:
        random = Random(f"{seed} {self._name}")
        texts = [self._guess(random) for _ in range(count * _ATTEMPTS_PER_GUESS if self._templates else 0)]
        return self.calls(list(dict.fromkeys(texts))[:count])


def _is_python(text: str) -> bool:
    """Returns whether the text parses. A literal may stand where its variant cannot, as in `1.5.real` and `0.real`."""
    try:
        ast.parse(text)
    except SyntaxError:
        return False
    return True
