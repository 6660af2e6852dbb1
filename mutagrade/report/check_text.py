"""A solution's verdict as lines of text: findings first, about a screen in all."""

from collections.abc import Iterable, Iterator, Sequence

from ..counterexample.findings import by_mistake
from ..probe.protocol import Finding
from ..process.outcomes import StepOutcome
from ..solution.results import CheckReport, CheckResult, GradedTest, LearnerTestsGrade, MissedBug
from ..text import clip, count, decimal, percent
from .diagram import as_text
from .style import Tone, paint, verbatim, wrapped

TONES: dict[str, Tone] = {CheckResult.PASS: "good", CheckResult.FAIL: "bad", CheckResult.ERROR: "bad"}

_TESTS_BESIDE_FINDINGS, _TESTS_ALONE = 1, 4
_MOST_LOOKALIKES = 3
_MESSAGE_LINES = 8  # NumPy gives the two values only after several lines.
DIFF_KEY = "- is missing from yours, and + is extra"
GUESS_CAVEAT = "This input is a guess, and not part of your grade. If the task rules it out, go by the failed tests."


def result_label(result: str) -> str:
    return result.replace("_", " ").upper()


def title_of(group: Sequence[Finding]) -> str:
    """Returns a heading such as `pre-order (s02): breaks "valid" and "fixed order"`."""
    first = group[0]
    clauses = " and ".join(dict.fromkeys(f'"{finding.clause}"' for finding in group))
    if not first.pitfall:
        return first.summary or f"breaks {clauses}"
    name = f"{first.name or 'mistake'} ({first.pitfall})"
    return name if first.summary else f"{name}: breaks {clauses}"


def needs_script(finding: Finding) -> bool:
    """A witness that is a call needs no script, as it can be pasted as it is."""
    return bool(finding.reproduce) and not finding.summary


def resemblance(report: CheckReport) -> str:
    if report.pitfalls or not report.resembles:
        return ""
    return f"It resembles {' or '.join(report.resembles[:_MOST_LOOKALIKES])}. Your mistake may differ."


def deduction(report: CheckReport) -> str:
    """Returns why the score falls short when every test passes, and otherwise an empty string."""
    counted = [test for test in report.tests if test.counted]
    if report.withheld or not report.findings or any(test.outcome is not StepOutcome.PASSED for test in counted):
        return ""
    return "Every test passes, but another input goes wrong. That counts as one more failed test."


def distinct_witnesses(group: Sequence[Finding]) -> list[Finding]:
    shown: dict[object, Finding] = {}
    for finding in group:
        shown.setdefault((finding.witness, finding.got), finding)
    return list(shown.values())


def clauses_shown_by(example: Finding, group: Sequence[Finding]) -> list[str]:
    """Returns lines such as `"valid": every node stands before its parents`. A failing call needs no such line."""
    alike = [each for each in group if (each.witness, each.got) == (example.witness, example.got) and not each.summary]
    return [f'"{each.clause}": {each.promise}' if each.promise else f'"{each.clause}"' for each in alike]


def notation_of(findings: Iterable[Finding]) -> str:
    return next((finding.notation for finding in findings if finding.notation), "")


def _block(label: str, lines: Sequence[str]) -> Iterator[str]:
    """Shows lines that must not be wrapped."""
    for number, line in enumerate(lines):
        yield f"   {' ' * len(label) if number else paint(label, 'dim')}{paint(line)}"


def _witness(finding: Finding, group: Sequence[Finding], *, in_full: bool) -> Iterator[str]:
    if finding.command:
        yield f"   {paint('run       ', 'dim')}{paint(finding.command)}"
        yield from _block("typed     ", [line or "(an empty line)" for line in finding.typed])
    elif finding.summary:  # A call is not wrapped, so that it can be pasted.
        yield f"   {paint('call      ', 'dim')}{paint(finding.witness.text)}"
    else:
        yield from wrapped(finding.witness.text, 3, "smallest  ")
    if finding.diff:
        yield from _block("output    ", [DIFF_KEY, *finding.diff])
    for label, text in () if finding.diff else (("expected  ", finding.expected), ("got       ", finding.got)):
        yield from _block(label, text.split("\n")) if "\n" in text else wrapped(text, 3, label)
    for clause in clauses_shown_by(finding, group):
        yield from wrapped(clause, 3, "breaks    ")
    if finding.where:
        yield f"   {paint('your line ', 'dim')}{paint(finding.where)}"
    if finding.is_guess:
        yield from wrapped(GUESS_CAVEAT, 3, "note      ")
    marked = [arrow for arrow in (finding.diagram.arrows if finding.diagram else ()) if arrow.highlight]
    if finding.diagram and in_full and (marked or finding.diagram.highlight or finding.consequence):
        yield from wrapped(finding.diagram.caption, 3, "drawn     ", "dim")
        yield from (" " * 13 + paint(line, "bad" if hot else "plain") for line, hot in as_text(finding.diagram))
    elif marked:
        yield from wrapped(", ".join(arrow.label for arrow in marked), 3, "where     ")
    if in_full or finding.summary:
        yield from wrapped(finding.consequence, 3, "matters   ")


