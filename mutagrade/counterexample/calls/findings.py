"""Turns a call that went wrong into a finding and the lines of a test."""

import ast
import math
import shlex
from collections.abc import Iterator
from decimal import Decimal
from difflib import unified_diff
from itertools import islice
from typing import Any, NamedTuple

from msgspec import structs

from ...probe import Raised, Stalled
from ...probe.answers import MissingFromSolution
from ...probe.codec import Member
from ...probe.console import Printed
from ...probe.protocol import Finding, Witness
from ...text import clip, contrasted, one_line, printable
from ..findings import FINISHES
from .answers import MOST_YIELDED, SUBJECT, Array, Mark, Thing, Yielded, text_of
from .equality import NEAR_ZERO
from .literals import Unwritable, Writer
from .model import PROGRAM, Call, Rule, statements_of
from .tables import Table, around_their_difference, difference

_MOST_CHECKS = 12
_MAX_TEXT = 400
_MOST_COMPARED, _MOST_DIFF_LINES = 2000, 14
_CONSOLE = Printed.__module__
_CARRIED_OVER = "It goes wrong only after other calls, so the code carries something over from one call to the next."


class Shown(NamedTuple):
    answer: object
    text: str | None  # With None, the answer's repr is shown.
    where: str = ""
    is_lazy: bool = False  # The call raises only as its answer is iterated.


def _is_exact(value: Any) -> bool:
    """Returns whether `==` with the value's Python text is the right check."""
    if isinstance(value, list | tuple | dict):
        return all(map(_is_exact, value.values() if isinstance(value, dict) else value))
    if isinstance(value, Decimal):
        return not value.is_nan()
    return not isinstance(value, float | complex | Thing | Yielded | Array | Member | Table)


def _checks(target: str, expected: Any, tolerance: float, writer: Writer) -> Iterator[str]:
    """Yields lines of a test that fail unless `target` is as expected."""

    def within(part: str, value: object) -> Iterator[str]:
        return _checks(f"{target}{part}", value, tolerance, writer)

    if _is_exact(expected):
        yield f"assert {target} {'is' if expected is None else '=='} {writer.write(expected)}"
    elif isinstance(expected, float | complex):
        module = "math" if isinstance(expected, float) else "cmath"
        writer.imports.add(module)
        limits = f"rel_tol={tolerance:g}, abs_tol={tolerance * NEAR_ZERO:g}"
        is_nan = math.isnan(abs(expected))
        yield f"assert {module}." + (
            f"isnan({target})" if is_nan else f"isclose({target}, {writer.write(expected)}, {limits})"
        )
    elif isinstance(expected, Decimal):
        yield f"assert {target}.is_nan()"
    elif isinstance(expected, Array):
        writer.imports.add("numpy")
        limits = f"rtol={tolerance:g}, atol={tolerance * NEAR_ZERO:g}"
        yield f"numpy.testing.assert_allclose({target}, {writer.write(expected.items)}, {limits})"
    elif isinstance(expected, Table):
        check = "assert_series_equal" if expected.kind == "Series" else "assert_frame_equal"
        limits = f"check_dtype=False, check_index_type=False, rtol={tolerance:g}"
        yield f"pandas.testing.{check}({target}, {writer.write(expected.value)}, {limits})"
    elif isinstance(expected, Yielded):
        is_endless = len(expected.items) == MOST_YIELDED
        writer.imports.update(["itertools"] if is_endless else [])
        yield f"items = list(itertools.islice({target}, {MOST_YIELDED}))" if is_endless else f"items = list({target})"
        yield from _checks("items", expected.items, tolerance, writer)
    elif isinstance(expected, Member):
        yield from within(".name", expected.name)
    elif isinstance(expected, Thing) and expected.check:
        writer.imports.update(["networkx"] if expected.check.startswith("networkx.") else [])
        yield f"assert {expected.check.replace(SUBJECT, target, 1)}"
    elif isinstance(expected, Thing) and expected.is_equated and _is_exact(expected.fields):
        yield f"assert {target} == {expected.kind}({', '.join(map(writer.write, expected.fields or ()))})"
    elif isinstance(expected, Thing):
        for name, value in expected.attributes.items():
            yield from within(f".{name}", value)
    else:
        yield f"assert len({target}) == {len(expected)}"
        for key, value in expected.items() if isinstance(expected, dict) else enumerate(expected):
            yield from within(f"[{writer.write(key)}]", value)


def _with_named_arguments(expression: str) -> tuple[list[str], str]:
    """Splits a call such as `f(1, n=2)` into a line that lists the arguments, and a call that uses them."""
    call = ast.parse(expression, mode="eval").body
    if not isinstance(call, ast.Call):  # A forged answer may claim that reading an attribute changed an argument.
        raise Unwritable("the arguments of what is no call")
    values = map(ast.unparse, (*call.args, *(each.value for each in call.keywords)))
    given = [f"*arguments[:{len(call.args)}]" if call.keywords else "*arguments"]
    given += [f"{each.arg}=arguments[{position}]" for position, each in enumerate(call.keywords, len(call.args))]
    return [f"arguments = [{', '.join(values)}]"], f"{ast.unparse(call.func)}({', '.join(given)})"


