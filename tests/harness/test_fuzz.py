"""Each reader returns a sane value or raises its own documented error, whatever it is given."""

import contextlib
import difflib
import io
import json
import re
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import RIGHT, WRONG, edit, write

import mutagrade
from mutagrade.classroom.roster import read_roster
from mutagrade.exercise.signatures import defines_any, differences, drift
from mutagrade.exercise.stubs import is_untouched, read_markers
from mutagrade.solution.files.handed_in import single_submission
from mutagrade.solution.files.limits import Unusable
from mutagrade.solution.files.names import plain_stem
from mutagrade.solution.files.screening import source_text
from mutagrade.source.patches import PatchError, apply_patch
from mutagrade.source.syntax import read_text, try_parse
from mutagrade.suite.headers import HeaderIndex

pytestmark = pytest.mark.filterwarnings("ignore:Duplicate name")


@pytest.fixture(params=[pytest.param(1, id="quick"), pytest.param(10, id="long", marks=pytest.mark.soak)])
def fuzz(request):
    """A decorator that runs a property at once, on the same examples every time."""

    def run(*strategies, examples=50):
        seeded = settings(
            max_examples=examples * request.param,
            derandomize=True,
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        )
        return lambda check: seeded(given(*strategies)(check))()

    return run


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return mutagrade.new(tmp_path_factory.mktemp("fuzz") / "runs")


def joined(*pieces, max_size=8):
    """Text made mostly of `pieces`, which reaches further into a reader than random characters do."""
    piece = st.sampled_from([*pieces, None]).flatmap(
        lambda each: st.text(max_size=3) if each is None else st.just(each)
    )
    return st.lists(piece, max_size=max_size).map("".join)


@st.composite
def damaged(draw, originals, insertions):
    """One of `originals`, with a few stretches overwritten, replaced or removed."""
    data = draw(originals)
    for _ in range(draw(st.integers(0, 3))):
        start = draw(st.integers(0, len(data)))
        inserted = draw(insertions)
        removed = draw(st.sampled_from([len(inserted), 0, 1, 20]))
        data = data[:start] + inserted + data[start + removed :]
    return data


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members:
            archive.writestr(zipfile.ZipInfo(name), content, method)  # a ZipInfo has a fixed date
    return buffer.getvalue()


def read_sources(exercise, submission):
    with contextlib.suppress(Unusable), submission.open(exercise) as work:
        return work.sources(exercise.project.units[0])
    return []


NAMES = joined(
    *("runs", "ana", "python", "codec", "lib", "pyvenv.cfg", "__MACOSX", "README", ".py", ".PY", ".txt", ".zip"),
    *(
        " copy",
        " 2",
        " (1)",
        "-1",
        "_LATE",
        "_1_2_",
        "_7_assignsubmission_file_",
        "_attempt_2025-10-10-10-22-00",
        "anon_",
        "section1",
        ".ipynb",
        ".",
        "..",
        " ",
        "\n",
        "\\",
        "C:",
    ),
    max_size=4,
)
PATHS = st.lists(NAMES, min_size=1, max_size=3).map("/".join).filter(lambda path: path.partition("\0")[0])
CONTENTS = st.sampled_from([b"", RIGHT.encode(), zipped([("runs.py", RIGHT)]), zipped([("../a", "")]), zipped([])])
MEMBERS = st.lists(st.tuples(PATHS, CONTENTS), max_size=5)


def check_roster(exercise, submissions):
    with contextlib.ExitStack() as stack:
        try:
            roster = read_roster(exercise, submissions, submissions / "out", stack)
        except mutagrade.UsageError as error:
            assert "holds no submissions" in str(error)
            return
        students = [submission.student for submission in roster.submissions]
        assert len(set(students)) == len(students)
        assert all(student.strip() and "\n" not in student for student in students)
        for submission in roster.submissions:
            read_sources(exercise, submission)


def test_file_names(fuzz):
    pieces = st.sampled_from(["a", "Copy", "1", "2", " ", "_", "-", "(", ")", " copy 2", " (1)"])

    @fuzz(st.lists(pieces, max_size=8).map("".join), examples=100)
    def the_stem_is_what_the_slow_and_obvious_pattern_leaves(stem):
        expected = re.sub(r"([ _-]*(\(\d+\)|copy( \d+)?)|[ -]\d+)+$", "", f"x{stem}".lower())
        assert plain_stem(f"x{stem}.PY.txt") == expected


