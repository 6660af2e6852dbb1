"""Proposes an author's own property again, with an input that its strategy never drew as an `@example`."""

import ast
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from ..groups import grouped
from ..mutation.results import MutantResult
from ..probe.protocol import Finding
from ..source.names import affected_names, last_name, mentioned_in, needed_by
from ..source.syntax import read_text, try_parse
from ..suite.headers import without_parameters
from .calls.situations import situations_of
from .proposals import Proposal, name_for

_MOST_PROPOSALS = 6
_WHY = "Its strategy never drew this input, which the property would have caught. Add the example to {name}."


def _given_parameters(function: ast.FunctionDef) -> list[str]:
    for each in function.decorator_list:
        if isinstance(each, ast.Call) and last_name(each.func) == "given":
            last = [parameter.arg for parameter in function.args.args[::-1][: len(each.args)]]
            return [*last[::-1], *(str(keyword.arg) for keyword in each.keywords)]
    return []


def _places(call: ast.Call) -> dict[object, ast.expr]:
    return dict(enumerate(call.args)) | {each.arg: each.value for each in call.keywords}


def _is_literal(node: ast.expr) -> bool:
    return not any(isinstance(each, ast.Name) for each in ast.walk(node))


def _example(function: ast.FunctionDef, witness: str) -> str:
    """Returns the arguments of an `@example` that makes the property make that call, or "" if it is not clear how."""
    parameters = _given_parameters(function)
    match ast.parse(witness).body:
        case [ast.Expr(ast.Call(ast.Name(name)) as wanted)] if parameters:
            values = _places(wanted)
        case _:
            return ""
    for call in (each for each in ast.walk(function) if isinstance(each, ast.Call) and last_name(each.func) == name):
        given = {ast.unparse(node): values[place] for place, node in _places(call).items() if place in values}
        if all(each in given and _is_literal(given[each]) for each in parameters):
            return ", ".join(f"{each}={ast.unparse(given[each])}" for each in parameters)
    return ""


def _statements_for(function: ast.FunctionDef, module: ast.Module) -> Iterator[str]:
    """Yields the module's statements that the function needs, and only the needed names of each import."""
    others, makers = [each for each in module.body if each is not function], dict[str, list[ast.AST]]()
    for statement in others:
        for name in affected_names(statement):
            makers.setdefault(name, []).append(statement)
    needed = needed_by([function, *makers.get("*", ())], makers)
    names = {name for each in needed for name in mentioned_in(each)}
    for statement in (each for each in others if each in needed):
        if isinstance(statement, ast.ImportFrom):
            used = [each for each in statement.names if (each.asname or each.name) in {*names, "*"}]
            yield ast.unparse(ast.ImportFrom(statement.module, used, statement.level))
        else:
            yield ast.unparse(statement)


def _proposals(module: ast.Module, function: ast.FunctionDef, findings: Iterable[Finding]) -> Iterator[Proposal]:
    decorators = tuple(map(ast.unparse, function.decorator_list))
    for finding in findings:
        if finding.summary and (example := _example(function, finding.witness.text)):
            yield Proposal(
                name_for(f"{function.name.removeprefix('test')} on {situations_of(finding.witness.text)[0]}"),
                _WHY.format(name=function.name),
                "\n".join(map(ast.unparse, function.body)),
                frozenset([finding.reproduce]),
                (*decorators, f"example({example})"),
                ast.unparse(function.args),
                ("from hypothesis import example", *_statements_for(function, module)),
                is_favoured=True,
            )


def with_examples(mutants: Iterable[MutantResult], files: Iterable[Path]) -> list[Proposal]:
    """Returns a copy of each property in the test `files` for each input that would have made it kill a survivor."""
    missed: dict[str, list[Finding]] = {}
    for mutant in mutants:
        for test in mutant.strategies:
            missed.setdefault(without_parameters(test).rpartition("::")[2], []).extend(mutant.findings)
    proposals: dict[object, Proposal] = {}
    for module in filter(None, (try_parse(read_text(file)) for file in files if missed)):
        for function in (each for each in module.body if isinstance(each, ast.FunctionDef) and each.name in missed):
            found = _proposals(module, function, missed[function.name])
            proposals |= {(each.body, each.decorators): each for each in found}
    return list(proposals.values())[:_MOST_PROPOSALS]


def joined(
    proposals: Sequence[Proposal], kills: Mapping[str, Collection[str]]
) -> tuple[list[Proposal], dict[str, list[str]]]:
    """Returns the proposals in `kills`, where the copies of one property have become one, and what each kills."""
    killing = (each for each in proposals if each.name in kills)
    groups = grouped(killing, lambda each: (each.why, each.body) if each.is_favoured else each.name)
    merged, claims = [], {}
    for group in groups.values():
        decorators = tuple(dict.fromkeys(line for each in group for line in each.decorators))
        merged.append(group[0]._replace(decorators=decorators))
        claims[group[0].name] = list(dict.fromkeys(name for each in group for name in kills[each.name]))
    return merged, claims
