"""The kill matrix in Stryker's mutation report format. It embeds the source."""

import json
from collections.abc import Iterator, Mapping

from .. import __version__
from ..mutation.results import MatrixReport, MutantResult, MutantStatus, Span
from ..process.outcomes import StepOutcome
from .ranking import by_file

# The format has no status for a harmless or an accepted mutant. Like an invalid one, it is left out of the score.
_STATUSES = {
    MutantStatus.KILLED: "Killed",
    MutantStatus.SURVIVED: "Survived",
    MutantStatus.NO_DIFFERENCE: "Ignored",
    MutantStatus.IGNORED: "Ignored",
    MutantStatus.ACCEPTED: "Ignored",
    MutantStatus.UNCOVERED: "NoCoverage",
    MutantStatus.INVALID: "CompileError",
    MutantStatus.NOT_RUN: "Pending",
}
_NOWHERE = Span(1, 1, 1, 1, "")  # The format wants a place even for a mutant that could not be built.


def _reason(result: MutantResult) -> str:
    if result.status is MutantStatus.NO_DIFFERENCE:
        return f"no difference found in {result.cases_tried:,} cases"
    breach = "".join(f'breaks "{each.clause}" on {each.witness.text}' for each in result.findings[:1])
    return result.reason or breach or result.explanation


def _entry(result: MutantResult) -> dict[str, object]:
    span = result.span or _NOWHERE
    only_hung = result.killed_by and all(result.outcomes[test] is StepOutcome.TIMEOUT for test in result.killed_by)
    return {
        "id": result.id,
        "mutatorName": result.operator or result.name,
        "description": result.label,
        "location": {
            "start": {"line": span.line, "column": span.column},
            "end": {"line": span.end_line, "column": span.end_column},
        },
        "status": "Timeout" if only_hung else _STATUSES[result.status],
        "replacement": span.replacement,
        "killedBy": list(result.killed_by),
        **({"statusReason": reason} if (reason := _reason(result)) else {}),
    }


def stryker_json(sources: Mapping[str, str], report: MatrixReport, threshold: float) -> Iterator[str]:
    """Yields the text a file at a time."""
    head = {
        "schemaVersion": "2",
        "framework": {"name": "mutagrade", "version": __version__},
        "thresholds": dict.fromkeys(("high", "low"), round(threshold * 100)),
        "testFiles": {"": {"tests": [{"id": test, "name": test} for test in report.tests]}},
    }
    yield json.dumps(head).removesuffix("}") + ', "files": {'
    for number, file in enumerate(by_file(report.mutants)):
        entry = {"language": "python", "source": sources.get(file.path, ""), "mutants": list(map(_entry, file.mutants))}
        yield f"{',' * bool(number)}\n{json.dumps(file.path)}: {json.dumps(entry)}"
    yield "\n}}\n"
