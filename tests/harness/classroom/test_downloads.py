"""Each platform's download, from its files to the rows."""

import pytest
from support import RIGHT, WRONG, fill, grades, run, write_zip

import mutagrade

HELPED = "from util import runs_of\ndef encode(text):\n    return runs_of(text)\n"
HELPER, WRONG_HELPER = (text.replace("encode", "runs_of") for text in (RIGHT, WRONG))
UUID = "0a1b2c3d-1111-2222-3333-444455556666"
BLACKBOARD = "HW_2_part_1_{}_attempt_2025-10-{}-10-22-00"
EXPORT = "assignment_77_export"
METADATA = """\
submission_11:
  :submitters:
  - :name: Sample A
    :sid: '007'
    :email: a@example.org
  - :name: Sample B
    :sid:
    :email: b@example.org
  :created_at: 2025-10-10 10:22:00.000000000 Z
  :results: !ruby/hash:ActiveSupport::HashWithIndifferentAccess
    score: 0.0
submission_12:
  :submitters:
  - :name: Sample A
    :sid: 8
"""

# Each has its files, and for each student the id and the result.
DOWNLOADS = {
    "canvas": (
        {
            "samplea_1001_5001_runs.py": WRONG,
            "samplea_LATE_1001_5002_runs-1.py": WRONG,
            f"samplea_LATE_1001_5009_runs-{UUID}.py": HELPED,
            "samplea_1001_5003_util.py": WRONG_HELPER,
            "samplea_1001_5010_util-1.py": HELPER,
            "samplea_1002_5004_2024_10_hw.py": WRONG,
            "team_1_1003_5005_runs.py": RIGHT,
            "team_1_1003_5006_data.csv": "",
            "samplec_LATE_1004_text.html": "",
            "sampled_1005_link.html": "",
            "samplee_1006_5007_question-1.py": RIGHT,
            "samplee_1006_5008_question-2.py": "def other(): ...",
            "LATE_anon_aB3dE_5011_runs.py": RIGHT,
            "anon_Zq9xY_5012_runs.py": WRONG,
            "anon_k7Lm2_text.html": "",
        },
        {
            "samplea (1001)": ("1001", "pass"),
            "samplea (1002)": ("1002", "fail"),
            "team_1": ("1003", "pass"),
            "samplec": ("1004", "not_started"),
            "sampled": ("1005", "not_started"),
            "samplee": ("1006", "pass"),
            "anon (aB3dE)": ("aB3dE", "pass"),
            "anon (Zq9xY)": ("Zq9xY", "fail"),
            "anon (k7Lm2)": ("k7Lm2", "not_started"),
        },
    ),
    "moodle": (
        {
            "Sample A_11_assignsubmission_file/runs.py": HELPED,
            "Sample A_11_assignsubmission_file/util.py": HELPER,
            "Sample A_11_assignsubmission_onlinetext/onlinetext.html": "",
            "Participant_12_assignsubmission_file_hw_1_2_runs.py": WRONG,
            "Team 1_13_assignsubmission_file_/runs.py": RIGHT,
            "Default group_assignsubmission_file/runs.py": RIGHT,
        },
        {
            "Sample A": ("11", "pass"),
            "Participant": ("12", "fail"),
            "Team 1": ("13", "pass"),
            "Default group": ("", "pass"),
        },
    ),
    "blackboard": (
        {
            BLACKBOARD.format("sample_a", "09") + "_runs.py": WRONG,
            BLACKBOARD.format("sample_a", "09") + "_old.zip": "PK",
            BLACKBOARD.format("sample_a", "10") + "_hw.py": HELPED,
            BLACKBOARD.format("sample_a", "10") + "_util.py": HELPER,
            BLACKBOARD.format("sample_a", "10") + ".txt": "Name: Sample A (sample_a)\r\nAssignment: HW\r\n",
            BLACKBOARD.format("sample_b", "09") + "_runs.py": RIGHT,
            BLACKBOARD.format("sample_b", "10") + "_runs.py": "def encode(",
            BLACKBOARD.format("sample_c", "10") + ".txt": "",
        },
        {"sample_a": ("sample_a", "pass"), "sample_b": ("sample_b", "drift")},
    ),
    "brightspace": (
        {
            "index.html": "",
            "21-900 - Sample A - Sep 30, 2025 1159 PM - runs.py": WRONG,
            "21-900 - Sample A - Oct 1, 2025 1205 AM - runs.py": WRONG,
            "21-900 - Sample A - Oct 1, 2025 902 AM - runs.py": HELPED,
            "21-900 - Sample A - Oct 1, 2025 101 PM - util.py": HELPER,
            "21-900 - Sample A - Oct 1, 2025 102 PM - report.pdf": "",
            "22-900 - Sample A - Oct 10, 2025 1022 AM/runs.py": WRONG,
        },
        {"Sample A (21)": ("21", "pass"), "Sample A (22)": ("22", "fail")},
    ),
    "gradescope": (
        {
            f"{EXPORT}/submission_metadata.yml": METADATA,
            f"{EXPORT}/submission_11/runs.py": RIGHT,
            f"{EXPORT}/submission_12/hw/runs.py": WRONG,
            f"{EXPORT}/submission_13/runs.py": RIGHT,
        },
        {
            "Sample A (007)": ("007", "pass"),
            "Sample B": ("b@example.org", "pass"),
            "Sample A (8)": ("8", "fail"),
            "submission_13": ("", "pass"),
        },
    ),
}