def _findings(findings: Sequence[Finding], verbose: bool) -> Iterator[str]:
    groups = by_mistake(findings)
    yield from wrapped(notation_of(findings), tone="dim")
    for number, group in enumerate(groups, 1):
        first, *others = distinct_witnesses(group)
        yield ""
        yield paint(f"{number}. {title_of(group)}", "bold")
        yield from wrapped(first.hint, 3, "hint      ")
        yield from _witness(first, group, in_full=verbose or (number == 1 and len(groups) < 4))
        for other in others:
            if verbose or other.summary:
                yield paint(f"   and {other.summary}:" if other.summary else f'   and "{other.clause}":', "bold")
                yield from _witness(other, group, in_full=True)
            else:
                summary = f'breaks "{other.clause}" on {other.witness.text}: expected {other.expected}, got {other.got}'
                yield from wrapped(summary, 3, "also      ")
        if verbose and needs_script(first):
            yield from _script(number, first)
    scripts = [(number, group[0]) for number, group in enumerate(groups, 1) if needs_script(group[0])]
    if scripts and not verbose:
        yield from _script(*min(scripts, key=lambda script: len(script[1].reproduce)))


def _script(number: int, finding: Finding) -> Iterator[str]:
    yield ""
    yield paint(f"# To see mistake {number} without mutagrade, paste this below your code:", "dim")
    yield from verbatim(finding.reproduce)  # The script is not indented, so that it can be pasted.


def _test(test: GradedTest, verbose: bool) -> Iterator[str]:
    yield f"{paint(test.outcome.replace('_', ' '), 'bad')} {paint(test.name, 'bold')}"
    if test.call:
        yield f"   {paint('call      ', 'dim')}{paint(test.call if verbose else clip(test.call, 240))}"
    lines = [clip(line, 240) for line in test.message.split("\n") if line.strip()]
    yield from wrapped(test.message if verbose else "\n".join(lines[:_MESSAGE_LINES]), 3, "got       ")
    if test.where:
        yield f"   {paint('your line ', 'dim')}{paint(test.where)}"
    yield from wrapped(test.why, 3, "why       ")
    if verbose and test.output:
        yield paint("   printed", "dim")
        yield from verbatim(clip(test.output, 600), 5)


def _tests(report: CheckReport, verbose: bool) -> Iterator[str]:
    unpassed = [test for test in report.tests if test.counted and test.outcome is not StepOutcome.PASSED]
    ran = [test for test in unpassed if test.message and not (test.outcome is StepOutcome.NOT_RUN and report.message)]
    ran = [test for test in ran if test.outcome.is_failure] or ran
    # A test that points at the learner's own line teaches most; repeats of one message teach nothing.
    unlike = {(test.where, test.message): test for test in reversed(ran)}
    designated = {finding.test for finding in report.findings}
    best = [test for test in ran if test.name in designated or test in unlike.values()]
    best.sort(key=lambda test: (not test.where, test.name not in designated))
    room = _TESTS_ALONE if all(finding.is_guess for finding in report.findings) else _TESTS_BESIDE_FINDINGS
    shown = ran if verbose else best[:room]
    for test in shown:
        yield ""
        yield from _test(test, verbose)
    failed = sum(test.outcome.is_failure for test in unpassed if test not in shown)
    unrun = sum(not test.outcome.is_failure for test in unpassed if test not in shown)
    rest = []
    if failed:
        rest.append(f"{count(failed, 'more test')} failed")
    if unrun:
        rest.append(f"{count(unrun, 'test')} did not run")
    if rest and not report.message:
        advice = " --verbose shows everything." if failed and not verbose else ""
        yield ""
        yield paint(f"{' and '.join(rest)}.{advice}", "dim")


