"""Writes objects that are linked to each other, and functions, as the steps that rebuild them."""

import ast
import copy
import inspect
import linecache
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import count
from types import BuiltinMethodType, CodeType, FunctionType, MethodType, MethodWrapperType, ModuleType
from typing import Any

from msgspec import structs

from ...suite.worker.states import attributes_of
from .literals import Unwritable, Writer
from .model import Step, variable, variables_in, with_variables

_FIRST_NUMBER = 10_000  # The objects that a sequence of calls makes have lower numbers.
_METHODS = (MethodType, BuiltinMethodType, MethodWrapperType)
_SIMPLE = (type(None), bool, int, float, str, bytes, tuple)
_BY_NAME_OR_PLACE = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)


class _Unfinished(Unwritable):
    """An object is needed for its own constructor."""


@cache
def _lambdas_in(filename: str) -> list[ast.Lambda]:
    """A function that only returns a value counts as a lambda too."""
    try:
        tree = ast.parse("".join(linecache.getlines(filename)))
    except SyntaxError:
        return []
    found = []
    for node in ast.walk(tree):
        match node:
            case ast.Lambda():
                found.append(node)
            case ast.FunctionDef(body=[ast.Return(value)], decorator_list=[]) if value:
                for parameter in (each for each in ast.walk(node.args) if isinstance(each, ast.arg)):
                    parameter.annotation = None
                found.append(ast.copy_location(ast.Lambda(node.args, value), node))
    return found


def _compiled(node: ast.Lambda, free: Iterable[str]) -> CodeType:
    outer = compile(f"lambda {', '.join(free)}: {ast.unparse(node)}", "", "eval")
    for _ in range(2):
        outer = next(each for each in reversed(outer.co_consts) if isinstance(each, CodeType))
    return outer


def _source_of(function: FunctionType) -> ast.Lambda:
    def essence(code: CodeType) -> object:
        constants = [each for each in code.co_consts if each is not None and not isinstance(each, CodeType)]
        return code.co_code, code.co_names, constants

    code = function.__code__
    for node in () if function.__defaults__ or function.__kwdefaults__ else _lambdas_in(code.co_filename):
        if node.lineno == code.co_firstlineno and essence(_compiled(node, code.co_freevars)) == essence(code):
            return copy.deepcopy(node)
    raise Unwritable("a function of more than one expression")


def _is_equal(one: object, other: object) -> bool:
    if one is other:
        return True
    if isinstance(one, list | tuple) and type(one) is type(other):
        return len(one) == len(other) and all(map(_is_equal, one, other))
    return type(one) is type(other) and isinstance(one, (*_SIMPLE, dict, set)) and one == other


def _parameters_of(value: object) -> list[inspect.Parameter]:
    """Returns the parameters of the constructor, which must make the same state again from its attributes."""
    kind, state = type(value), attributes_of(value)
    try:
        parameters = [each for each in inspect.signature(kind).parameters.values() if each.name in state]
        twin = attributes_of(kind(**{each.name: state[each.name] for each in parameters}))
        is_faithful = twin.keys() == state.keys() and all(_is_equal(twin[name], state[name]) for name in state)
    except Exception:
        is_faithful = False
    if not (is_faithful and state and all(each.kind in _BY_NAME_OR_PLACE for each in parameters)):
        raise Unwritable(f"an instance of {kind.__name__}, which neither its repr nor its constructor rebuilds")
    return parameters


