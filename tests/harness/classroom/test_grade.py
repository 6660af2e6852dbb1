"""A class, in every form that it arrives in."""

import os
import shutil
import signal
import stat
import subprocess
import zipfile

import pytest
from support import COMMAND, RIGHT, WRONG, grades, run, run_json, wait_for, write, write_zip

import mutagrade
from examples.sample_class import whole_class, write_class
from mutagrade.solution.files.limits import MAX_ENTRIES

COMMENTED = "# caf\u00e9\n" + RIGHT


def fill_with_every_form(folder):
    """Returns, for each student, the result or a piece of the note."""
    right = {
        "flat.py": RIGHT,
        "named/runs.py": RIGHT,
        "nested/python/codec/runs.py": RIGHT,
        "nested/old/runs.py": WRONG,
        "upper/Runs.PY": RIGHT,
        "copy/runs (1).py": RIGHT,
        "text/runs.py.txt": RIGHT,
        "wrapped/hw1/final/solution.py": RIGHT,
        "wrapped/hw1/final/test_mine.py": "def encode(): pass",
        "helped/runs.py": "from util import encode",
        "helped/util.py": RIGHT,
        "relative/runs.py": "from .util import encode",
        "relative/util.py": RIGHT,
        "resent/runs-2.py": "from util import encode",
        "resent/util-2.py": RIGHT,
        "test_student.py": RIGHT,
        "environment/runs.py": RIGHT,
        "environment/pyvenv.cfg": "",
        "environment/lib/runs.py": WRONG,
        "bulky/mine.py": RIGHT,
        "bulky/data.py": "#" * 600_000,
        "misnamed/mine.py": RIGHT,
        "misnamed/runs.py": "class Run: pass",
        "twice/runs.py": RIGHT,
        "twice/runs copy.py": RIGHT,
        "cluttered/runs.py": RIGHT,
        **{f"cluttered/{name}": WRONG for name in ("__MACOSX/runs.py", "._runs.py", ".venv/runs.py", ".git/runs.py")},
        "bom.py": COMMENTED.encode("utf-8-sig"),
        "utf16.py": COMMENTED.encode("utf-16"),
        "cp1252.py": COMMENTED.encode("cp1252"),
        "crlf.py": RIGHT.replace("\n", "\r\n").encode(),
        "cr.py": RIGHT.replace("\n", "\r").encode(),
        "tabs.py": RIGHT.replace("    ", "\t").rstrip().encode(),
    }
    expected = {name.split("/")[0].removesuffix(".py"): "pass" for name in right}
    others = {
        "lastfirst_LATE_123_456_runs-1.py": (RIGHT, "lastfirst", "pass"),
        "Sample Name_77_assignsubmission_file_/runs.py": (RIGHT, "Sample Name (77)", "pass"),
        "Sample Name_78_assignsubmission_file_/runs.py": (WRONG, "Sample Name (78)", "fail"),
        "curly.py": ("def encode(text):\n    return \u2018a\u2019\n", "curly", "line 2: the character"),
        "two/a.py": (RIGHT, "two", "more than one file"),
        "two/b.py": (WRONG, "two", "more than one file"),
        "notebook/runs.ipynb": ('{"cells": []}', "notebook", "is a notebook"),
        "paper.pdf": ("%PDF", "paper", "is a PDF"),
        "corrupt.zip": ("PK", "corrupt", "corrupt"),
        "=SUM(1).py": (RIGHT, "'=SUM(1)", "pass"),
    }
    for name, content in (right | {name: each[0] for name, each in others.items()}).items():
        write(folder / name, content)
    (folder / "empty").mkdir()
    for name in (".DS_Store", "__MACOSX/flat.py", "index.html"):
        write(folder / name, "")
    write_zip(folder / "zipped.zip", {"hw\\runs.py": RIGHT, "__MACOSX/hw/._runs.py": "x"})
    write_zip(folder / "climber.zip", {"runs.py": RIGHT, "../../escaped.py": "x"})
    write_zip(folder / "bomb.zip", {"runs.py": "#" * 9_000_000})
    link = zipfile.ZipInfo("runs.py")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    write_zip(folder / "linker.zip", {link: "../flat.py"})
    expected |= {student: outcome for _, student, outcome in others.values()}
    return expected | {
        "empty": "is empty",
        "zipped": "pass",
        "climber": "../../escaped.py",
        "bomb": "limit",
        "linker": "is a link",
    }


