"""Gradescope bundles and Stryker reports."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import jsonschema
import pytest
from support import RIGHT, ROOT, TOPOSORT, WRONG, edit, run, write

import mutagrade


def unpack(bundle, root):
    with zipfile.ZipFile(bundle) as archive:
        assert all(archive.getinfo(name).external_attr >> 16 & 0o111 for name in ("setup.sh", "run_autograder"))
        archive.extractall(root / "source")
    shutil.copy(root / "source/run_autograder", root)


def autograde(root, files):
    shutil.rmtree(root / "submission", ignore_errors=True)
    (root / "submission").mkdir()
    for name, content in files.items():
        write(root / "submission" / name, content)
    subprocess.run(["bash", root / "run_autograder"], check=True, capture_output=True)
    results = json.loads((root / "results/results.json").read_text())
    assert results["output_format"] == "text" and all(
        test["output_format"] == "text" for test in results.get("tests", ())
    )
    return results


@pytest.mark.slow
def test_the_autograder_always_writes_valid_results(plain_exercise, tmp_path):
    root = tmp_path / "autograder"
    assert run("gradescope", plain_exercise, "--out", tmp_path / "bundle.zip", "--points", "10").returncode == 0
    shutil.rmtree(plain_exercise)
    unpack(tmp_path / "bundle.zip", root)
    assert "NOT GRADED" in autograde(root, {"runs.py": RIGHT})["output"]  # before setup.sh

    (root / "venv/bin").mkdir(parents=True)  # this environment stands in; the slow test builds a real one
    write(root / "venv/bin/python", f'#!/bin/sh\nexec "{sys.executable}" "$@"\n').chmod(0o755)
    right = autograde(root, {"hw/runs.py": RIGHT})
    assert right["score"] == sum(test["max_score"] for test in right["tests"]) == 10
    assert [test["status"] for test in autograde(root, {"runs.py": WRONG})["tests"]] == ["failed", "failed"]
    assert "is a PDF" in autograde(root, {"runs.pdf": ""})["output"]
    assert autograde(root, {})["score"] == 0


@pytest.mark.slow
def test_setup_installs_the_wheel_inside_the_bundle(tmp_path):
    mutagrade.gradescope("M06.1", tmp_path / "bundle.zip")
    root = tmp_path / "autograder"
    unpack(tmp_path / "bundle.zip", root)
    subprocess.run(["bash", root / "source/setup.sh"], check=True, env=os.environ | {"PYTHON": sys.executable})
    assert autograde(root, {"graph.py": TOPOSORT})["score"] == 100
    assert "(s01)" in autograde(root, {"graph.py": (ROOT / "examples/textbook.py").read_text()})["output"]
    (reference,) = root.glob("venv/lib/*/site-packages/mutagrade/bundled/impl/graph.py")
    assert "PermissionError" in autograde(root, {"graph.py": f"exec(open({str(reference)!r}).read())"})["output"]


def test_the_stryker_report_fits_the_published_schema_and_rebuilds_each_mutant(plain_exercise, tmp_path):
    edit(plain_exercise / "impl/runs.py", "    return runs", "    unused = 1\n    return runs")
    write(plain_exercise / "mutants/m02_single_runs.py", "import absent_library\n")
    mutagrade.matrix(plain_exercise, mutants="all", stryker=tmp_path / "report.json")
    report = json.loads((tmp_path / "report.json").read_text())
    jsonschema.validate(
        report, json.loads((ROOT / "tests/harness/stryker/mutation-testing-report-schema.json").read_text())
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