def headline(report: CheckReport) -> str:
    verdict = report.verdict
    label = paint(result_label(verdict.result), TONES.get(verdict.result, "warn"))
    if verdict.result is CheckResult.BLOCKED:
        return f"{label} {paint(report.message)}"
    if not report.tests:
        return f"{label} {paint(f'{report.id}: {report.message}')}"
    counted = [test for test in report.tests if test.counted]
    tally = f"{sum(test.outcome is StepOutcome.PASSED for test in counted)} of {count(len(counted), 'test')} passed"
    if report.learner_tests and not report.learner_tests.passed:
        tally += ", own tests fall short"
    if verdict.result is CheckResult.FAIL:
        tally += f", score {decimal(verdict.score)}"
    title = report.id
    if verdict.assisted:
        title += " (assisted)"
    if verdict.partial:
        title += " (partial)"
    return f"{label} {paint(f'{title}: {tally}')}"


def learner_tests_remarks(grade: LearnerTestsGrade) -> Iterator[str]:
    if grade.message:
        yield grade.message[0].upper() + grade.message[1:].removesuffix(".") + "."
    else:
        caught = f"Your tests catch {grade.caught} of {count(grade.caught + len(grade.missed), 'planted bug')}."
        yield caught if grade.score >= grade.threshold else f"{caught} A pass takes {percent(grade.threshold)}."
    if grade.fail_on_own:
        yield f"These pass on a right solution and fail on yours, so they found a bug: {', '.join(grade.fail_on_own)}."
    if grade.rejecting:
        yield f"These fail on a right solution, so they earn nothing: {', '.join(grade.rejecting)}."
    if grade.inspecting:
        yield f"These look at the code and not at what it does, so they earn nothing: {', '.join(grade.inspecting)}."
    if (grade.rejecting or grade.inspecting) and grade.caught:
        yield "Failing on right code counts as one more bug missed."
    if grade.flaky:
        yield f"These pass in one run and fail in another, so they earn nothing: {', '.join(grade.flaky)}."


def missed_bugs(grade: LearnerTestsGrade) -> list[MissedBug]:
    """Tests that could not be graded have missed no bug in particular."""
    return [] if grade.message else list(grade.missed)


def learner_tests_lines(grade: LearnerTestsGrade) -> Iterator[str]:
    yield ""
    for remark in learner_tests_remarks(grade):
        yield from wrapped(remark)
    for bug in missed_bugs(grade):
        yield f"{paint('missed', 'bad')} {paint(bug.name + (' (required)' if bug.required else ''), 'bold')}"
        yield from (*wrapped(bug.symptom, 3), *wrapped(bug.reason, 3, tone="warn"))


def check_lines(report: CheckReport, verbose: bool = False) -> Iterator[str]:
    yield headline(report)
    if (own := report.learner_tests) and own.weight:
        solution = f"Your solution earns {percent(own.solution_score)} of its {percent(1 - own.weight)}"
        yield f"{solution}, and your tests {percent(own.score)} of their {percent(own.weight)}."
    yield from detail_lines(report, verbose)


def detail_lines(report: CheckReport, verbose: bool = False) -> Iterator[str]:
    if report.tests and report.message:
        yield paint(report.message)
    yield from (paint(use) for use in report.forbidden[1:])
    for group in report.groups:
        yield paint(f"{group.name}: {round(group.earned, 2):g} of {group.points:g} points")
    yield from wrapped(deduction(report))
    if report.needs:
        yield f"Pass {paint(report.needs[0])} first, or add --ref-deps to borrow its reference."
    if report.lent:
        yield from wrapped(f"The reference stood in for {', '.join(report.lent)}.")
    if report.verdict.partial:
        yield "Only some kinds of test ran, so this unlocks nothing."
    if report.coverage:
        yield from wrapped(f"It is also right on {report.coverage}.")
    yield from _findings(report.findings, verbose)
    if resemblance(report):
        yield ""
        yield from wrapped(resemblance(report))
    yield from _tests(report, verbose)
    for note in report.notes:
        yield from wrapped(note, 0, "Note: ")