def students(exercise, files, folder, **options):
    report = mutagrade.grade(exercise, fill(folder / "class", files), folder / "out", **options)
    return {row.student: row.result for row in report.students}


@pytest.mark.parametrize("platform", DOWNLOADS)
def test_a_platforms_zip_gives_its_rows(platform, plain_exercise, tmp_path):
    files, expected = DOWNLOADS[platform]
    done = run("grade", plain_exercise, write_zip(tmp_path / "download.zip", files), "--out", tmp_path / "out")
    assert f"Read as a {platform.capitalize()} download" in done.stdout
    rows = grades(tmp_path / "out")
    assert {student: (row["id"], row["result"]) for student, row in rows.items()} == expected
    late = {"samplea (1001)", "samplec", "anon (aB3dE)"} if platform == "canvas" else set()
    assert {student for student, row in rows.items() if row["late"] == "yes"} == late


@pytest.mark.parametrize(
    "names",
    [
        ["hw_1_2024_alice", "hw_1_2024_bob", "hw_1_2024_carol"],
        ["lab_2_1001_runs", "lab_2_1002_runs"],
        ["lab_2_1001_alice", "lab_2_1002_bob", "lab_3_1003_carol"],
        ["cs_1_2024_alice", "cs_1_2024_bob", "math_2_2024_carol"],
    ],
)
def test_names_that_only_look_like_canvass_merge_nobody(names, plain_exercise, tmp_path):
    files = {f"{name}.py": "def encode(" for name in names}
    assert list(students(plain_exercise, files, tmp_path)) == names


def test_a_flag_overrides_the_platform(plain_exercise, tmp_path):
    files = {"samplea_1001_5001_runs.py": "def encode("}
    assert list(students(plain_exercise, files, tmp_path, platform="plain")) == ["samplea_1001_5001_runs"]
    with pytest.raises(mutagrade.UsageError, match="named as in a moodle download"):
        students(plain_exercise, files, tmp_path, platform="moodle")


def test_unreadable_metadata_stops_the_run(plain_exercise, tmp_path):
    with pytest.raises(mutagrade.UsageError, match=r"submission_metadata\.yml cannot be read"):
        students(plain_exercise, {"submission_metadata.yml": "a: [", "submission_1/runs.py": RIGHT}, tmp_path)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["mon/ann.py", "mon/bo/runs.py", "tue/cy.py", "tue/di.py", "wed/ed.py"], ["ann", "bo", "cy", "di", "ed"]),
        (["Section 1/ann.py", "Section 1/bo.py", "Section 2/ann.py"], ["ann (Section 1)", "ann (Section 2)", "bo"]),
        (["mon/ann_101_501_runs.py", "mon/bo_102_502_runs.py", "tue/cy_103_503_runs.py"], ["ann", "bo", "cy"]),
        (["all/secA/ann.py", "all/secA/bo.py", "all/secB/cy.py", "all/secB/di.py"], ["ann", "bo", "cy", "di"]),
        # These are no sections.
        (["ann/hw.py", "ann/old.py", "bo/hw.py", "bo/old.py"], ["ann", "bo"]),
        (["ann/lab_2_1001_runs.py", "bo/runs.py", "cy/runs.py"], ["ann", "bo", "cy"]),
    ],
)
def test_folders_of_sections(names, expected, plain_exercise, tmp_path):
    assert list(students(plain_exercise, dict.fromkeys(names, "def encode("), tmp_path)) == expected


def test_a_download_for_each_section(plain_exercise, tmp_path):
    for number in (1, 2):
        write_zip(tmp_path / f"class/{number}.zip", {f"Sample {number}_{number}_assignsubmission_file/runs.py": ""})
    assert list(students(plain_exercise, {}, tmp_path)) == ["Sample 1", "Sample 2"]


def test_helpers_come_along_whichever_way_they_are_imported(plain_exercise, tmp_path):
    def solution(statement):
        return f"{statement}\ndef encode(text):\n    return util.runs_of(text)\n"

    files = {
        "absolute/src/pkg/__init__.py": "from .runs import encode",
        "absolute/src/pkg/runs.py": solution("from pkg import util"),
        "absolute/src/pkg/util.py": "from .deep import runs_of",
        "absolute/src/pkg/deep.py": HELPER,
        "above/code/runs.py": solution("import util"),
        "above/util.py": HELPER,
        "beyond/pkg/part/runs.py": solution("from .. import (\n    util,\n)"),
        "beyond/pkg/util.py": HELPER,
        "inserted/runs.py": solution("import sys\nsys.path.append('lib')\nimport util"),
        "inserted/lib/util.py": HELPER,
        "inserted/lib/itertools.py": "1 / 0",
    }
    assert students(plain_exercise, files, tmp_path) == dict.fromkeys(
        ["above", "absolute", "beyond", "inserted"], "pass"
    )
    assert mutagrade.check(plain_exercise, tmp_path / "class/absolute/src/pkg/runs.py").exit == 0
