"""A teacher's doctests as an exercise's tests."""

import pytest
from assignments import checked, counts, exercise_of, plain_counts

import mutagrade

LAB = '''
from operator import add

def half(n):
    r"""Halves it.

    >>> half(add(3, 5))
    4
    >>> print('a\\\\b', "\'\'\'")
    a\\b \'\'\'
    """
    return n // 2

class Stack:
    def pop(self):
        """
        >>> from kit import nothing
        >>> Stack().pop()
        Traceback (most recent call last):
        IndexError: ...
        """
        return [].pop()
'''
FILES = {"lab.py": LAB, "kit.py": "nothing = None"}
WRAPPER = (
    "import doctest, lab\ndef test_docs():\n    assert doctest.testmod(lab, optionflags=doctest.ELLIPSIS) == (0, 4)"
)
BARE = "from operator import add\ndef half(n):\n    return n >> 1\nclass Stack:\n    def pop(self):\n        [][0]\n"


@pytest.mark.parametrize("tests", [None, pytest.param("lab.py", marks=pytest.mark.slow)])
def test_the_teachers_copy_runs_on_each_solution(tmp_path, tests):
    exercise = exercise_of(tmp_path, FILES, "lab.py", tests)
    assert mutagrade.load(exercise).known.inputs is None
    wrong = checked(exercise, tmp_path / "wrong", FILES | {"lab.py": LAB.replace("n // 2", "n / 2")})
    assert counts(wrong) == plain_counts(tmp_path / "wrong", "--doctest-modules") == (1, 1)
    assert wrong.tests[0].message == ">>> half(add(3, 5))\nExpected: 4\nGot: 4.0\n"
    right = checked(exercise, tmp_path / "right", {"lab.py": BARE.partition("\n")[2]})
    assert (right.exit, right.unconfirmed) == (0, ())


def test_a_text_file_of_doctests_is_adopted(tmp_path):
    exercise = exercise_of(
        tmp_path, FILES | {"lab.txt": ">>> from lab import half\n>>> half(9)\n4\n"}, "lab.py", "lab.txt"
    )
    assert counts(checked(exercise, tmp_path, {"lab.py": "def half(n):\n    return 5\n"})) == (0, 1)


def test_a_test_that_runs_the_modules_doctests_gets_the_teachers(tmp_path):
    files = FILES | {"tests/test_docs.py": WRAPPER, "tests/kit.py": FILES["kit.py"]}
    exercise = exercise_of(tmp_path, files, "lab.py", "tests")
    assert counts(checked(exercise, tmp_path, {"lab.py": BARE.replace("n >> 1", "-1")})) == (0, 1)
    own_example = BARE.replace("    return n", "    '>>> 1\\n2'\n    return n")
    assert checked(exercise, tmp_path, {"lab.py": own_example}).exit == 0
