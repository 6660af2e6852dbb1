"""Stryker reports."""

import json

import jsonschema
from support import ROOT, edit, write

import mutagrade


def test_the_stryker_report_fits_the_published_schema_and_rebuilds_each_mutant(plain_exercise, tmp_path):
    edit(plain_exercise / "impl/runs.py", "    return runs", "    unused = 1\n    return runs")
    write(plain_exercise / "mutants/m02_single_runs.py", "import absent_library\n")
    mutagrade.matrix(plain_exercise, mutants="all", stryker=tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    jsonschema.validate(
        report, json.loads((ROOT / "tests/harness/report/stryker/mutation-testing-report-schema.json").read_text())
    )

    file = report["files"]["impl/runs.py"]
    assert {mutant["status"] for mutant in file["mutants"]} == {"Killed", "Ignored", "CompileError"}
    first = file["mutants"][0]
    lines = file["source"].splitlines(True)
    start, end = (len("".join(lines[: at["line"] - 1])) + at["column"] - 1 for at in first["location"].values())
    assert (
        file["source"][:start] + first["replacement"] + file["source"][end:]
        == (plain_exercise / "mutants/m01_counts.py").read_text()
    )