@pytest.mark.parametrize("form", ["folder", "zip", "wrapped zip"])
def test_every_student_gets_exactly_one_right_row(form, plain_exercise, tmp_path):
    submissions = tmp_path / "download/class"
    expected = fill_with_every_form(submissions)
    if form != "folder":
        submissions = shutil.make_archive(tmp_path / "all", "zip", submissions if form == "zip" else submissions.parent)
    report = mutagrade.grade(plain_exercise, submissions, tmp_path / "out")
    graded = grades(tmp_path / "out")
    assert graded.keys() == expected.keys() and len(report.students) == len(expected)
    for student, row in graded.items():
        assert row["result"] == expected[student] or expected[student] in row["note"], row
        assert row["result"] == expected[student] or row["score"] == ("" if student == "bomb" else "0.0000")
        assert (tmp_path / "out" / row["feedback"]).is_file()
    assert list(graded["flat"])[:5] == ["student", "result", "score", "pitfalls", "note"]
    assert graded["lastfirst"]["late"] == "yes" and report.skipped == ("index.html",)
    assert report.programs <= 7 and not list(tmp_path.rglob("escaped.py"))


@pytest.mark.slow
def test_links_and_archives_past_the_limit_are_refused_by_name(plain_exercise, tmp_path):
    write(tmp_path / "class/honest.py", RIGHT)
    (tmp_path / "class/linked.py").symlink_to(plain_exercise / "impl/runs.py")
    (tmp_path / "class/loop.py").symlink_to("loop.py")
    write(tmp_path / "class/latin" / os.fsdecode(b"r\xe9sum\xe9.pdf"), "")
    write_zip(tmp_path / "class/crowd.zip", dict.fromkeys(map(str, range(MAX_ENTRIES + 1)), ""))
    notes = {
        row.student: row.note for row in mutagrade.grade(plain_exercise, tmp_path / "class", tmp_path / "out").students
    }
    assert notes == {
        "honest": "",
        "loop": "loop.py is a link, which is refused",
        "latin": r"latin/r\udce9sum\udce9.pdf is a PDF, and there is no Python file. Hand in the .py file.",
        "linked": "linked.py is a link, which is refused",
        "crowd": "not graded: crowd.zip holds more than the limit of 50,000 entries",
    }


@pytest.mark.parametrize(
    "files", [["only.py"], ["only/runs.py"], ["only/mine.py", "only/notes.py"], ["only/hw/runs.py"]]
)
def test_a_class_of_one_keeps_its_name(files, plain_exercise, tmp_path):
    for name, content in zip(files, (RIGHT, "NOTES = 1"), strict=False):
        write(tmp_path / "class" / name, content)
    report = mutagrade.grade(plain_exercise, tmp_path / "class", tmp_path / "class/out")
    assert [(row.student, row.result) for row in report.students] == [("only", "pass")]


def test_a_stray_file_with_the_units_name_does_not_hide_a_wrapped_class(plain_exercise, tmp_path):
    for name in ("one", "two", "runs"):
        write(tmp_path / f"class/wrapper/{name}.py", RIGHT)
    report = mutagrade.grade(plain_exercise, tmp_path / "class", tmp_path / "out")
    assert [row.student for row in report.students] == ["one", "runs", "two"]


