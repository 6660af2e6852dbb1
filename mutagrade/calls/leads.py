"""Guesses that a project's own code suggests: the constants on a changed line, and the options that no test passes."""

import ast
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from random import Random
from typing import NamedTuple

from .guesses import Template
from .hints import values_for
from .scripts import statements_of

_MOST_EXAMPLES = 30
_MOST_PLACES = 8


def _optional_parameters(function: ast.FunctionDef) -> Iterator[tuple[ast.arg, ast.expr]]:
    arguments = function.args
    yield from zip(reversed(arguments.args), reversed(arguments.defaults), strict=False)
    yield from ((each, value) for each, value in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if value)


def _hint_of(parameter: ast.arg, default: ast.expr) -> ast.expr | None:
    if parameter.annotation is None and isinstance(default, ast.Constant):
        return ast.Name(type(default.value).__name__)
    return parameter.annotation


def _last_call(text: str) -> tuple[str, ast.Call] | None:
    """With the name of its function, class or method."""
    with suppress(SyntaxError):
        match ast.parse(statements_of(text)[-1], mode="eval").body:
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name)) as call if text.endswith(")"):
                return name, call
    return None


class Leads(NamedTuple):
    constants: Sequence[object]
    functions: Mapping[str, ast.FunctionDef]  # by the name under which each is called

    def _with_constants(self, text: str) -> Iterator[str]:
        template = Template.of(text)
        values = template.values
        for place, value in enumerate(values[:_MOST_PLACES]):
            fitting = (constant for constant in self.constants if type(constant) is type(value))
            yield from (template.filled([*values[:place], each, *values[place + 1 :]]) for each in fitting)

    def _with_options(self, text: str, random: Random) -> Iterator[str]:
        name, call = _last_call(text) or ("", None)
        if call is None or name not in self.functions:
            return
        passed, comma = {each.arg for each in call.keywords}, ", " if call.args or call.keywords else ""
        for parameter, default in _optional_parameters(self.functions[name]):
            if parameter.arg not in passed and (hint := _hint_of(parameter, default)):
                yield from (f"{text[:-1]}{comma}{parameter.arg}={value})" for value in values_for(hint, random))

    def variants(self, examples: Sequence[str], count: int, seed: int) -> list[str]:
        """Of the shortest examples, and of some others."""
        random, ordered = Random(seed), sorted(examples, key=len)
        chosen = ordered[:_MOST_EXAMPLES] + random.sample(ordered, min(len(ordered), _MOST_EXAMPLES))
        with_options = [variant for text in chosen for variant in self._with_options(text, random)]
        with_constants = [variant for text in (*chosen, *with_options) for variant in self._with_constants(text)]
        kinds = (list(dict.fromkeys(texts)) for texts in (with_options, with_constants))
        return [text for texts in kinds for text in random.sample(texts, min(len(texts), count))]
