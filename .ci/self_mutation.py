"""Mutation-tests the code that decides verdicts and scores, in a copy made for mutmut."""

import runpy
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SETTINGS = """
[tool.mutmut]
source_paths = ["mutagrade"]
only_mutate = ["mutagrade/grading/verdict.py", "mutagrade/grading/kills.py", "mutagrade/grading/findings.py"]
pytest_add_cli_args_test_selection = ["tests"]
mutants_dir = ".mutmut"
disable_mutation_types = ["string"]  # wording decides nothing
"""

with tempfile.TemporaryDirectory() as folder:
    copy = Path(folder, "grading")
    shutil.copytree(ROOT / "mutagrade", copy / "mutagrade", ignore=shutil.ignore_patterns("template", "__pycache__"))
    (copy / "tests").mkdir()
    shutil.copy(ROOT / "tests/harness/test_grading.py", copy / "tests")
    (copy / "pyproject.toml").write_text(SETTINGS)
    with chdir(copy):
        runpy.run_path(str(ROOT / ".ci/mutmut_gate.py"))
