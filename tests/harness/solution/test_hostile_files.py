"""Whatever a submission is named or holds, reading it is bounded and costs only its own row."""

import csv
import io
import struct
import subprocess
import sys
import tracemalloc
import zipfile

import psutil
import pytest
from support import COMMAND, RIGHT, write, write_zip

import mutagrade
from mutagrade.exercise.registry import expand, read_module
from mutagrade.exercise.signatures import differences
from mutagrade.exercise.stubs import is_untouched
from mutagrade.project.settings import read_toml
from mutagrade.solution.files import handed_in, locate, screening
from mutagrade.solution.files.limits import MAX_ENTRIES, Unusable
from mutagrade.source.code import Unit
from mutagrade.suite.headers import HeaderIndex

pytestmark = pytest.mark.filterwarnings("ignore:Duplicate name")

METHODS = {"deflate": zipfile.ZIP_DEFLATED, "bzip2": zipfile.ZIP_BZIP2, "lzma": zipfile.ZIP_LZMA}
DIRECTORY_RECORD = b"PK\x01\x02"
# Offsets into a directory record.
METHOD, PACKED_SIZE, SIZE = 10, 20, 24
# On Linux a process inherits its parent's peak memory, so a small parent does the measuring.
MEASURE = """
import resource, subprocess, sys
assert subprocess.run(sys.argv[1:], timeout=300, stdout=sys.stderr).returncode == 5  # Some are too large to grade.
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> (20 if sys.platform == "darwin" else 10))
"""


def zipped(members, method=zipfile.ZIP_DEFLATED):
    """`members` is a list of names and contents, so that a name can repeat."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in members:
            archive.writestr(name, content)
    return buffer.getvalue()


def with_number(data, offset, number, layout="<I"):
    changed = bytearray(data)
    struct.pack_into(layout, changed, offset, number)
    return bytes(changed)


def with_field(data, field, number):
    return with_number(data, data.rindex(DIRECTORY_RECORD) + field, number)


def with_repeated_record(data, times):
    """A zip of one member, whose directory lists that member many times while claiming one entry."""
    start = data.rindex(DIRECTORY_RECORD)
    directory, end_record = data[start:-22] * times, data[-22:]
    return data[:start] + directory + with_number(end_record, 12, len(directory))


def nested_finally(depth):
    """The compiler copies a `finally` block for each way out of its `try`, so the code grows exponentially."""
    lines = ["def encode(text):"]
    for level in range(1, depth + 1):
        lines += [" " * level + line for line in ("try:", " if text: return 1", " if text: return 2", "finally:")]
    return "\n".join([*lines, " " * (depth + 1) + "pass\n"])


def hostile_class():
    """Each student's files, and the result or a piece of the note."""
    bulk = "#" * 1_500_000
    return {
        "honest": ({"runs.py": RIGHT}, "pass"),
        **{name: ({"a.zip": zipped([("runs.py", RIGHT)], method)}, "pass") for name, method in METHODS.items()},
        "bomb": ({"a.zip": zipped([("runs.py", b"#" * (9 << 20))], zipfile.ZIP_BZIP2)}, "limit of 8 MB"),
        "copies": ({"runs.py": RIGHT, f"notes{' copy 2' * 32} old.py": ""}, "pass"),
        "finally": ({"runs.py": nested_finally(18)}, "does not compile within the limit"),
        "keywords": (
            {"runs.py": f"encode = dict({','.join(f'a{number}=0' for number in range(55_000))})"},
            "does not compile within the limit",
        ),
        "spare": ({"mine.py": RIGHT, "old.py": nested_finally(18)}, "pass"),
        "codec": ({"runs.py": b"# coding: idna\n#.xn--" + b"a" * 500_000 + b".\xe9\n" + RIGHT.encode()}, "pass"),
        "dotted": ({"runs.py": f"{RIGHT}import a{'.a' * 10_000}"}, "longer than the limit of 250 characters"),
        "helpers": (
            {"runs.py": RIGHT + "".join(f"import h{number}\n" for number in range(12))}
            | {f"h{number}.py": f"{bulk}{number}" for number in range(12)},
            "limit of 16 MB of source",
        ),
        "long": ({"a.zip": zipped([(" " * 60_000 + "x.py", RIGHT)])}, "limit of 1,000 characters"),
        "deep": ({"a.zip": zipped([("a/" * 400 + "runs.py", RIGHT), ("pyvenv.cfg", "")])}, "limit of 40 folders"),
        "chain": ({"runs.py": f"{RIGHT}x = 1{' + 1' * 100_000}"}, "nested too deeply"),
        "hex": ({"runs.py": f"{RIGHT}x = NotImplementedError, 0x{'f' * 5000}"}, "pass"),
    }


