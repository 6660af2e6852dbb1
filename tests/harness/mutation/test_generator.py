"""Which mutants are made, and which of them are noise."""

import textwrap

import pytest
from projects import added_line, lay_out, mutate, verdicts
from support import run

from mutagrade.mutation.generator.main import mutations_of

pytestmark = pytest.mark.usefixtures("no_plugins")


@pytest.fixture(autouse=True)
def mutmuts_settings(tmp_path, monkeypatch):
    monkeypatch.chdir(lay_out(tmp_path / "settings", {"pyproject.toml": "[tool.mutmut]\nsource_paths = ['a']\n"}))


def made(source):
    """Returns each mutant's whole text, with why it is ignored."""
    text = textwrap.dedent(source)
    return [
        (text[: each["start"]] + each["replacement"] + text[each["end"] :], each) for each in mutations_of("a.py", text)
    ]


def reason_for(body, old, new):
    source = f"def f(x, items):\n{textwrap.indent(body, '    ')}\n"
    assert source.count(old) == 1
    wanted = "".join(source.replace(old, new).split())
    return next(each["ignored"] for text, each in made(source) if "".join(text.split()) == wanted)


NOISE = [
    ("raise ValueError('bad')", "'bad'", "'XXbadXX'", "message text"),
    ("raise Refused(404, f'no such {x}')", "f'no such {x}'", "None", "message text"),
    ("msg = 'Too big: %s' % x\nraise Refused(msg)", "'Too big: %s'", "'too big: %s'", "message text"),
    ("names = ', '.join(items)\nraise Refused(f'not in {names}')", "', '", "'XX, XX'", "message text"),
    ("def check(what):\n    raise Refused(f'bad {what}')\ncheck('name')", "'name'", "'NAME'", "message text"),
    ("msg = 'It failed'\nif x > 1:\n    msg += ' twice'\nraise Refused(msg)", "x > 1", "x > 2", "message text"),
    ("validate(x, 'bad line: {}', items)", "'bad line: {}'", "None", "message text"),
    ("assert x, 'must be set'", "'must be set'", "'MUST BE SET'", "message text"),
    ("warnings.warn('old', FutureWarning, stacklevel=2)", "'old'", "'OLD'", "message text"),
    ("parser.error('give a file')", "'give a file'", "None", "message text"),
    ("warnings.warn('old', FutureWarning, stacklevel=2)", "=2", "=3", "stacklevel"),
    ("self._log.info('at %s', x + 1)", "x + 1", "x - 1", "logging"),
    ("logger.debug('here')", "logger.debug('here')", "pass", "logging"),
    ("if x > 5:\n    log.warning('large')", "x > 5", "x >= 5", "logging"),
    ("parser.add_argument('-v', help='Say more')", "'Say more'", "'say more'", "help text"),
    ("return typing.cast('int', x)", "'int'", "None", "typing"),
    ("return sys.version_info[:2] >= (3, 9) and x", ">=", ">", "version or platform check"),
    ("if sys.platform.startswith('win'):\n    x()", "'win'", "'WIN'", "version or platform check"),
    ("return x.encode('utf-8')", "'utf-8'", "'UTF-8'", "same effect"),
    ("return items.get(x, None)", ", None", ",", "same effect"),
    ("for each in items:\n    if each():\n        break", "break", "return", "same effect"),
    ("done = False\nwhile not done:\n    done = x()", "= False", "= None", "same effect"),
    ("return f(x, items) if x else -0", "-0", "+0", "same code"),
]
BEHAVIOUR = [
    ("return 'Not enough in stock'", "'Not enough in stock'", "'not enough in stock'"),
    ("return x == 'Not found here'", "'Not found here'", "'not found here'"),
    ("raise ValueError(f'bad {x}' + items['some key'])", "'some key'", "'SOME KEY'"),
    ("raise KeyError('name')", "'name'", "'NAME'"),
    ("raise Refused(x)", "Refused(x)", "Refused(None)"),
    ("raise Refused(404, 'no such page')", "404", "405"),
    ("raise Refused(404, 'no such page')", " 'no such page'", ""),
    ("raise Refused('no good', code='invalid')", "'invalid'", "'INVALID'"),
    ("raise ValueError('bad: %s' % x)", "% x", "/ x"),
    ("if x < 0:\n    raise ValueError('below zero')", "x < 0", "False"),
    ("msg = 'Too big'\nif x:\n    raise Refused(msg)\nreturn msg", "'Too big'", "'too big'"),
    ("code = x.wait()\nraise Refused(f'ended with {code}')", "x.wait()", "None"),
    ("items.append('Two words')\nraise Refused(f'it has {items}')", "'Two words'", "'two words'"),
    ("log.info('took %s', items.pop())", "items.pop()", "None"),
    ("if not x.send(1):\n    log.error('lost')", "send(1)", "send(2)"),
    ("warnings.warn('old', FutureWarning)", "FutureWarning", "None"),
    ("warnings.warn('old', FutureWarning)", "warnings.warn('old', FutureWarning)", "pass"),
    ("return check(x, 'New York')", "'New York'", "'NEW YORK'"),
    ("return x.lstrip(b'0')", "b'0'", "b'XX0XX'"),
    ("print('Hello there')", "'Hello there'", "'hello there'"),
    ("return math.log(x + 1)", "x + 1", "x - 1"),
    ("return cast('int', x)", "'int', x", "'int', None"),
    ("return sys.version_info >= (3, 9) and x", " and ", " or "),
    ("return x.encode('Some Text')", "'Some Text'", "'some text'"),
    ("for each in items:\n    if each():\n        break\nx()", "break", "return"),
    ("found = None\nif x:\n    found = 1\nreturn found", "= None", '= ""'),
]


