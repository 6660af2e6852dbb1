"""The tracer saves time on code that runs very often, and still credits each step with its lines."""

import subprocess
import sys

SCRIPT = """
from mutagrade.suite.worker.tracer import Tracer

def count(number):
    for each in range(number):
        if each == 50_000:
            return "late"

tracer = Tracer({__file__: (0, 10, False)}, bytearray(10))
for number in (60_000, 60_000, 1):
    tracer.start()
    count(number)
    print(tracer.take())
"""


def test_a_busy_step_hides_no_line_from_itself_or_from_the_next(tmp_path):
    (script := tmp_path.resolve() / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["[5, 6, 7]", "[5, 6, 7]", "[5, 6]"]