def test_rosters(fuzz, runs):
    @fuzz(MEMBERS, examples=40)
    def a_zip_gives_distinct_students(members):
        with tempfile.TemporaryDirectory() as folder:
            check_roster(runs, write(Path(folder, "class.zip"), zipped(members)))

    @fuzz(MEMBERS, examples=30)
    def a_folder_gives_distinct_students(members):
        with tempfile.TemporaryDirectory() as folder:
            for name, content in members:
                parts = [part for part in name.split("/") if part != ".."]
                with contextlib.suppress(OSError, ValueError):  # not every name can be a file's
                    write(Path(folder, *parts), content)
            check_roster(runs, Path(folder))


def test_zips(fuzz, runs, tmp_path):
    methods = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
    flat = [zipped([("hw/runs.py", RIGHT)], method) for method in methods]
    nested = [zipped([("inner.zip", flat[0])], method) for method in methods]
    insertions = st.binary(max_size=4) | st.sampled_from([b"\xff" * 4, b"\0" * 4, b"PK\x01\x02", b"PK\x05\x06"])

    @fuzz(damaged(st.sampled_from(flat + nested), insertions), examples=60)
    def a_damaged_zip_gives_the_original_text_or_none(data):
        sources = read_sources(runs, single_submission(write(tmp_path / "work.zip", data)))
        assert [source.text for source in sources] in ([], [RIGHT], [""])


CLASS_CONTRACT = "class K:\n    def __init__(self, a, b=...): ...\n    def m(self, x, /, *, y): ...\n"
CLASS_SOURCE = "@dataclass\nclass K(B):\n    a: int\n    b: int = 0\n    def m(self, x, y): global z\n"
CODE = joined(
    *("def ", "class ", "async ", "@", "(", ")", "(B)", ":", ",", "*", "/", "=", ".", "\n", "    ", "\t", "\f", "\r"),
    *("\0", "\\", "'", "\u2018", "\xa0", "K", "self", "raise NotImplementedError", "# SOLUTION-BEGIN\n"),
    max_size=3,
)


def test_sources(fuzz, runs):
    unit = runs.project.units[0]
    texts = damaged(st.sampled_from([RIGHT, WRONG, unit.stubs[0], CLASS_SOURCE, CLASS_CONTRACT]), CODE)
    encodings = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
    codecs = st.sampled_from(["utf-7", "idna", "punycode", "hex", "rot13", "undefined", "unicode_escape", "sjis", "x"])
    encoded = st.builds(lambda text, encoding: text.encode(encoding, "replace"), texts, encodings)
    declared = st.builds(lambda codec, rest: b"# coding: %b\n%b" % (codec.encode(), rest), codecs, st.binary())

    @fuzz(encoded | declared | st.binary(), examples=100)
    def any_bytes_give_clean_text_that_can_be_inspected(data):
        try:
            text = source_text("runs.py", data)
        except Unusable:
            return
        assert "\r" not in text and text[-1:] in ("", "\n") and text.encode().decode() == text
        if not drift(unit, text):
            assert try_parse(text)
        if try_parse(text):
            assert set(differences(CLASS_CONTRACT, text)) <= {"K", "K.__init__", "K.m"}
        assert defines_any(text, ["encode"]) in (True, False) and is_untouched(text, unit) in (True, False)
        with contextlib.suppress(mutagrade.ExerciseError):
            assert len(read_markers(text, "X", "runs.py").clean) <= len(text)


def unified_diff(old, new, context):
    return "".join(difflib.unified_diff(old, new, "a/unit.py", "b/unit.py", n=context))


def test_patches(fuzz):
    line = joined("a", "b", " ", "-- ", "++ ", "@@ -1 +1 @@", "\\", "\f", max_size=2)
    lines = st.lists(line.map(lambda text: re.sub("[\r\n]", "", text) + "\n"), max_size=8)

    @fuzz(lines, lines, st.integers(0, 3))
    def a_diff_applied_gives_its_target(old, new, context):
        if old != new:
            (source,) = apply_patch(unified_diff(old, new, context), {"unit.py": "".join(old)}, "unit.py")
            assert source.text == "".join(new)

    patch = unified_diff(RIGHT.splitlines(True), WRONG.splitlines(True), 1)
    insertions = joined(
        *("--- a/x\n", "+++ b/x\n", "+++ /dev/null\n", "@@ -1 +1 @@\n", "@@ -0,0 +0,0 @@\n", "\n", "+", "-"),
        *("diff --git a/x b/y\n", "new file mode 100644\n", "deleted file mode 100644\n", "GIT binary patch\n"),
        *("Binary files a and b differ\n", "\\ No newline at end of file\n", f"@@ -{'9' * 5000} +1 @@\n"),
        max_size=3,
    )

    @fuzz(damaged(st.sampled_from([patch, ""]), insertions), examples=100)
    def a_damaged_patch_applies_or_is_refused(text):
        with contextlib.suppress(PatchError):
            assert [source.module for source in apply_patch(text, {"unit.py": RIGHT}, "unit.py")] == ["unit"]


