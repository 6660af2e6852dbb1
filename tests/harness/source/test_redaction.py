"""Taking withheld tests out of a suite's code."""

from mutagrade.source.redaction import redacted

TESTS = """
import pytest
from tables import SHARED, TABLE

ANSWERS = {}
ANSWERS[1] = 8642  # 8642 is the answer.

@pytest.fixture
def secret():
    return ANSWERS[1]

@pytest.fixture(autouse=True)
def always():
    pass

class TestBoth:
    def setup_method(self):
        self.limit = 3

    def expected(self):
        return 8642

    def test_shown(self):
        assert SHARED

    @pytest.mark.parametrize("row", TABLE)
    def test_hidden(self, secret, row):
        assert self.expected() == secret and SHARED

class TestHidden:
    value = 8642

    def test_all(self):
        pass
"""
CODE = {"test_it.py": TESTS, "tables.py": "SHARED = 1\nTABLE = [8642]\n", "test_other.py": "def test_other(): pass\n"}
WITHHELD = [("test_it.py", "TestBoth", "test_hidden"), ("test_it.py", "TestHidden", "test_all")]
KEPT = [("test_it.py", "TestBoth", "test_shown"), ("test_other.py", "test_other")]


def test_what_only_withheld_tests_need_goes_with_them():
    changed = redacted(CODE, WITHHELD, KEPT)
    assert changed.keys() == {"test_it.py", "tables.py"} and changed["tables.py"] == "SHARED = 1\n"
    assert not any(word in changed["test_it.py"] for word in ("8642", "idden", "TABLE", "secret"))
    assert all(word in changed["test_it.py"] for word in ("always", "setup_method", "test_shown", "import SHARED"))


def test_a_test_with_no_definition_takes_its_file():
    assert redacted({"a.py": "globals()['test_a'] = lambda: 8642\n"}, [("a.py", "test_a")], []) == {"a.py": "pass\n"}
