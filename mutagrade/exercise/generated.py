"""Mutants from mutmut's generator, under the names that `mutmut results` gives them."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from ..errors import HarnessError
from .model import Exercise, Mutant, unit_source

_BRIDGE = Path(__file__).with_name("mutmut_bridge.py")


def is_generated_id(name: str) -> bool:
    return "__mutmut_" in name


def generate_mutants(exercise: Exercise) -> list[Mutant]:
    options = {"source_paths": ["source"], **exercise.mutmut_options}
    with tempfile.TemporaryDirectory(prefix="mutagrade-") as folder:
        settings = "".join(f"{key} = {json.dumps(value)}\n" for key, value in options.items())
        Path(folder, "pyproject.toml").write_text(f"[tool.mutmut]\n{settings}", encoding="utf-8")
        request = json.dumps({unit.module: unit.reference for unit in exercise.units})
        bridge = subprocess.run(
            [sys.executable, "-P", _BRIDGE],
            input=request,
            cwd=folder,
            capture_output=True,
            text=True,
            check=False,
        )
    if bridge.returncode:
        cause = bridge.stderr.strip().rpartition("\n")[2]
        raise HarnessError(f"mutmut could not generate mutants ({cause}). Check [tool.mutmut] and that it is 3.10.")
    generated = json.loads(bridge.stdout)
    mutants = []
    for unit in exercise.units:
        mutants += [
            Mutant(
                f"{unit.import_name}.{each['name']}",
                (unit_source(unit.path, each["text"]),),
                "generated",
                "generated",
                each["label"],
                f"a one-token change at line {each['line'] or '?'} of the reference; `matrix --html` shows it",
            )
            for each in generated[unit.module]
            if unit.own_lines is None or each["line"] in (None, *unit.own_lines)
        ]
    return mutants