def _differs_in_message(expected: object, got: object) -> bool:
    """Returns whether two answers that are known to differ are exceptions that differ only in their message."""
    return isinstance(expected, Raised) and isinstance(got, Raised) and got.is_a(expected.name)


def _program_check(run: str, wanted: Printed, seen: Printed) -> str:
    """Asks no more than shows the fault, since a right program may add lines of its own, such as prompts."""
    if wanted.has_failed:
        return f"assert {run}.has_failed"
    if seen.has_failed and seen.has_lines(wanted.text):
        return f"assert not {run}.has_failed"
    if not seen.has_lines(wanted.text):
        return f"assert {run}.has_lines({wanted.text!r})"
    if unwanted := [line for line in seen.text.splitlines() if line and not wanted.has_lines(line)]:
        return f"assert not {run}.has_lines({unwanted[0]!r})"
    return f"assert {run}.text == {wanted.text!r}"


def _printing_lines(
    expression: str, expected: object, got: object, rule: Rule, writer: Writer, program: str
) -> list[str]:
    if rule.has_accept or rule.has_view or rule.in_place:
        raise Unwritable("a rule as well as printed text")
    wanted = _as_printed(expected)
    writer.imports.add(_CONSOLE)
    if program:
        run = f"{_CONSOLE}.run_program({program!r}, {expression.partition('(')[2]}"
        return [_program_check(run, wanted, _as_printed(got))]
    checks = [] if wanted.answer is None else list(_checks("answer", wanted.answer, rule.tolerance, writer))
    statement = f"    answer = {expression}" if checks else f"    {expression}"
    return [f"with {_CONSOLE}.captured() as printed:", statement, f"assert printed() == {wanted.text!r}", *checks]


def _test_lines(call: Call, wanted: Shown, got: object, rule: Rule, writer: Writer, program: str) -> list[str]:
    (*lines, expression), expected = statements_of(call.text), wanted.answer
    if program or isinstance(expected, Printed) or (isinstance(got, Printed) and not isinstance(expected, Raised)):
        return [*lines, *_printing_lines(expression, expected, got, rule, writer, program)]
    if isinstance(expected, Raised):
        writer.imports.update(filter(None, ("pytest", expected.name.rpartition(".")[0])))
        expression = f"list({expression})" if wanted.is_lazy else expression
        if _differs_in_message(expected, got):
            check = f"assert str(caught.value) == {writer.write(expected.message)}"
            return [*lines, f"with pytest.raises({expected.name}) as caught:", f"    {expression}", check]
        return [*lines, f"with pytest.raises({expected.name}):", f"    {expression}"]
    if got is Mark.CHANGED or rule.has_accept or rule.in_place:
        naming, expression = _with_named_arguments(expression)
        lines += naming
        if got is Mark.CHANGED:
            return [*lines, expression, f"assert {naming[0].replace('=', '==', 1)}"]
    if rule.has_accept or rule.has_view:
        writer.imports.add("strategies.inputs")
        if rule.has_accept:
            return [
                *lines,
                f"answer = {expression}",
                naming[0],
                f"assert strategies.inputs.{call.name}.accept(answer, *arguments)",
            ]
        expression = f"strategies.inputs.{call.name}.view({expression})"
    if rule.in_place:
        expression = f"[{expression}, tuple(arguments)]"
    if isinstance(expected, Yielded) and len(expected.items) < MOST_YIELDED:
        expression, expected = f"list({expression})", expected.items
    checks = list(_checks("answer", expected, rule.tolerance, writer))
    if not 0 < len(checks) <= _MOST_CHECKS:
        raise Unwritable("too much to check, or nothing")
    needs_brackets = not expression.endswith((")", "]")) or " " in expression.partition("(")[0]
    if len(checks) == 1 and not needs_brackets:
        return [*lines, checks[0].replace("answer", expression, 1)]
    return [*lines, f"answer = {expression}", *checks]


def _as_test(call: Call, expected: Shown, got: object, rule: Rule, program: str) -> str:
    writer = Writer()
    try:
        lines = _test_lines(call, expected, got, rule, writer, program)
    except Unwritable:
        return ""
    return "\n".join([*(f"import {module}" for module in sorted(writer.imports)), *lines])


def _as_printed(answer: object) -> Printed:
    return answer if isinstance(answer, Printed) else Printed("", answer)


