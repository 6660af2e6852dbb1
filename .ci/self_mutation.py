"""Mutation-tests the code that decides verdicts, kills and scores, in a copy made for mutmut."""

import os
import runpy
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import tomli_w

ROOT = Path(__file__).resolve().parents[1]
PURE_MODULES = """
authoring/audit classroom/rows counterexample/calls/judging counterexample/findings exercise/policy mutation/scores
solution/readiness solution/results solution/tests_grade solution/verdict suite/results suite/vetting
""".split()  # noqa: SIM905
SETTINGS = {
    "source_paths": ["mutagrade"],
    "only_mutate": [f"mutagrade/{module}.py" for module in PURE_MODULES],
    "pytest_add_cli_args_test_selection": ["tests"],
    "mutants_dir": ".mutmut",
    "disable_mutation_types": ["string"],  # Wording decides nothing.
}
# An installed mutagrade holds no mutants, so testing it would prove nothing.
CONFTEST = """
from pathlib import Path

import mutagrade

if not Path(mutagrade.__file__).resolve().is_relative_to(Path(__file__).resolve().parents[1]):
    raise ImportError(f"the tests import {mutagrade.__file__}, not the mutated copy")
"""

# The tests need no plugin, and each mutant would pay for loading them.
os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"

with tempfile.TemporaryDirectory() as folder:
    copy = Path(folder, "grading")
    shutil.copytree(ROOT / "mutagrade", copy / "mutagrade", ignore=shutil.ignore_patterns("template", "__pycache__"))
    (copy / "tests").mkdir()
    for file in (ROOT / "tests/harness").rglob("*.py"):  # The tests of pure modules make their values with `builders`.
        if file.name == "builders.py" or "from builders import" in file.read_text():
            shutil.copy(file, copy / "tests")
    (copy / "tests/conftest.py").write_text(CONFTEST)
    (copy / "pyproject.toml").write_text(tomli_w.dumps({"tool": {"mutmut": SETTINGS}}))
    with chdir(copy):
        runpy.run_path(str(ROOT / ".ci/mutmut_gate.py"))
