"""Mutation-tests the code that decides verdicts, kills and scores, in a copy made for mutmut."""

import os
import runpy
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SETTINGS = """
[tool.mutmut]
source_paths = ["mutagrade"]
only_mutate = ["mutagrade/grading/*"]
pytest_add_cli_args_test_selection = ["tests"]
mutants_dir = ".mutmut"
disable_mutation_types = ["string"]  # wording decides nothing
"""
# An installed mutagrade holds no mutants, so testing it would prove nothing.
CONFTEST = """
from pathlib import Path

import mutagrade.grading

if not Path(mutagrade.grading.__file__).resolve().is_relative_to(Path(__file__).resolve().parents[1]):
    raise ImportError(f"the tests import {mutagrade.grading.__file__}, not the mutated copy")
"""

# The tests need no plugin, and each mutant would pay for loading them.
os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"

with tempfile.TemporaryDirectory() as folder:
    copy = Path(folder, "grading")
    shutil.copytree(ROOT / "mutagrade", copy / "mutagrade", ignore=shutil.ignore_patterns("template", "__pycache__"))
    shutil.copytree(ROOT / "tests/grading", copy / "tests", ignore=shutil.ignore_patterns("__pycache__"))
    (copy / "tests/conftest.py").write_text(CONFTEST)
    (copy / "pyproject.toml").write_text(SETTINGS)
    with chdir(copy):
        runpy.run_path(str(ROOT / ".ci/mutmut_gate.py"))