TESTS = '''\
# KIND: unit (a remark), smoke
@mark
def test_a():
    """Doc."""
    # WHY: a reason
    # CATCHES: m01
class TestB:
    # CHAPTER: 1

    async def test_b(self): pass
TestC = Machine.TestCase
'''


def test_headers(fuzz, tmp_path):
    comments = joined("# KIND:", "# CATCHES:", "# WHY:", "#", "(", ")", ",", " none", "\n", "    ", max_size=4)

    @fuzz(damaged(st.just(TESTS), comments | CODE), st.sampled_from(["test_a[1]", "TestB::test_b", "TestC::runTest"]))
    def a_header_holds_single_words(text, name):
        header = HeaderIndex().lookup(str(write(tmp_path / "test_x.py", text.encode())), name)
        assert name.startswith(header.name)
        assert all(re.fullmatch(r"[^,\s]+", word) for word in header.kind + header.catches)


def is_local_path(text):
    """Loading walks the folders that a manifest names, and must stay inside the test's own."""
    return not text.startswith("/") and ".." not in text and "\0" not in text


STRINGS = joined("S01", "S02", "m01", " to ", "1", ".py", "impl/runs", "python/", ".", max_size=3).filter(is_local_path)
TOML_VALUES = st.one_of(
    STRINGS.map(lambda text: json.dumps(text, ensure_ascii=False)),
    st.lists(STRINGS, max_size=2).map(lambda texts: json.dumps(texts, ensure_ascii=False)),
    st.sampled_from(["0", "-1", "nan", "inf", "true", "{}", "[[]]", "[{}]", "1979-05-27", "9" * 30]),
)


@st.composite
def with_setting(draw, text, extra_keys):
    """`text` with one value replaced, or one key added below some line."""
    lines = text.split("\n")
    index = draw(st.integers(0, len(lines) - 1))
    key, is_setting, _ = lines[index].partition(" = ")
    if is_setting:
        lines[index] = f"{key} = {draw(TOML_VALUES)}"
    else:
        lines[index] += f"\n{draw(st.sampled_from(extra_keys))} = {draw(TOML_VALUES)}"
    return "\n".join(lines)


def fuzz_manifest(fuzz, path, load, extra_keys=()):
    original = read_text(path)
    texts = damaged(st.just(original), STRINGS | joined("\t", "\n", "#", "[", "]", '"', "=", max_size=2))
    if extra_keys:
        texts |= with_setting(original, extra_keys)

    @fuzz(texts, examples=30)
    def it_loads_or_names_the_fault(text):
        path.write_text(text, encoding="utf-8")
        try:
            exercise = load()
        except (mutagrade.ExerciseError, mutagrade.UsageError) as error:
            assert path.stem in str(error) or str(path.parent) in str(error), error
        else:
            assert exercise.id and exercise.project.units


@pytest.mark.parametrize("name", ["pyproject.toml", "mutants/manifest.toml"])
def test_the_manifests_of_an_exercise(name, fuzz, exercise):
    keys = ["tests", "deps", "limits", "weights", "set", "mutant"]
    fuzz_manifest(fuzz, exercise / name, lambda: mutagrade.load(exercise), keys)


@pytest.mark.parametrize(
    ("name", "keys"),
    [("modules/S02.toml", ["dir", "timeout_s", "rung", "deps", "upgrades"]), ("mutants/S02/manifest.tsv", [])],
    ids=["module", "mutants"],
)
def test_the_manifests_of_a_course(name, keys, fuzz, course):
    fuzz_manifest(fuzz, course / name, lambda: mutagrade.load("S02", course=course), keys)


@pytest.mark.parametrize("path", ["x" * 300, "\\u0000"], ids=["long", "null"])
def test_a_path_that_no_file_can_have_is_an_exercise_error(path, exercise, course):
    edit(exercise / "pyproject.toml", "format = 1", f'deps = ["{path}"]')
    with pytest.raises(mutagrade.ExerciseError):
        mutagrade.load(exercise)
    edit(course / "modules/S02.toml", "[tests]", f'[tests]\ndir = "{path}"')
    with pytest.raises(mutagrade.ExerciseError):
        mutagrade.load("S02", course=course)
