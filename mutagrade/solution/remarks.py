"""Points a learner from a failed test to the top-level lines that set, or set again, the names that it uses."""

import ast
import builtins
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec import structs

from ..source.cells import line_name, place_of
from ..source.code import LARGE_SOURCE, Candidate, Source
from ..source.names import Function, affected_names, bound_in_scope, mentioned_in
from ..source.syntax import try_parse
from ..text import clip, printable
from .results import CheckReport, GradedTest

_CHANGING_METHODS = frozenset(
    "add append clear discard extend insert pop popitem remove reverse setdefault sort update".split()  # noqa: SIM905
)


def names_by_test(trees: Sequence[ast.Module]) -> dict[str, set[str]]:
    """Maps the name of each function of the suite to the names that it mentions."""
    functions = (node for tree in trees for node in ast.walk(tree) if isinstance(node, Function))
    return {function.name: mentioned_in(function) for function in functions}


def _own_trees(candidate: Candidate) -> Iterator[tuple[Source, ast.Module]]:
    for source in candidate.sources:
        if not source.is_lent and len(source.text) < LARGE_SOURCE and (tree := try_parse(source.text)):
            yield source, tree


def _no_longer_functions(source: Source, tree: ast.Module) -> Iterator[str]:
    """Points at a top-level line that gives a function's name another value, which fails far from that line."""
    functions = set(dir(builtins))
    calls = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))
    called = {function.id for function in calls if isinstance(function, ast.Name)}
    for statement in tree.body:
        if isinstance(statement, Function | ast.ClassDef):
            functions.add(statement.name)
            called.add(statement.name)
        elif not isinstance(statement, ast.Import | ast.ImportFrom | ast.If):
            for name in sorted(bound_in_scope([statement]) & functions & called):
                functions.discard(name)
                place = line_name(source.text, statement.lineno).capitalize()
                yield f"{place} gives the name {name} another value, so it is no longer a function. Rename it."


def _set_again(source: Source, tree: ast.Module, name: str) -> Iterator[str]:
    """A line such as `total = total + 1` builds on the earlier value, and is no accident."""
    setting = [each for each in tree.body if name in bound_in_scope([each])]
    if setting[1:]:
        last, is_definition = setting[-1], isinstance(setting[-1], Function | ast.ClassDef)
        reads = {node.id for node in ast.walk(last) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
        replaces_a_function = isinstance(setting[-2], Function | ast.ClassDef) and not is_definition
        if is_definition or not (name in reads or isinstance(last, ast.AugAssign) or replaces_a_function):
            earlier, later = (line_name(source.text, each.lineno) for each in setting[-2:])
            yield f"{name} is set in {earlier}, and again in {later}. The tests see only the later one."


def _only_looks(statement: ast.stmt) -> bool:
    """A cell often ends in a call such as `table.head()`, which changes nothing."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(attr=method), keywords=keywords)):
            return method not in _CHANGING_METHODS and not any(each.arg == "inplace" for each in keywords)
    return False


def _sets_a_key_among(statement: ast.stmt, keys: Collection[str]) -> bool:
    match statement:
        case ast.Assign([ast.Subscript(slice=ast.Constant(key))]):
            return key in keys
    return False


def _last_change(source: Source, tree: ast.Module, names: Collection[str], mentioned: Collection[str]) -> str:
    """Returns the last line that changes the key that the test mentions, or else the only variable in `names`."""
    body = (each for each in tree.body if not _only_looks(each))
    changes = [(name, each) for each in body for name in affected_names(each) & set(names)]
    variables = {name for name, each in changes if not isinstance(each, Function | ast.ClassDef)}
    if len(variables) != 1 or any(name not in variables for name, _ in changes):
        return ""
    line = ([change for change in changes if _sets_a_key_among(change[1], mentioned)] or changes)[-1][1].lineno
    code = clip(source.text.split("\n")[line - 1].strip(), 200)
    return printable(f"{place_of(source.text, source.filename, line)}: {code}")


def with_places(
    report: CheckReport, candidate: Candidate, owed: Mapping[str, Sequence[str]], mentions: Mapping[str, set[str]]
) -> tuple[CheckReport, list[str]]:
    """Returns the report with a line for each test that a variable fails, and notes. `owed` has names by module."""
    failed = [test for test in report.tests if test.outcome.is_failure]
    shown, notes, places = (
        [test for test in failed if test.visibility == "visible"],
        list[str](),
        dict[GradedTest, str](),
    )

    def mentioned_by(test: GradedTest) -> Collection[str]:
        return mentions.get(test.name.partition("[")[0].rpartition("::")[2], ())

    def used_by(test: GradedTest, source: Source) -> list[str]:
        return [name for name in owed.get(source.module, ()) if name in mentioned_by(test)]

    for source, tree in _own_trees(candidate) if failed else ():
        if any("object is not callable" in test.message for test in shown):
            notes += _no_longer_functions(source, tree)
        for name in dict.fromkeys(name for test in shown for name in used_by(test, source)):
            notes += _set_again(source, tree, name)
        for test in failed:
            if place := _last_change(source, tree, used_by(test, source), mentioned_by(test)):
                places[test] = place
    tests = tuple(structs.replace(test, where=test.where or places.get(test, "")) for test in report.tests)
    return structs.replace(report, tests=tests), notes
