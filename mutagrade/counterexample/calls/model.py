"""Calls, their steps and the reference's interface, with the functions that write steps as one line of Python."""

import ast
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import count
from string import ascii_lowercase
from typing import Literal

from msgspec import Struct, field

from ...probe.protocol import DEFAULT_TOLERANCE

LONGEST_CALL = 2000  # This is in characters.
LONGEST_TIMED_CALL = 400_000  # A longer call than LONGEST_CALL is only timed.
PROGRAM = "program"  # Calls and inputs.py know a run of the program by this name.
UNWRITTEN = "st.tuples(...)"  # This stands in inputs.py for a strategy that the author has yet to write.
MOST_STEPS = 60  # No more steps than this are recorded of one test.

# A test makes a "test" call. The author's strategy draws a "strategy" call, and a "spare" one, which is kept only
# for a new branch. A "remix" has the tests' method calls in another order. Nobody has vouched for a "guess".
Origin = Literal["test", "strategy", "spare", "remix", "guess"]
_VARIABLE = re.compile("\0(\\d+)\0")  # No repr holds the null character.
_BINARY = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "matmul": "@",
    "truediv": "/",
    "floordiv": "//",
    "mod": "%",
    "pow": "**",
    "lshift": "<<",
    "rshift": ">>",
    "and": "&",
    "or": "|",
    "xor": "^",
}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_BUILTINS = ("abs", "bool", "float", "int", "iter", "len", "next", "repr", "reversed", "str")
# This says how each special method is written. {0} is the object.
OPERATORS = {
    **{f"__{name}__": f"{{0}} {sign} ({{1}})" for name, sign in (_BINARY | _COMPARISONS).items()},
    **{f"__r{name}__": f"({{1}}) {sign} {{0}}" for name, sign in _BINARY.items()},
    **{f"__{name}__": f"{name}({{0}})" for name in _BUILTINS},
    "__neg__": "-{0}",
    "__pos__": "+{0}",
    "__invert__": "~{0}",
    "__contains__": "({1}) in {0}",
    "__getitem__": "{0}[{1}]",
    "__setitem__": "{0}[{1}] = {2}",
    "__delitem__": "del {0}[{1}]",
}
ASSIGNMENTS = ("__setitem__", "__delitem__")


class Call(Struct, frozen=True):
    name: str  # This names the function or class.
    text: str  # This is one line of statements. The answer is the value of the last.
    origin: Origin = "test"
    choices: bytes = b""  # The call's strategy draws it again from these.

    @property
    def size(self) -> tuple[int, str]:
        return len(self.text), self.text


class Step(Struct, frozen=True):
    """One statement of a call. The function `variable` marks the objects in it."""

    text: str
    makes: int | None = None  # This is the number of the object that the step returns.
    imports: tuple[str, ...] = ()
    has_value: bool = True  # An assignment has none.
    member: str = ""  # The step uses this method or attribute.
    keeps_name: bool = False  # Its object gets a variable, even if only the next step uses it.


class TestCall(Struct, frozen=True):
    """What a test did with the reference."""

    __test__ = False  # pytest must not collect this class.

    call: Call
    raised: str = ""
    can_repeat: bool = True  # It is false if the text is cut short, or has a gap.
    step: Step | None = None  # This is the call's last step, if that uses objects of one class alone.
    has_gap: bool = False  # Its text has `...` in place of an argument.


class Interface(Struct, frozen=True):
    """The reference's names that a solution owes."""

    functions: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    constants: tuple[str, ...] = ()
    attributes: tuple[str, ...] = ()  # The tests read these from objects.
    makers: dict[str, tuple[str, ...]] = field(default_factory=dict)  # Each class has the methods hinted to return one.
    # Each name has its module, where others may have that name too.
    homes: dict[str, str] = field(default_factory=dict)
    helpers: tuple[str, ...] = ()  # A call may import these modules, whose classes are the same for every solution.
    # The code is the user's own project. It holds no secret, and owes the messages of the exceptions that it raises.
    is_of_project: bool = False
    program: str = ""  # The function PROGRAM runs this module as a script.

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.functions, *self.classes, *self.constants)

    def names_in(self, module: str) -> list[str]:
        return [name for name in self.names if self.homes.get(name, module) == module]


class Rule(Struct, frozen=True):
    """What the judge needs to know of an entry in inputs.py."""

    tolerance: float = DEFAULT_TOLERANCE
    has_view: bool = False
    has_accept: bool = False
    in_place: bool = False
    unchanged: bool = False
    steps: int = 0  # A sequence has at most so many.
    slowdown: float | None = None


def variable(number: int) -> str:
    return f"\0{number}\0"


def variables_in(text: str) -> list[int]:
    return [int(number) for number in _VARIABLE.findall(text)]


def with_variables(text: str, replacement: Callable[[int], str]) -> str:
    return _VARIABLE.sub(lambda match: replacement(int(match[1])), text)


def method_text(target: str, method: str, arguments: Sequence[str]) -> str:
    form = OPERATORS.get(method, "")
    if form.count("{") == len(arguments) + 1:
        return form.format(target, *arguments)
    return f"{target}{'' if method == '__call__' else f'.{method}'}({', '.join(arguments)})"


def _objects_of(step: Step) -> set[int]:
    return set(variables_in(step.text)) | (set() if step.makes is None else {step.makes})


def _connected(steps: Sequence[Step]) -> list[Step]:
    """Returns the last step, after the earlier ones that can bear on it through a shared object."""
    *earlier, last = steps
    involved = [_objects_of(step) for step in earlier]
    objects = set(variables_in(last.text))
    while added := {each for own in involved if own & objects for each in own} - objects:
        objects |= added
    return [*(step for step, own in zip(earlier, involved, strict=True) if own & objects), last]


def _free_names(taken: Collection[str]) -> Iterator[str]:
    for round_ in count():
        names = (f"{letter}{round_ or ''}" for letter in ascii_lowercase)
        yield from (name for name in names if name not in taken)


def script(steps: Sequence[Step], taken: Collection[str] = ()) -> str:
    """Returns the line of Python that ends with the last of `steps`. No variable gets a name in `taken`."""
    steps = _connected(steps)
    uses = [number for step in steps for number in variables_in(step.text)]
    texts: dict[int, str] = {}
    names = _free_names(taken)
    statements = [f"import {module}" for module in sorted({module for step in steps for module in step.imports})]
    for step, following in zip(steps, [*steps[1:], None], strict=True):
        text = with_variables(step.text, texts.__getitem__)
        if step.makes is None or following is None or step.makes not in uses:
            statements.append(text)
        elif uses.count(step.makes) == 1 and step.makes in variables_in(following.text) and not step.keeps_name:
            texts[step.makes] = f"({text})"
        else:
            texts[step.makes] = next(names)
            statements.append(f"{texts[step.makes]} = {text}")
    line = "; ".join(statements)
    return "; ".join(statements_of(line)) if texts or ")." in line or "lambda" in line else line


def statements_of(line: str) -> list[str]:
    """Splits a line into statements, without needless brackets. A line that is not Python stays whole."""
    try:
        return [ast.unparse(statement) for statement in ast.parse(line).body]
    except SyntaxError:
        return [line]


def last_method(line: str) -> str:
    """Returns the name of the method whose result is the value of `line`, or "" if there is none."""
    if "." not in line:
        return ""
    match ast.parse(line).body[-1]:
        case ast.Expr(ast.Call(ast.Attribute(attr=method))):
            return method
    return ""