class ObjectWriter(Writer):
    """The texts that it writes hold variables, until `steps_for` has put them in a step."""

    def __init__(
        self,
        known: Callable[[object], str | None] = lambda value: None,
        is_library: Callable[[str], bool] = lambda module: True,
        numbers: Iterator[int] | None = None,
    ) -> None:
        """Writers whose steps make one script must share the `numbers` of their variables."""
        super().__init__(known, is_library)
        self._numbers = numbers or fresh_numbers()
        self._texts: dict[int, tuple[str, object]] = {}  # Each object is kept, so that its id stays its own.
        self._steps: list[Step] = []
        self._pinned: set[int] = set()  # These variables stay, even if they are used only once.
        self._open: set[int] = set()
        self._links: list[tuple[object, str]] = []  # These attributes are set once all objects exist.

    def _named(self, value: object, write: Callable[[], str]) -> str:
        if id(value) in self._open:
            raise _Unfinished("a value that holds itself")
        if id(value) not in self._texts:
            self._open.add(id(value))
            try:
                text, number = write(), next(self._numbers)
            finally:
                self._open.remove(id(value))
            self._steps.append(Step(text, makes=number))
            self._texts[id(value)] = (variable(number), value)
        return self._texts[id(value)][0]

    def _write(self, value: Any) -> str:
        return self._texts[id(value)][0] if id(value) in self._texts else super()._write(value)

    def _held(self, value: object) -> str:
        """Writes a value that a function or a method keeps, and that the other arguments may share."""
        if type(value) not in (list, dict, set):
            return self._write(value)
        return self._named(value, lambda: super(ObjectWriter, self)._write(value))

    def _function(self, function: FunctionType) -> str:
        node, needs = _source_of(function), inspect.getclosurevars(function)
        texts = {}
        for name, value in {**needs.globals, **needs.nonlocals}.items():
            texts[name] = self._module(value) if isinstance(value, ModuleType) else self._held(value)
            self._pinned.update(variables_in(texts[name]))  # Each call of the function must get the same object.
        for each in ast.walk(node.body):
            if isinstance(each, ast.Name) and each.id in texts:
                each.id = f"({texts[each.id]})"
        return ast.unparse(node)

    def _module(self, module: ModuleType) -> str:
        return self._from(module.__name__, "").removesuffix(".")

    def _construction(self, value: object) -> str:
        state, texts, is_by_name = attributes_of(value), list[str](), False
        for each in _parameters_of(value):
            text = None
            try:
                text = None if _is_equal(state[each.name], each.default) else self._write(state[each.name])
            except _Unfinished:
                self._links.append((value, each.name))
                text = "None" if each.default is each.empty else None
            is_by_name |= text is None or each.kind is each.KEYWORD_ONLY or len(texts) != self._place(value, each)
            texts += [] if text is None else [f"{each.name}={text}" if is_by_name else text]
        return f"{self._write(type(value))}({', '.join(texts)})"

    def _place(self, value: object, parameter: inspect.Parameter) -> int:
        return list(inspect.signature(type(value)).parameters).index(parameter.name)

    def _instance(self, value: object) -> str:
        try:
            return super()._object(value)
        except Unwritable:
            return self._construction(value)

    def _object(self, value: Any) -> str:
        owner = value.__self__ if isinstance(value, _METHODS) else None
        if owner is not None and not isinstance(owner, ModuleType):
            return f"({self._held(owner)}).{value.__name__}"
        if isinstance(value, FunctionType):
            try:
                return self._by_name(value)
            except Unwritable:
                return self._function(value)
        if inspect.isclass(value) or inspect.isroutine(value) or isinstance(value, tuple):
            return super()._object(value)
        return self._named(value, lambda: self._instance(value))

    def prepare(self, arguments: Iterable[object]) -> None:
        """One argument may be a part of what another holds, as in `toposort(graph.root, graph.parents)`."""
        arguments = list(arguments)
        for method in (each for each in arguments if isinstance(each, MethodType)):
            owner, kind = method.__self__, type(method.__self__)
            properties = [name for name in dir(kind) if isinstance(getattr(kind, name, None), property)]
            for name in (each for each in (*attributes_of(owner), *properties) if not each.startswith("_")):
                part = getattr(owner, name, None)
                if not isinstance(part, _SIMPLE) and any(part is each for each in arguments):
                    self._texts[id(part)] = (f"{self._write(owner)}.{name}", part)

    def steps_for(self, last: Step) -> list[Step]:
        """Returns `last` after the steps that it needs. An object that is used once is written in its place."""
        while self._links:
            value, name = self._links.pop(0)
            text = f"{self._write(value)}.{name} = {self.write(attributes_of(value)[name])}"
            self._steps.append(Step(text, has_value=False))
        steps, self._steps = [*self._steps, structs.replace(last, imports=tuple(sorted(self.imports)))], []
        uses = Counter(number for step in steps for number in variables_in(step.text))
        inlined: dict[int, str] = {}
        kept = []
        for step in steps:
            text = with_variables(step.text, lambda number: inlined.get(number) or variable(number))
            if step is not steps[-1] and step.makes and uses[step.makes] == 1 and step.makes not in self._pinned:
                inlined[step.makes] = text
            else:
                kept.append(structs.replace(step, text=text, keeps_name=step.makes in self._pinned))
        return kept


def fresh_numbers() -> Iterator[int]:
    return count(_FIRST_NUMBER)
