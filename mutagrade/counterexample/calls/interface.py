"""Reads from the reference the names that a solution owes, and the type hints and constants that calls can use."""

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path

from ... import bundled
from ...project.model import Project
from ...project.settings import read_python
from ...project.suites import suite_trees, suites_copy_of, test_files
from ...source.code import Source, Unit
from ...source.names import Function, bound_names, imported_names, is_main_guard, usage_of
from ...source.syntax import parse, read_text, try_parse
from .model import PROGRAM, Interface

_MOST_CONSTANTS = 200
_LONGEST_CONSTANT = 30


def _makers(cls: ast.ClassDef) -> tuple[str, ...]:
    methods = [node for node in cls.body if isinstance(node, Function) and node.returns]
    return tuple(
        each.name for each in methods if each.returns and ast.unparse(each.returns).strip("'") in (cls.name, "Self")
    )


def names_in(inputs: Path | None) -> list[str]:
    return list(bound_names(parse(read_python(inputs)).body)) if inputs else []


def names_used_by(inputs: Path | None) -> list[str]:
    """Returns the reference's names that an inputs.py gives to `own`."""
    calls = [node for node in ast.walk(parse(read_python(inputs))) if isinstance(node, ast.Call)] if inputs else []
    given = [each for call in calls if ast.unparse(call.func).endswith("own") for each in call.args]
    return [str(each.value).partition(".")[0] for each in given if isinstance(each, ast.Constant)]


def class_helpers(project: Project) -> list[Source]:
    """Returns the modules beside the tests that define classes for them, such as the nodes of a graph."""
    suite, tests = project.suite, set(test_files(project.suite))
    modules = {name for tree in suite_trees(suite) for name in imported_names(tree) if "." not in name}
    helpers = []
    for module in sorted(modules - {name for unit in project.units for name in (unit.module, *unit.aliases)}):
        file = suites_copy_of(suite, Source(module, ""))
        text = suite.redacted.get(str(file)) or read_text(file) if file and file not in tests else ""
        if (tree := try_parse(text)) and any(isinstance(node, ast.ClassDef) for node in tree.body):
            helpers.append(Source(module, text, is_helper=True))
    return helpers


def _helper_names(project: Project, inputs: Path | None) -> Iterator[str]:
    yield from (helper.module for helper in class_helpers(project))
    folders = {"mutagrade.bundled.strategies": bundled.ROOT / "strategies"} | (
        {"strategies": inputs.parent} if inputs else {}
    )
    for package, folder in folders.items():
        yield from (package, *(f"{package}.{file.stem}" for file in sorted(folder.glob("*.py"))))


def _program(project: Project, *, is_asked_for: bool) -> str:
    """Returns the module that is run as a script. One with a main guard is, if inputs.py says so."""
    guarded = (unit for unit in project.units if is_asked_for and any(map(is_main_guard, parse(unit.reference).body)))
    return next((unit.module for unit in (*(each for each in project.units if each.is_program), *guarded)), "")


def interface_for(project: Project, inputs: Path | None) -> Interface:
    further = names_in(inputs)
    attributes = usage_of(suite_trees(project.suite), ()).attributes
    functions, classes, constants, makers = [], [], [], {}
    homes, owed = {}, [unit for unit in project.units if not (unit.is_program or unit.is_optional)]
    for unit in owed:
        defined = bound_names(parse(unit.reference).body)
        declared = bound_names(parse(unit.contract or unit.reference).body)
        for name in dict.fromkeys([*declared, *further, *names_used_by(inputs)]):
            node = declared[name] if isinstance(declared.get(name), Function | ast.ClassDef) else defined.get(name)
            if name.startswith("_") or node is None:
                continue
            homes[name] = unit.module
            if isinstance(node, ast.ClassDef):
                classes.append(name)
                makers[name] = _makers(node)
            elif (
                isinstance(node, ast.FunctionDef)
                or name in further
                or isinstance(getattr(node, "value", 0), ast.Lambda)
            ):
                functions.append(name)
            elif not isinstance(node, ast.AsyncFunctionDef):
                constants.append(name)
    helpers = tuple(_helper_names(project, inputs))
    program = "" if PROGRAM in homes else _program(project, is_asked_for=PROGRAM in further)
    return Interface(
        (*functions, *[PROGRAM] * bool(program)),
        tuple(classes),
        tuple(constants),
        tuple(sorted(attributes)),
        makers,
        homes if project.units[1:] and not project.is_course_module else {},
        helpers,
        program=program,
    )


def hinted_functions(units: Iterable[Unit]) -> dict[str, ast.FunctionDef]:
    found = (bound_names(parse(unit.contract or unit.reference).body) for unit in units)
    return {name: node for names in found for name, node in names.items() if isinstance(node, ast.FunctionDef)}


def constants_of(units: Iterable[Unit]) -> list[object]:
    """Returns the numbers and short strings in the references, with some numbers derived from them."""
    constants: dict[str, object] = {}  # The keys are reprs, since 1 equals 1.0.
    for tree in filter(None, (try_parse(unit.reference) for unit in units)):
        for value in (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)):
            near: list[object] = []
            if type(value) is int and abs(value) > 2:
                near = [value, value - 1, value + 1, -value, 2 * value, 3 * value, float(value % 2**1000)]
            elif type(value) is float:
                near = [value, -value]
            elif type(value) is str and 0 < len(value) <= _LONGEST_CONSTANT:
                near = [value]
            constants |= {repr(each): each for each in near}
    return list(constants.values())[:_MOST_CONSTANTS]
