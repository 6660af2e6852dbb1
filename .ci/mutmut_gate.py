"""Runs mutmut in the working directory, and fails unless it kills every mutant.

`mutmut run` itself exits 0 whatever survives.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

MUTMUT = [sys.executable, "-m", "mutmut"]

shutil.rmtree(".mutmut", ignore_errors=True)
for command in ("run", "export-cicd-stats"):
    done = subprocess.run([*MUTMUT, command], capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stdout[-3000:] + done.stderr)
stats = json.loads(Path(".mutmut/mutmut-cicd-stats.json").read_text())
print(f"mutmut in {Path.cwd().name}: {stats['killed']} of {stats['total']} killed")
if not 0 < stats["killed"] == stats["total"]:
    subprocess.run([*MUTMUT, "results"], check=False)
    sys.exit(1)
