"""Right solutions that are far slower than the reference. The gaps are thousandfold, so no machine can close them."""

import pytest
from assignments import checked
from support import adopted

REFERENCE = "def has_duplicate(xs):\n    return len(set(xs)) < len(xs)\n"
QUADRATIC = "def has_duplicate(xs):\n    return any(xs[i] == xs[j] for i in range(len(xs)) for j in range(i))\n"
TESTS = "def test_it():\n    assert has_duplicate([1, 2, 1]) and not has_duplicate([1, 2])"
LISTS = "st.tuples(st.sampled_from([0, 3, 30_000]).map(lambda n: list(range(n))))"

pytestmark = pytest.mark.slow


def test_slowness_and_left_out_inputs_are_said_and_cost_nothing(tmp_path):
    exercise = adopted(tmp_path, REFERENCE, TESTS, f"has_duplicate = {LISTS}")
    slow = checked(exercise, tmp_path, {"calc.py": QUADRATIC})
    assert slow.exit == 0
    assert ["left out" in slow.notes[0], "far slower" in slow.notes[1]] == [True, True]
    assert checked(exercise, tmp_path, {"calc.py": REFERENCE}).notes == slow.notes[:1]


def test_the_author_can_make_slowness_count(tmp_path):
    exercise = adopted(tmp_path, REFERENCE, TESTS, f"has_duplicate = calls({LISTS}, slowdown=100)")
    report = checked(exercise, tmp_path, {"calc.py": QUADRATIC})
    assert (report.exit, [finding.summary for finding in report.findings]) == (1, ["has_duplicate is too slow"])
    assert checked(exercise, tmp_path, {"calc.py": REFERENCE}).exit == 0
