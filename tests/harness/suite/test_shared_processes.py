"""One warm process takes many mutants, and what a test leaves in it never kills one."""

import pytest
from projects import lay_out, mutated, status_of
from support import run, thinned

pytestmark = pytest.mark.usefixtures("no_plugins")

# Each mutant of these lines is killed, so the same test has run several times before the mutant in question is tried.
EARLIER = "    total = sum((1, 2, 3, 4, 5, 6, 7, 8))\n"

# With its line in place, each of these passes the first time in a process, and fails the second.
LEFTOVERS = {
    "a global": (
        "hits = int()\ndef hit():\n    global hits\n" + EARLIER + "    hits += 1\n    return total\n",
        "before = calc.hits; assert calc.hit() == 36 and calc.hits == before + 1",
        "hits = 1",
    ),
    "a compiled counter": (
        "import itertools\nids = itertools.count(1)\ndef hit(n):\n" + EARLIER + "    return total, n * next(ids)\n",
        "first = calc.hit(1); assert first[0] == 36 and first[1] >= 1",
        "return total, n / next(ids)",
    ),
    "a logger": (
        "import logging\ndef hit():\n" + EARLIER + "    logging.getLogger().level += 1\n    return total\n",
        "root = calc.logging.root; root.level %= 30; before = root.level; "
        "assert calc.hit() == 36 and root.level == before + 1",
        "logging.getLogger().level = 1",
    ),
    "a variable": (
        "import os\ndef hit():\n" + EARLIER + "    os.environ['HITS'] += str(total)\n    return total\n",
        "env = calc.os.environ; before = env.setdefault('HITS', ''); "
        "assert calc.hit() == 36 and env['HITS'] == before + '36'",
        "os.environ['HITS'] = str(total)",
    ),
}


@pytest.mark.parametrize("kind", thinned(LEFTOVERS))
def test_what_an_earlier_run_left_kills_nothing(kind, tmp_path):
    code, test, line = LEFTOVERS[kind]
    report = mutated(tmp_path, code, f"import calc\ndef test_hit():\n    {test}\n", jobs=1)
    assert status_of(report, line) == "survived"


def test_mutants_share_a_process_where_nothing_is_left(tmp_path):
    tests = "from calc import hit\ndef test_hit():\n    assert hit() == 36\n"
    lay_out(tmp_path, {"calc.py": f"def hit():\n{EARLIER}    return total\n", "test_calc.py": tests})
    done = run("mutate", "calc.py", "--jobs", 1, cwd=tmp_path, MUTAGRADE_DEBUG="1")
    assert done.returncode == 0 and done.stderr.count("a new child starts") == 1
    assert done.stderr.count("the last child goes on") == 9


@pytest.mark.slow
def test_a_lock_that_an_earlier_mutant_kept_hangs_no_other(tmp_path):
    # `os` holds the lock, where no comparison looks. Only the new try in a new process can clear the later mutants.
    code = """
import os, threading
os.gate = threading.Lock()
def hit(free=None):
    os.gate.acquire()
    if free is None:
        os.gate.release()
    unused = [1, 2, 3, 4, 5, 6]
"""
    report = mutated(tmp_path, code, "import calc\ndef test_hit():\n    calc.hit()\n", jobs=1)
    assert [mutant.line for mutant in report.mutants if mutant.status != "survived"] == [5]  # It never acquires.