@pytest.mark.soak
@pytest.mark.parametrize("form", ["folder", "zip"])
def test_a_hostile_class_is_graded_in_bounded_memory(form, plain_exercise, tmp_path):
    students = hostile_class()
    if form == "zip":
        del students["keywords"], students["spare"]  # slow, and no different in a zip
    files = {f"{student}/{name}": content for student, (own, _) in students.items() for name, content in own.items()}
    if form == "zip":
        submissions = write(tmp_path / "class.zip", zipped(files.items(), zipfile.ZIP_BZIP2))
    else:
        submissions = tmp_path / "class"
        for name, content in files.items():
            write(submissions / name, content)
    command = [*COMMAND, "grade", plain_exercise, submissions, "--out", tmp_path / "out", "--jobs", "2"]
    peak_mb = int(subprocess.check_output([sys.executable, "-c", MEASURE, *command]))
    with (tmp_path / "out/grades.csv").open(encoding="utf-8", newline="") as sheet:
        rows = {row["student"]: row for row in csv.DictReader(sheet)}
    assert rows.keys() == students.keys()
    for student, (_, expected) in students.items():
        assert expected in rows[student]["result" if expected == "pass" else "note"], rows[student]
    assert peak_mb < 400 or sys.platform != "linux"


@pytest.fixture
def read(exercise, tmp_path):
    """The texts by module that a zip yields, with a bound on the memory that this takes."""
    loaded = mutagrade.load(exercise)

    def read_zip(data, max_mb=8):
        submission = handed_in.single_submission(write(tmp_path / "work.zip", data))
        tracemalloc.start()
        try:
            with submission.open(loaded) as work:
                if not (sources := work.sources(loaded.project.units[0])):
                    raise Unusable(work.absence)
                return {source.module: source.text for source in sources}
        finally:
            _, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
            assert peak < max_mb << 20

    return read_zip


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_a_bomb_is_never_expanded_whatever_size_it_states(method, read):
    bomb = zipped([("runs.py", b"#" * (20 << 20))], method)
    with pytest.raises(Unusable, match="limit of 8 MB"):
        read(bomb)
    with pytest.raises(Unusable, match="corrupt"):
        read(with_field(bomb, SIZE, 100))
    inner_bomb = bomb.replace(b"runs.py", b"run.zip")
    for data in (inner_bomb, with_field(inner_bomb, SIZE, 100)):
        with pytest.raises(Unusable, match="corrupt"):
            read(data, max_mb=12)  # LZMA's usual dictionary takes 8
    with pytest.raises(Unusable, match="limit of 64 MB"):
        read(with_field(inner_bomb, SIZE, 65 << 20))


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_a_source_of_many_chunks_is_read_whole_from_a_nested_zip(method, read):
    text = RIGHT + "".join(f"# {number**7:x}\n" for number in range(15_000))
    assert read(zipped([("a.zip", zipped([("runs.py", text)], method))], method)) == {"codec.runs": text}


def test_a_huge_lzma_dictionary_is_not_allocated(read):
    data = zipped([("runs.py", RIGHT)], zipfile.ZIP_LZMA)
    dictionary_size = data.index(b"runs.py") + len("runs.py") + 5
    assert read(with_number(data, dictionary_size, 0xFFFFFFFF)) == {"codec.runs": RIGHT}


def test_an_unknown_compression_method_is_named(read):
    with pytest.raises(Unusable, match="other than deflate"):
        read(with_field(zipped([("runs.py", RIGHT)]), METHOD, 9))


def test_a_padded_stream_counts_at_its_packed_size(read):
    with pytest.raises(Unusable, match="limit of 256 MB"):
        read(with_field(zipped([("runs.py", RIGHT)]), PACKED_SIZE, 300 << 20))


def test_overlapping_entries_share_one_limit(read):
    # Newer versions of zipfile refuse overlapping entries themselves.
    with pytest.raises(Unusable, match=r"limit of 256 MB|the zip is corrupt"):
        read(with_repeated_record(zipped([("runs.py", RIGHT + "#" * 500_000)]), 1000))


def test_a_directory_is_counted_before_it_is_loaded(read):
    with pytest.raises(Unusable, match="limit of 50,000 entries"):
        read(with_repeated_record(zipped([("a", "")]), 2 * MAX_ENTRIES))


def test_zips_are_limited_in_number_and_depth(read):
    inner = zipped([("runs.py", RIGHT)])
    with pytest.raises(Unusable, match="limit of 50 zips"):
        read(zipped([(f"{number}.zip", inner) for number in range(60)]))
    with pytest.raises(Unusable, match="limit of 2 zips deep"):
        read(zipped([("a.zip", zipped([("b.zip", inner)]))]))


def test_large_files_beside_the_solution_are_searched_up_to_a_limit(read, monkeypatch):
    monkeypatch.setattr(locate, "MAX_SEARCHED_BYTES", 32 << 20)
    data_files = [(f"data{number}.py", f"N = {number}" + "#" * 500_000) for number in range(70)]
    assert read(zipped([*data_files, ("runs.py", RIGHT)])) == {"codec.runs": RIGHT}
    assert read(zipped([*data_files[:20], ("mine.py", RIGHT)])) == {"codec.runs": RIGHT}
    with pytest.raises(Unusable, match="limit of 32 MB"):
        read(zipped([*data_files, ("mine.py", RIGHT)]))


