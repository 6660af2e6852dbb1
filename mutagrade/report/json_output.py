"""The one object that `--json` prints."""

import json
from collections.abc import Iterator
from typing import Any

import msgspec

from ..mutation.results import MatrixReport
from ..solution.results import CheckReport, CheckResult, Verdict

SCHEMA = 1

# A reader of each command's output can rely on these keys, even after an error.
_KEYS_ON_ERROR: dict[str, dict[str, Any]] = {
    "matrix": {"tests": [], "mutants": [], "score": 0.0},
    "mutate": {"tests": [], "mutants": [], "score": 0.0, "rejects_right": []},
}


def json_pieces(exercise_id: str | None, exit_code: int, value: object) -> Iterator[str]:
    if isinstance(value, MatrixReport):  # Its mutants are converted one at a time, as there may be thousands.
        fields = msgspec.to_builtins(msgspec.structs.replace(value, mutants=())) | {"mutants": value.mutants}
    else:
        fields = msgspec.to_builtins(value)
    whole = {"schema": SCHEMA, "id": exercise_id, "exit": int(exit_code), **fields}
    return json.JSONEncoder(indent=2, default=msgspec.to_builtins).iterencode(whole)


def error_json(command: str | None, exercise_id: str | None, exit_code: int, message: str) -> str:
    fields = _KEYS_ON_ERROR.get(command or "", {})
    if command == "check":
        fields = msgspec.to_builtins(CheckReport(exercise_id or "", Verdict(CheckResult.ERROR), message))
    elif command == "verify":
        fields = {"problems": [{"kind": "error", "message": message}]}
    return "".join(json_pieces(exercise_id, exit_code, {**fields, "id": exercise_id, "error": message}))
