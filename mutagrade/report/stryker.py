"""The kill matrix in Stryker's mutation report format. It embeds the reference."""

import json
from collections.abc import Sequence
from typing import Any

from .. import __version__
from ..mutation.results import MatrixReport, MutantResult, MutantStatus, main_edit
from ..process.outcomes import StepOutcome
from ..source.code import Mutant, Unit

# The format has no status for a harmless mutant; like an invalid one, it is left out of the score.
_STATUSES = {
    MutantStatus.KILLED: "Killed",
    MutantStatus.SURVIVED: "Survived",
    MutantStatus.NO_DIFFERENCE: "Ignored",
    MutantStatus.UNCOVERED: "NoCoverage",
    MutantStatus.INVALID: "CompileError",
}


def _position(text: str, offset: int) -> dict[str, int]:
    return {"line": text.count("\n", 0, offset) + 1, "column": offset - text.rfind("\n", 0, offset)}


def _reason(result: MutantResult) -> str:
    if result.status is MutantStatus.NO_DIFFERENCE:
        return f"no difference found in {result.cases_tried:,} cases"
    return result.reason or "".join(f'breaks "{each.clause}" on {each.witness.text}' for each in result.findings[:1])


def stryker_json(units: Sequence[Unit], report: MatrixReport, mutants: Sequence[Mutant], threshold: float) -> str:
    files: dict[str, Any] = {}
    by_id = {mutant.id: mutant for mutant in mutants}
    for result in report.mutants:
        change = main_edit(units, by_id[result.id])
        unit = change.unit
        only_hung = result.killed_by and all(result.outcomes[test] is StepOutcome.TIMEOUT for test in result.killed_by)
        entry = {
            "id": result.id,
            "mutatorName": result.name if result.origin == "named" else "mutmut",
            "location": {
                "start": _position(unit.reference, change.start),
                "end": _position(unit.reference, change.end),
            },
            "status": "Timeout" if only_hung else _STATUSES[result.status],
            "replacement": change.replacement,
            "killedBy": list(result.killed_by),
            **({"statusReason": _reason(result)} if _reason(result) else {}),
        }
        file = files.setdefault(unit.reference_path, {"language": "python", "source": unit.reference, "mutants": []})
        file["mutants"].append(entry)
    return json.dumps(
        {
            "schemaVersion": "2",
            "thresholds": {"high": 100, "low": round(threshold * 100)},
            "framework": {"name": "mutagrade", "version": __version__},
            "files": files,
            "testFiles": {"": {"tests": [{"id": test, "name": test} for test in report.tests]}},
        },
        indent=2,
    )