def test_imports_and_compile_time_are_limited_for_all_files_together(read, monkeypatch):
    imports = f"import a{'.a' * 99}\n" * 300
    files = [("runs.py", f"{RIGHT}import util\n{imports}"), ("util.py", imports)]
    with pytest.raises(Unusable, match="limit of 50,000 imported names"):
        read(zipped(files), max_mb=16)  # it takes 9 to 11 MB on Python 3.13
    monkeypatch.setattr(screening, "COMPILING_SUBMISSION", 0)
    with pytest.raises(Unusable, match="limit of 0 s to compile"):
        read(zipped(files), max_mb=16)


def test_a_renamed_file_stands_in_for_a_helper_but_not_for_the_standard_library(exercise, tmp_path):
    files = {"runs.py": RIGHT, "Queue.py": "", "random-1.py": "", "heapq.py": "", "Util-1.py": ""}
    loaded = mutagrade.load(exercise)
    with handed_in.single_submission(write_zip(tmp_path / "work.zip", files)).open(loaded) as work:
        path = work.locate(loaded.project.units[0])
        found = [name for name in ("queue", "random", "heapq", "util") if work.read(path.with_stem(name)) is not None]
    assert found == ["heapq", "util"]


def test_a_single_file_is_screened_too_and_no_process_is_left(plain_exercise, tmp_path):
    before = psutil.Process().children()
    report = mutagrade.check(plain_exercise, write(tmp_path / "runs.py", nested_finally(18)))
    assert "does not compile within the limit" in report.message
    assert set(psutil.Process().children()) <= set(before)


def test_links_that_cannot_be_followed_cost_only_their_rows(plain_exercise, tmp_path):
    write(tmp_path / "class/honest.py", RIGHT)
    (tmp_path / "class/long").symlink_to("x" * 300)
    for number in range(1200):
        (tmp_path / f"link{number}").symlink_to(f"link{number + 1}")
    (tmp_path / "class/chain").symlink_to("../link0")
    report = mutagrade.grade(plain_exercise, tmp_path / "class", tmp_path / "out")
    assert {row.student: row.note for row in report.students} == {
        "chain": "chain is a link, which is refused",
        "honest": "",
        "long": "long is a link, which is refused",
    }


def test_an_exception_while_unwrapping_the_class_does_not_stop_it(plain_exercise, tmp_path, monkeypatch):
    def fail(text, names):
        raise RecursionError

    monkeypatch.setattr(handed_in, "defines_any", fail)
    for name in ("one", "two"):
        write(tmp_path / f"class/wrapper/{name}.py", RIGHT)
    report = mutagrade.grade(plain_exercise, tmp_path / "class", tmp_path / "out")
    assert [(row.student, row.result) for row in report.students] == [("one", "pass"), ("two", "pass")]


def test_nobody_takes_the_number_that_tells_namesakes_apart(plain_exercise, tmp_path):
    for name in ("a b", "a  b", "a b #2"):
        write(tmp_path / f"class/{name}.py", RIGHT)
    report = mutagrade.grade(plain_exercise, tmp_path / "class", tmp_path / "out")
    assert len({row.student for row in report.students}) == 3


@pytest.mark.parametrize("value", ["1" + " + 1" * 600, "0x" + "f" * 5000], ids=["deep", "long"])
def test_code_that_cannot_be_printed_can_still_be_inspected(value, tmp_path):
    contract = "class K:\n    def __init__(self, a=...): ..."
    assert differences(contract, f"@dataclass\nclass K:\n    a: int = {value}") == {}
    assert not is_untouched(f"x = NotImplementedError, {value}", Unit("a.py", "", "a.py", ("",), None))
    tests = write(tmp_path / "test_a.py", f"a[{value}] = 1\n# KIND: unit {'(' * 200_000}\ndef test_a(): pass")
    assert HeaderIndex().lookup(str(tests), "test_a").kind[0] == "unit"


@pytest.mark.parametrize("text", ["a = " + "[" * 5000, "a = " + "1" * 5000], ids=["deep", "long"])
def test_toml_that_python_cannot_hold_is_an_exercise_error(text, tmp_path):
    with pytest.raises(mutagrade.ExerciseError):
        read_toml(write(tmp_path / "a.toml", text))


def test_long_numbers_in_a_registry_do_no_harm(tmp_path):
    digits = "1" * 5000
    assert expand([f"{digits} to {digits}"]) == [f"{digits} to {digits}"]
    module = read_module(write(tmp_path / "a.toml", f'id = "a"\nlearner_tests.rung = "{digits}"'))
    assert module.learner_tests.pass_mark() == 0.9