def _diff(expected: str, got: str) -> tuple[str, ...]:
    wanted, seen = (text.split("\n")[:_MOST_COMPARED] if text else [] for text in (expected, got))
    lines = unified_diff(wanted, seen, n=2, lineterm="")
    body = (line for line in islice(lines, 2, None) if not line.startswith(("@@ -0,", "@@ -1,", "@@ -1 ")))
    shown = ["  ..." if line.startswith("@@") else clip(printable(f"{line[0]} {line[1:]}"), 200) for line in body]
    return (*shown[:_MOST_DIFF_LINES], *["  ..."] * (len(shown) > _MOST_DIFF_LINES))


def _with_its_form(finding: Finding, expected: object, got: object, rule: Rule, program: str) -> Finding:
    """Shows tables as tables, output as a diff, and a run of the program as what is typed."""
    if isinstance(expected, Table) and isinstance(got, Table):
        wanted, seen = map(printable, around_their_difference(expected, got))
        objection = one_line(difference(expected, got, rule.tolerance, NEAR_ZERO), 300) if wanted == seen else ""
        finding = structs.replace(finding, expected=wanted, got=seen, consequence=finding.consequence or objection)
    if finding.clause == "output":
        finding = structs.replace(finding, diff=_diff(_as_printed(expected).text, _as_printed(got).text))
    if program:
        [run] = [node for node in ast.walk(ast.parse(finding.witness.text)) if isinstance(node, ast.Call)][-1:]
        given = dict(zip(("typed", "arguments"), map(ast.literal_eval, run.args), strict=False))
        given |= {str(each.arg): ast.literal_eval(each.value) for each in run.keywords}
        start = ["-m", program.removesuffix(".__main__")] if "." in program else [f"{program}.py"]
        command = printable(shlex.join(["python", *start, *map(str, given.get("arguments", ()))]))
        typed = tuple(printable(str(line)) for line in given.get("typed", ()))
        finding = structs.replace(finding, command=command, typed=typed, summary=f"the {finding.summary}")
    return finding


def _fault(expected: object, got: object) -> tuple[str, str]:
    """Returns the broken clause, and the words that follow the function's name in the summary."""
    if isinstance(got, Stalled):
        return FINISHES, "does not finish"
    if got is Mark.CHANGED:
        return "arguments unchanged", "changes its argument"
    if _differs_in_message(expected, got):
        return "exception", "raises with another message"
    if isinstance(got, Raised) and got.is_a(MissingFromSolution.__name__):
        return "exception", "cannot run, as the solution lacks a name"
    if isinstance(got, Raised) and got.classes:
        return "exception", f"raises {one_line(str(got.name), 60)}"
    if isinstance(expected, Raised):
        return "exception", f"does not raise {expected.name}"
    if isinstance(expected, Printed) or isinstance(got, Printed):
        wanted, seen = _as_printed(expected), _as_printed(got)
        if wanted.has_failed != seen.has_failed:
            return "exit", "does not exit with an error" if wanted.has_failed else "exits with an error"
        if wanted.text != seen.text:
            return "output", "prints the wrong thing" if seen.text else "prints nothing"
    return "answer", "returns None" if got is None else "gives a wrong answer"


def _uncut(shown: Shown) -> Shown:
    """Restores a long text that the child has cut, since the difference may lie at its end."""
    is_cut = shown.text is not None and shown.text.endswith("...")
    try:
        return shown._replace(text=printable(repr(shown.answer))) if is_cut else shown
    except (ValueError, RecursionError):  # An integer may be too long to print, or a value too deep.
        return shown


def call_finding(
    call: Call,
    expected: Shown,
    got: Shown,
    rule: Rule,
    *,
    is_guess: bool,
    needs_others: bool = False,
    program: str = "",
) -> Finding:
    program = program if call.name == PROGRAM else ""
    clause, fault = _fault(expected.answer, got.answer)
    if not (rule.has_accept or rule.has_view or rule.in_place or isinstance(got.answer, Raised | Stalled | Mark)):
        expected, got = _uncut(expected), _uncut(got)
    wanted = f"raises {expected.answer}" if isinstance(expected.answer, Raised) else str(expected.text)
    if (rule.has_accept or rule.has_view) and not isinstance(expected.answer, Raised):
        wanted += ", or another right answer"
    seen = text_of(got.answer) if got.text is None else got.text
    if got.answer is Mark.CHANGED:
        wanted, seen = "no change to the arguments", f"they become {seen}"
    wanted, seen = contrasted(
        wanted, printable(f"raises {seen}" if isinstance(got.answer, Raised) else seen), _MAX_TEXT
    )
    finding = Finding(
        clause=clause,
        pitfall=None,
        witness=Witness(call.text, len(call.text)),
        expected=wanted,
        got=seen,
        consequence=_CARRIED_OVER if needs_others else "",
        reproduce=_as_test(call, expected, got.answer, rule, program),
        summary=f"{call.name} {fault}",
        where=one_line(got.where, _MAX_TEXT),
        is_guess=is_guess,
    )
    try:
        return _with_its_form(finding, expected.answer, got.answer, rule, program)
    except Exception:  # A wrong or forged answer can have any shape.
        return finding
