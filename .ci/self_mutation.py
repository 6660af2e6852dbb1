"""Mutates the pure modules that decide verdicts, kills and scores. Their unit tests must kill every mutant."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import tomli_w

ROOT = Path(__file__).resolve().parents[1]
TESTS_OF = {
    "authoring/audit": ["authoring/test_audit"],
    "classroom/rows": ["classroom/test_rows", "classroom/test_visibility"],
    "counterexample/calls/equality": ["counterexample/test_equality"],
    "counterexample/calls/judging": ["counterexample/test_blame", "counterexample/test_usable_calls"],
    "counterexample/findings": ["counterexample/test_findings", "counterexample/test_derived_findings"],
    "exercise/policy": ["solution/test_rubric"],
    "mutation/scores": ["mutation/test_kills", "mutation/test_suite_grade"],
    "solution/readiness": ["solution/test_readiness"],
    "solution/results": ["solution/test_results"],
    "solution/tests_grade": ["solution/test_learner_tests"],
    "solution/verdict": ["solution/test_verdict", "solution/test_naming"],
    "suite/results": ["suite/test_runs"],
    "suite/vetting": ["suite/test_vetting"],
}
SETTINGS = {
    "source_paths": ["mutagrade"],
    "only_mutate": [f"mutagrade/{module}.py" for module in TESTS_OF],
    "disable_mutation_types": ["string"],  # Wording decides nothing.
}

with tempfile.TemporaryDirectory() as folder:
    copy = Path(folder)
    shutil.copytree(ROOT / "mutagrade", copy / "mutagrade", ignore=shutil.ignore_patterns("template", "__pycache__"))
    (copy / "tests").mkdir()
    for name in ("builders", *(test for tests in TESTS_OF.values() for test in tests)):
        shutil.copy(ROOT / f"tests/harness/{name}.py", copy / "tests")
    shutil.copy(ROOT / ".ci/mutagrade-accepted.toml", copy)
    (copy / "pyproject.toml").write_text(tomli_w.dumps({"tool": {"mutmut": SETTINGS}}))
    command = [
        sys.executable,
        "-P",
        "-m",
        "mutagrade",
        "mutate",
        "--threshold=1",
        "--no-cache",
        "--no-explain",
        "--python",
        sys.executable,
    ]
    # The tests need no plugin, and each process would pay for loading them.
    sys.exit(subprocess.run(command, cwd=copy, env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}).returncode)
