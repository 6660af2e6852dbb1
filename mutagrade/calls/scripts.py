"""Steps on objects, such as `b = a * a; b.backward(); a.grad`, as one line that can be pasted."""

import ast
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import count
from string import ascii_lowercase

from .model import Step

_VARIABLE = re.compile("\0(\\d+)\0")  # no repr holds this character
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
# How each special method is written. {0} is the object.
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
    """The last step, after those that can bear on it through a shared object."""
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
    """The line that ends with the last of `steps`. No variable gets a name in `taken`."""
    steps = _connected(steps)
    uses = [number for step in steps for number in variables_in(step.text)]
    texts: dict[int, str] = {}
    names = _free_names(taken)
    statements = [f"import {module}" for module in sorted({module for step in steps for module in step.imports})]
    for step, following in zip(steps, [*steps[1:], None], strict=True):
        text = with_variables(step.text, texts.__getitem__)
        if step.makes is None or following is None or step.makes not in uses:
            statements.append(text)
        elif uses.count(step.makes) == 1 and step.makes in variables_in(following.text):
            texts[step.makes] = f"({text})"
        else:
            texts[step.makes] = next(names)
            statements.append(f"{texts[step.makes]} = {text}")
    line = "; ".join(statements)
    return "; ".join(statements_of(line)) if texts else line


def statements_of(line: str) -> list[str]:
    """Without needless brackets. A line that is not Python stays whole."""
    try:
        return [ast.unparse(statement) for statement in ast.parse(line).body]
    except SyntaxError:
        return [line]


def last_method(line: str) -> str:
    """The method whose result is the value of `line`, if there is one."""
    if "." not in line:
        return ""
    match ast.parse(line).body[-1]:
        case ast.Expr(ast.Call(ast.Attribute(attr=method))):
            return method
    return ""