@pytest.mark.parametrize(("body", "old", "new", "reason"), NOISE)
def test_noise_is_known_by_its_syntax(body, old, new, reason):
    assert reason_for(body, old, new) == reason


@pytest.mark.parametrize(("body", "old", "new"), BEHAVIOUR)
def test_what_a_function_returns_raises_or_does_is_never_noise(body, old, new):
    assert reason_for(body, old, new) == ""


def test_of_two_mutants_with_the_same_code_one_runs():
    dropped = [each for text, each in made("def f(x):\n    return max(x, x)\n") if "None" not in text]
    assert [each["ignored"] for each in dropped] == ["", "same code"]


ACCOUNT = """\
    import re
    from dataclasses import dataclass
    MAX_TRIES = 3
    NAME = re.compile(r"[a-z+]+\\Z")
    __version__ = "1"
    @dataclass
    class User:
        is_admin: bool = False
    class Session:
        timeout = 30
    def admin_only(function):
        return lambda user: function(user) if user.is_admin else None
    @admin_only
    def wipe(user):
        return user
    def save(db):
        db.commit()
    def withdraw(account):
        if account.frozen:
            raise PermissionError
    def parse(text):
        try:
            return int(text)
        except (ValueError, TypeError):
            return None
    """


@pytest.mark.parametrize(
    ("old", "new", "function", "operator"),
    [
        ("db.commit()", "pass", "save", "statement"),
        ("if account.frozen", "if False", "withdraw", "guard"),
        ("= 3\n", "= 4\n", "MAX_TRIES", "constant"),
        ("]+\\Z", "]*\\Z", "NAME", "regex"),
        ("\\Z", "", "NAME", "regex"),
        ("= 30", "= 31", "Session.timeout", "constant"),
        ("= False", "= True", "User.is_admin", "constant"),
        ("@admin_only\n", "", "wipe", "decorator"),
        ("ValueError", "FloatingPointError", "parse", "except"),
    ],
)
def test_the_bugs_that_people_write_are_planted(old, new, function, operator):
    (found,) = (each for text, each in made(ACCOUNT) if text == textwrap.dedent(ACCOUNT).replace(old, new))
    assert (found["function"], found["operator"], found["ignored"]) == (function, operator, "")


