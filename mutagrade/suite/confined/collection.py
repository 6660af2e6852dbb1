"""Describes a collected test for grading, from its code and its marks."""

import dis
import inspect
import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from types import CodeType, FunctionType, ModuleType
from typing import Any

import pytest

from ...text import printable
from ..results import VISIBILITIES, Test, Visibility
from ..worker.properties import is_hypothesis_test
from . import examples

_RANDOMNESS = re.compile(r"random|rng|seed|state_machine", re.IGNORECASE)
# No seed controls what these names give.
_ENTROPY = re.compile(
    r"urandom|getrandom|SystemRandom|secrets|token_\w+|uuid[14]|Random|default_rng|RandomState|getpid"
    r"|(time|monotonic|perf_counter|process_time)(_ns)?|now|utcnow|today|Thread|ThreadPoolExecutor|mkdtemp|mktemp"
)
_MEASURES = re.compile(
    r"(time|monotonic|perf_counter|process_time|thread_time)(_ns)?|timeit|tracemalloc|getrusage|getsizeof"
    r"|set(profile|trace|itimer)|alarm|getsource\w*|__code__|testmod|run_docstring_examples|DocTestSuite|CpuBudget|peak_depth|linear_allowance"
)
_PATCHES = {"patch", "monkeypatch", "MonkeyPatch", "mocker", "freeze_time"}
_GENERATORS = {"Random", "RandomState", "default_rng"}
_LEAVING_MARKS = ("skip", "skipif", "xfail")


def _code_within(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _code_within(constant)


def _names_in(code: CodeType) -> set[str]:
    """Returns the names that the code uses, except a generator that always gets a number as seed: `Random(0)`."""
    names = set(code.co_names)
    if generators := names & _GENERATORS:
        steps = (step for step in dis.get_instructions(code) if step.opname != "PUSH_NULL")
        unseeded = {
            step.argval
            for step, following in pairwise(steps)
            if step.opcode in dis.hasname and not _loads_a_number(following)
        }
        names -= generators - unseeded
    return names


def _loads_a_number(step: dis.Instruction) -> bool:
    return step.opname in ("LOAD_CONST", "LOAD_SMALL_INT") and isinstance(step.argval, int)


def _names_used(item: pytest.Item, suite_files: Collection[str]) -> set[str]:
    """Returns the names used by the test, its fixtures, and the suite's own functions that they call."""
    test = getattr(item, "obj", None)
    definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    pending = [examples.inner_function(test), *(each.func for found in definitions.values() for each in found)]
    members = (each for kind in (getattr(item, "cls", None) or object).__mro__ for each in vars(kind).items())
    pending += [member for name, member in members if not name.startswith("test")]
    names: set[str] = set()
    seen: set[FunctionType] = set()
    while pending:
        function = pending.pop()
        function = getattr(function, "__func__", function)
        if isinstance(function, FunctionType) and function not in seen:
            seen.add(function)
            pending.append(vars(function).get("__wrapped__"))
            if function.__code__.co_filename in suite_files:
                used = {name for code in _code_within(function.__code__) for name in _names_in(code)}
                names |= used
                found = [function.__globals__.get(name) for name in used]
                modules = [each for each in found if isinstance(each, ModuleType)]
                pending += [each for each in found if isinstance(each, FunctionType)]
                pending += [vars(module).get(name) for module in modules for name in used]
    return names


def _fixtures_asked_for(item: pytest.Item, suite_files: Collection[str]) -> set[str]:
    """Leaves out the fixtures that a plugin gives every test unasked, and those that only they need."""
    info = getattr(item, "_fixtureinfo", None)
    definitions = getattr(info, "name2fixturedefs", {})

    def is_own(fixture: Any) -> bool:
        return getattr(getattr(inspect.unwrap(fixture.func), "__code__", None), "co_filename", "") in suite_files

    asked = {*getattr(info, "argnames", ()), *(name for mark in item.iter_markers("usefixtures") for name in mark.args)}
    asked |= {name for name, found in definitions.items() if any(map(is_own, found))}
    while needed := {each for name in asked for found in definitions.get(name, ()) for each in found.argnames} - asked:
        asked |= needed
    return asked


def _is_randomised(item: pytest.Item) -> bool:
    code = getattr(getattr(item, "obj", None), "__code__", None)
    mentions = [*code.co_names, *map(str, code.co_consts)] if isinstance(code, CodeType) else []
    names = " ".join([*mentions, *getattr(item, "fixturenames", ())])
    return is_hypothesis_test(item) or bool(_RANDOMNESS.search(names))


def points_of(item: pytest.Item) -> float | None:
    points = getattr(getattr(item, "obj", None), "__weight__", None)
    return max(float(points), 0) if isinstance(points, int | float) else None


def _visibility_of(test: object) -> Visibility:
    given = getattr(test, "__visibility__", "visible")
    return next((each for each in VISIBILITIES if each == given), "hidden")


def describe_test(
    test_id: str,
    item: pytest.Item,
    is_deselected: bool,
    *,
    suite_files: Collection[str],
    slow_tests: Collection[str],
    starts_processes: bool,
) -> Test:
    is_marked = any(item.get_closest_marker(name) for name in _LEAVING_MARKS)
    is_slow = any(name in slow_tests for name in test_id.rpartition("#")[0].split("::"))
    names, test = _names_used(item, suite_files), getattr(item, "obj", None)
    return Test(
        id=test_id,
        file=printable(str(item.path)),
        name=printable(item.nodeid.partition("::")[2]),
        randomised=_is_randomised(item),
        is_costly=(is_slow or is_hypothesis_test(item)) and not (is_marked or is_deselected),
        uses_entropy=any(map(_ENTROPY.fullmatch, names)),
        measures=any(map(_MEASURES.fullmatch, names)),
        patches=hasattr(test, "patchings")
        or not _PATCHES.isdisjoint((*names, *_fixtures_asked_for(item, suite_files))),
        points=points_of(item),
        visibility=_visibility_of(test),
        failure_text=printable(str(getattr(test, "__hide_errors__", "") or "")),
        is_marked=is_marked,
        starts_processes=starts_processes,
        is_deselected=is_deselected,
    )
