"""Slow code gets a note, and neither it nor a busy machine fails a right solution."""

import subprocess
import sys

import pytest
from support import ROOT, TOPOSORT, write

import mutagrade

pytestmark = pytest.mark.soak


def test_right_code_may_be_slow_per_node_and_test_itself_on_import(tmp_path):
    slow = TOPOSORT.replace("on_path.add(id(node))", "on_path.add(id(node)); sum(range(2500))")
    assert "range(2500)" in slow
    self_test = "assert len(toposort([5000], lambda n: [[n[0] - 1]] if n[0] else [])) == 5001"
    assert mutagrade.check("M06.1", write(tmp_path / "graph.py", slow + self_test)).exit == 0


def test_slow_work_inside_the_limit_is_a_note_beside_a_pass():
    report = mutagrade.check("M06.1", ROOT / "examples/front_insert.py")
    assert (report.exit, report.verdict.score) == (0, 1) and "slow" in report.notes[0]


def test_every_right_solution_passes_under_many_seeds_while_every_core_is_busy(tmp_path):
    for path in [*ROOT.glob("impl/solutions/*.py"), ROOT / "impl/graph.py", ROOT / "examples/front_insert.py"]:
        write(tmp_path / "class" / f"sample_{path.name}", path.read_text())
    spinners = [
        subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(mutagrade.Options().workers)
    ]
    try:
        for seed in range(20):
            report = mutagrade.grade(
                "M06.1", tmp_path / "class", tmp_path / "out", options=mutagrade.Options(seed=seed)
            )
            assert [row.result for row in report.students] == ["pass"] * 6, seed
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


POPS_THE_FIRST = """
def toposort(root, parents):
    state, order, stack = {id(root): 1}, [], [(root, list(parents(root)))]
    while stack:
        node, left = stack[-1]
        if not left:
            state[id(node)] = 2
            order.append(stack.pop()[0])
        elif state.get(id(parent := left.pop(0))) == 1:
            raise ValueError("cycle")
        elif id(parent) not in state:
            state[id(parent)] = 1
            stack.append((parent, list(parents(parent))))
    return order[::-1]
"""


def test_popping_the_first_parent_is_noticed_on_a_wide_graph(tmp_path):
    report = mutagrade.check("M06.1", write(tmp_path / "graph.py", POPS_THE_FIRST))
    assert report.verdict.result == "pass" and any("pop(0)" in note for note in report.notes)