def test_check_reads_single_files_as_tolerantly(plain_exercise, tmp_path):
    files = [
        write(tmp_path / "Runs (1).PY.txt", COMMENTED.replace("\n", "\r\n").encode("utf-16")),
        write_zip(tmp_path / "a.zip", {"x/runs.py": RIGHT}),
    ]
    assert [mutagrade.check(plain_exercise, file).exit for file in files] == [0, 0]


@pytest.mark.soak
def test_a_regrade_is_byte_identical_and_drops_pages_of_students_who_left(plain_exercise, tmp_path):
    for name, source in {"a": RIGHT, "b": WRONG, "c": "def encode(text):\n    raise ValueError(object())"}.items():
        write(tmp_path / f"class/{name}.py", source)
    arguments = ("grade", plain_exercise, tmp_path / "class", "--out", tmp_path / "out", "--no-cache")
    run(*arguments)
    first = (tmp_path / "out/grades.csv").read_bytes()
    run(*arguments, "--jobs", "1", "--isolation", "spawn")
    assert (tmp_path / "out/grades.csv").read_bytes() == first
    (tmp_path / "class/c.py").unlink()
    write(tmp_path / "out/feedback/my notes.html", "mine")
    run(*arguments)
    assert sorted(path.name for path in (tmp_path / "out/feedback").iterdir()) == ["a.html", "b.html", "my notes.html"]


def test_someone_elses_files_are_never_overwritten(plain_exercise, tmp_path):
    write(tmp_path / "class/a.py", RIGHT)
    sheet = write(tmp_path / "out/grades.csv", "name,midterm\n")
    assert run("grade", plain_exercise, tmp_path / "class", "--out", tmp_path / "out").returncode == 5
    assert sheet.read_text() == "name,midterm\n"


def kill_half_way(exercise, submissions, out, students):
    judge = subprocess.Popen(
        [*COMMAND, "grade", exercise, submissions, "--out", out, "--no-cache"], stderr=subprocess.DEVNULL
    )
    wait_for(lambda: len(list(out.glob("feedback/*.html"))) >= students // 2, seconds=1500)
    judge.send_signal(signal.SIGKILL)
    judge.wait()
    assert not (out / "grades.csv").exists()


@pytest.mark.soak
def test_a_killed_run_carries_on_from_what_was_finished(plain_exercise, tmp_path):
    for number in range(24):
        write(tmp_path / f"class/sample{number:02}.py", f"{WRONG if number % 2 else RIGHT}N = {number}\n")
    kill_half_way(plain_exercise, tmp_path / "class", tmp_path / "out", 24)
    result = run_json("grade", plain_exercise, tmp_path / "class", "--out", tmp_path / "out", "--no-cache")
    assert 12 <= result["resumed"] < result["programs"] == 24
    assert [row["result"] for row in grades(tmp_path / "out").values()] == ["pass", "fail"] * 12
    run("grade", plain_exercise, tmp_path / "class", "--out", tmp_path / "whole", "--no-cache")
    assert (tmp_path / "out/grades.csv").read_bytes() == (tmp_path / "whole/grades.csv").read_bytes()


@pytest.mark.soak
def test_a_large_class_gets_right_rows_in_flat_memory_also_after_a_kill(tmp_path):
    size = 500
    samples = write_class(tmp_path / "class", whole_class(), size)
    kill_half_way("M06.1", tmp_path / "class", tmp_path / "whole", size)
    judge = subprocess.Popen(
        [*COMMAND, "grade", "M06.1", tmp_path / "class", "--out", tmp_path / "whole", "--no-cache"]
    )
    _, status, usage = os.wait4(judge.pid, 0)
    assert status == 0 and usage.ru_maxrss < 768 * 1024  # the peak of any one process, children included
    graded = grades(tmp_path / "whole")
    assert {student: row["result"] for student, row in graded.items()} == {
        student: each.result for student, each in samples.items()
    }
    assert all(
        set(graded[student]["pitfalls"].split()) <= set(each.faults) for student, each in samples.items() if each.faults
    )