def test_a_table_of_data_a_version_and_a_plus_in_a_class_of_characters_are_left_alone():
    functions = [each["function"] for _, each in made(f"{ACCOUNT}TABLE = {list(range(20))}\n")]
    assert functions.count("NAME") == 2 and not {"TABLE", "__version__", "User"} & set(functions)


def test_pragmas_hold_for_our_operators_too():
    assert made("N = 1  # pragma: no mutate\ndef f(db):\n    db.commit()  # pragma: no mutate\n") == []


def test_mutmuts_mutants_keep_their_numbers_beside_ours():
    from mutmut.mutation.file_mutation import mutate_file_contents

    source = "if X:\n    def f(n):\n        return n * 9\ndef f(n):\n    if n > 1:\n        return 2\n    g(n)\n"
    theirs, ours = mutate_file_contents("a.py", source), {each["name"]: text for text, each in made(source)}
    assert len(ours) == len(theirs.mutant_names) + 4
    for name in theirs.mutant_names:
        body = theirs.code.partition(f"def {name}(n):\n")[2].partition("\ndef ")[0].partition("\n\n")[0]
        assert ours[name].rstrip().endswith(body.rstrip())


def test_functions_under_if_and_try_and_in_nested_classes_are_killed_in_a_warm_process(tmp_path):
    code = """\
        if str:
            def under_if(): return 1
        try:
            import absent_library
        except ImportError:
            def under_except(): return 1
        class Outer:
            class Inner:
                def nested(self): return 1
        """
    tests = (
        "from calc import *\ndef test_all():\n    assert under_if() == under_except() == Outer.Inner().nested() == 1\n"
    )
    done = run(
        "mutate", "-v", cwd=lay_out(tmp_path / "a", {"calc.py": code, "test_calc.py": tests}), MUTAGRADE_DEBUG="1"
    )
    assert "3 killed" in done.stdout and "the fresh stage takes 0" in done.stderr


@pytest.mark.slow
def test_a_suite_that_misses_the_real_bugs_fails_and_one_that_checks_them_kills_them(tmp_path):
    weak = "from calc import *\nfrom unittest.mock import Mock\ndef test_runs():\n    save(Mock()), wipe(User(True))\n"
    names = ["save#1", "wipe#1", "MAX_TRIES#1", "User.is_admin#1"]
    project = lay_out(tmp_path / "a", {"calc.py": ACCOUNT, "test_calc.py": weak})
    assert verdicts(mutate(project, only=names)) == dict.fromkeys(names, "survived")
    strong = f"{weak}def test_it():\n    save(db := Mock())\n"
    strong += "    assert db.commit.called and MAX_TRIES == 3 and not wipe(User())\n"
    assert verdicts(mutate(lay_out(project, {"test_calc.py": strong}), only=names)) == dict.fromkeys(names, "killed")


@pytest.mark.slow
def test_noise_is_counted_in_one_line_is_not_scored_and_runs_on_request(tmp_path):
    code = "def take(n):\n    if n:\n        raise ValueError('Not enough')\n"
    tests = "import calc, pytest\ndef test_it():\n    pytest.raises(ValueError, calc.take, 1)\n"
    project = lay_out(tmp_path / "a", {"calc.py": code, "test_calc.py": tests})
    done = run("mutate", cwd=project)
    assert done.returncode == 0 and "Ignored: 4 message text. --include-ignored runs them.\n" in done.stdout
    report = mutate(project, include_ignored=True, only=["take#2"])
    assert [(added_line(each), each.status) for each in report.mutants] == [
        ("raise ValueError('XXNot enoughXX')", "survived")
    ]


def test_a_long_chain_of_elif_is_mutated_and_a_file_that_cannot_be_is_a_note(tmp_path):
    chain = "def g(x):\n    if x:\n        return\n" + "    elif x:\n        pass\n" * 400 + "    return 1\n"
    broken = "def h():\n    # pragma: no mutate end\n    return 1\n"
    report = mutate(lay_out(tmp_path / "a", {"broken.py": broken, "chain.py": chain}), list_only=True)
    assert [each.name for each in report.mutants] == ["g#1"]
    assert report.notes[0].startswith("Left out broken.py, which cannot be mutated: PragmaParseError")
