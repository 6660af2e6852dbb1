"""From the rows back to the platform: the gradebook, late work, overrides, and edits by hand."""

import csv
import io
import re
import shutil
from contextlib import ExitStack

import pytest
from support import RIGHT, ROOT, TOPOSORT, WRONG, edit, fill, grades, notebook, run, sheet, write, write_zip

import mutagrade
from mutagrade.classroom.gradebook import Gradebook
from mutagrade.classroom.people import Person
from mutagrade.classroom.register import read_overrides
from mutagrade.classroom.roster import read_roster

CANVAS = [
    ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "HW 1 (41)", "HW 10 (42)", "Current Score"],
    ["", "", "", "", "", "Manual Posting", "", ""],
    ["    Points Possible", "", "", "", "", "10.00", "5.00", "(read only)"],
    ["Sample, Ána", "1001", "001002", "ana", "S1", "", "4.50", "90.00"],
    ["Sample, Bo", "1002", "001001", "bo", "=S2\nevening", "", "EX", ""],
    ["Sample, Cy", "1003", "", "cy", "S1", "", "", ""],
]
CLASS = {"sampleana_1001_1_runs.py": RIGHT, "samplebo_LATE_1002_2_runs.py": RIGHT, "sampledi_1004_3_runs.py": WRONG}


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def with_column(rows, column, cells):
    return [[*row[:column], cell, *row[column + 1 :]] for row, cell in zip(rows, cells, strict=True)]


def imported_by_canvas(path):
    """The grades by student and assignment id, under the rules of Canvas's importer."""
    header, *rows = csv.reader(io.StringIO(path.read_bytes().decode("utf-8"), newline=""))
    assert "Student" in header[0] and "ID" in header[1] and {len(row) for row in rows} == {len(header)}
    section = header.index("Section")
    assert header[2:section] in ([], ["SIS Login ID"], ["SIS User ID", "SIS Login ID"])
    assignments = {at: match[1] for at, title in enumerate(header) if (match := re.search(r" \((\d+)\)$", title))}
    students = [row for row in rows if "Points Possible" not in row[0] and row[1]]
    assert all(re.fullmatch(r"|EX|\d+(\.\d\d?)?", row[at]) for row in students for at in assignments)
    return {(row[1], number): row[at] for row in students for at, number in assignments.items()}


@pytest.fixture
def grade(plain_exercise, tmp_path):
    fill(tmp_path / "class", CLASS)
    write(tmp_path / "canvas.csv", as_csv(CANVAS).encode())

    def run_grade(*flags):
        done = run("grade", plain_exercise, "class", "--out", "out", *flags, cwd=tmp_path, COLUMNS="500")
        return done.returncode, " ".join((done.stdout + done.stderr).split())

    return run_grade


def test_one_column_is_filled_and_whoever_is_left_over_is_listed(grade, tmp_path):
    code, said = grade("--gradebook", "canvas.csv", "--column", "hw 1", "--points", "10", "--late-penalty", "0.2")
    assert code == 0 and "as it was: Sample, Cy No row of their own in the gradebook: sampledi" in said
    expected = with_column(CANVAS, 5, ["HW 1 (41)", "Manual Posting", "10.00", "10.00", "8.00", ""])
    assert sheet(tmp_path / "out/gradebook.csv") == expected and sheet(tmp_path / "canvas.csv") == CANVAS
    late = grades(tmp_path / "out")["samplebo"]
    assert (late["score"], late["earned"]) == ("0.8000", "1.0000")
    assert "before the penalty was 100%" in (tmp_path / "out" / late["feedback"]).read_text()

    assert sheet(tmp_path / "out/unmatched.csv")[1:] == [["Sample, Cy", "no submission"], ["sampledi", "no row"]]

    code, said = grade("--column", "HW 10")
    assert [row[6] for row in sheet(tmp_path / "out/gradebook.csv")[3:]] == ["5.00", "EX", ""]
    assert "replaces 1 grade" in said and "samplebo is excused" in said
    assert "canvas.csv --late-penalty 0.2. Give" in said and grades(tmp_path / "out")["samplebo"] == late


def test_a_regrade_keeps_its_terms_until_others_are_given(grade, tmp_path):
    absent = [[f"Sample, {number}", str(number), "", "", "S1", "", "", ""] for number in range(2000, 4500)]
    write(tmp_path / "canvas.csv", as_csv(CANVAS + absent).encode())
    said = grade("--gradebook", "canvas.csv", "--column", "HW 1", "--points", "20", "--late-penalty", "0.5")[1]
    assert "2,501 students, listed in unmatched.csv" in said and len(said) < 1000
    (tmp_path / "canvas.csv").unlink()
    assert "--column 'HW 1' --points 20.0" in grade("--late-penalty", "0")[1]
    assert [row[5] for row in sheet(tmp_path / "out/gradebook.csv")[3:6]] == ["20.00", "20.00", ""]


def test_an_override_by_name_is_refused_if_a_namesake_handed_nothing_in(grade, tmp_path):
    write(tmp_path / "canvas.csv", as_csv([*CANVAS, ["Sample, Bo", "1009", "", "", "S1", "", "", ""]]).encode())
    write(tmp_path / "set.csv", 'student,score,reason\n"Sample, Bo",1,on paper\n')
    code, said = grade("--gradebook", "canvas.csv", "--column", "HW 1", "--overrides", "set.csv")
    assert code == 5 and "fits several students" in said


@pytest.mark.soak
def test_eight_students_go_from_a_canvas_download_to_its_gradebook(tmp_path):
    files = {
        "samplea_1001_5001_graph.py": TOPOSORT,
        "samplea_1001_5002_test_graph.py": "from graph import toposort",
        "sampleb_1002_5003_hw3.ipynb": notebook(TOPOSORT),
        "samplec_LATE_1003_5004_graph.ipynb": notebook("%matplotlib inline", TOPOSORT, "print(toposort(1, list))"),
        "sampled_1004_5005_graph.py": f"{TOPOSORT}\nname = input()\nprint(toposort(name, list))",
        "samplee_1005_5006_graph.py": TOPOSORT.replace("parents", "get_parents"),
        "samplef_LATE_1006_5007_graph-1.py": f"{TOPOSORT}\nprint(toposort(1, lambda node: []))",
        "sampleg_1007_5009_graph.py": (ROOT / "examples/preorder.py").read_text() + "\ntoposort(1, None)",
        "sampleh_1008_5010_graph.py": f"{TOPOSORT}\nif __name__ == '__main__':\n    input()",
    }
    rows = [
        [f"Sample, {name}", str(number), "", "", "S1", "", "1", ""] for number, name in enumerate("ABCDEFGHI", 1001)
    ]
    export = write(tmp_path / "canvas.csv", as_csv(CANVAS[:3] + rows).encode())
    download = shutil.make_archive(tmp_path / "download", "zip", fill(tmp_path / "class", files))
    mutagrade.grade("M06.1", download, tmp_path / "out", lenient=True, gradebook=export, column="HW 1", points=10)
    imported = imported_by_canvas(tmp_path / "out/gradebook.csv")
    assert [imported[row[1], "41"] for row in rows] == [*["10.00"] * 6, "7.89", "10.00", ""]
    assert {imported[row[1], "42"] for row in rows} == {"1"}


@pytest.mark.slow
def test_overrides_show_and_survive_a_regrade(grade, tmp_path):
    write(tmp_path / "set.csv", 'student,score,reason\n1002,0.9,extension\n"Sample, Cy",75%,=by mail\n')
    gradebook = ("--gradebook", "canvas.csv", "--column", "HW 1", "--late-penalty", "0.5")
    for flags in (("--overrides", "set.csv"), ()):
        assert grade(*gradebook, *flags)[0] == 0
        rows = grades(tmp_path / "out")
        assert [(rows[name]["score"], rows[name]["override"]) for name in ("samplebo", "Sample, Cy")] == [
            ("0.9000", "extension"),
            ("0.7500", "'=by mail"),
        ]
        assert [row[5] for row in sheet(tmp_path / "out/gradebook.csv")[3:]] == ["10.00", "9.00", "7.50"]
        assert "extension" in (tmp_path / "out/feedback/samplebo.html").read_text()
    grade("--overrides", write(tmp_path / "none.csv", "student,score,reason\n"))
    assert [row[5] for row in sheet(tmp_path / "out/gradebook.csv")[3:]] == ["10.00", "5.00", ""]


@pytest.mark.parametrize("name", ["grades.csv", "gradebook.csv"])
@pytest.mark.slow
def test_a_sheet_that_was_edited_by_hand_is_never_replaced(name, grade, tmp_path):
    flags = ("--gradebook", "canvas.csv", "--column", "HW 1")
    grade(*flags)
    edit(tmp_path / "out" / name, "1001", "1001 ")
    code, said = grade(*flags)
    assert code == 5 and "was edited" in said and "1001 " in (tmp_path / "out" / name).read_text()


@pytest.mark.slow
def test_an_edit_in_a_folder_of_the_first_release_is_kept(tmp_path):
    release = ROOT / "tests/harness/release_1"
    out = shutil.copytree(release / "results", tmp_path / "out")
    edit(out / "grades.csv", "drift,0.0000", "drift,0.5000")
    edited = (out / "grades.csv").read_bytes()
    report = mutagrade.grade(shutil.copytree(release / "runs", tmp_path / "runs"), release / "class", out)
    assert (out / "grades.before.csv").read_bytes() == edited and "grades.before.csv" in report.warnings[0]


@pytest.mark.parametrize(
    ("flags", "overrides", "cause"),
    [
        ("--column HW", None, "Add --gradebook"),
        ("--gradebook canvas.csv", None, "Add --column"),
        ("--gradebook lost.csv --column HW", None, "lost.csv: No such file"),
        ("--gradebook canvas.csv --column HW", None, "It has: HW 1 (41), HW 10 (42)"),
        ("--gradebook canvas.csv --column ID", None, "has no column 'ID' for grades"),
        ("--gradebook other.csv --column HW", None, "no cell of the gradebook would be filled"),
        ("--gradebook other.csv --column Exam", None, "1,000 points can be read in two ways"),
        ("--encoding klingon", None, "--encoding 'klingon' is not known"),
        ("--late-penalty 20", None, "a share from 0 to 1"),
        ("", "nobody,1,", "line 2: 'nobody' is not among the submissions"),
        ("", "1001,80,", "line 2: the score is '80'"),
        ("", "1001,0,8", "line 2: a cell seems to be split"),
        ("", "Sample, Ana,1,why", "line 2: a cell seems to be split"),
        ("", '1001,1,"why\n1002,0,', "line 2: this is not CSV"),
        ("", "1001,1,\nÁna Sample,0,", "line 3: 'Ána Sample' has another score"),
    ],
)
def test_bad_input_stops_the_run_before_anything_is_written(flags, overrides, cause, grade, tmp_path):
    write(tmp_path / "other.csv", 'Student,ID,HW (1),Exam (2)\nPoints Possible,,10,"1,000"\nSample,7,,\n')
    given = (
        ["--overrides", write(tmp_path / "set.csv", f"student,score,reason\n{overrides}\n").name] if overrides else []
    )
    code, said = grade(*flags.split(), *given)
    assert code == 5 and cause in said and not (tmp_path / "out").exists()


SAVED_AS = {
    "with a byte order mark": lambda rows: as_csv(rows).encode("utf-8-sig"),
    "by Excel on Windows": lambda rows: as_csv(rows).encode("cp1252"),
    "as Unicode text": lambda rows: as_csv(rows, delimiter="\t").encode("utf-16"),
    "with semicolons": lambda rows: f"sep=;\r\n{as_csv(rows, delimiter=';')}".encode(),
    "on an old Mac": lambda rows: as_csv(rows, lineterminator="\r", quoting=csv.QUOTE_ALL).encode(),
    "under a title": lambda rows: as_csv([["Autumn"], [], *rows]).encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_sheets_are_read_as_spreadsheets_save_them(form, tmp_path):
    gradebook = Gradebook(write(tmp_path / "a.csv", SAVED_AS[form](CANVAS)), "HW 1", None, "cp1252")
    filled = io.StringIO(gradebook.filled({1: 0.5}).decode("utf-8-sig"), newline="")
    rows = list(csv.reader(filled, delimiter=";" if "semicolons" in form else ","))
    assert rows == with_column(CANVAS, 5, ["HW 1 (41)", "Manual Posting", "10.00", "", "5.00", ""])

    listed = [["Reason ", "SCORE", "Student"], ["ill, then late", "0,8", "Ána"], ["", "", ""]]
    (override,) = read_overrides(write(tmp_path / "b.csv", SAVED_AS[form](listed)), "cp1252")
    assert (override.student, override.score, override.reason) == ("Ána", 0.8, "ill, then late")


def test_decimal_commas_stay_commas_and_a_total_is_no_student(tmp_path):
    export = write(tmp_path / "a.csv", "Student;ID;Section;HW (1)\nPoints Possible;;;7,50\nSample;1.001;S;\nTotal;;;\n")
    gradebook = Gradebook(export, "HW", None, None)
    assert gradebook.matcher.rows_of(Person("", ("",), "1001", "canvas")) == [0]
    assert gradebook.filled({0: 1}).endswith(b"Sample;1.001;S;7,50\nTotal;;;\n") and len(gradebook.people) == 1


MOODLE = "Identifier,Full name,Group,Grade,Maximum Grade\nParticipant 7,Ana Sample,T,,20\nParticipant 8,Bo Sample,T,,20"
TRANSLATED = "Kennung,Vollständiger Name,Bewertung\nTeilnehmer/in7,Ana Sample,\nTeilnehmer/in8,Bo Sample,"
STRAY_CELLS = """Identifier,Full name,Username,Grade,Online text
Participant 101,Ana Sample,ana.sample,,
Participant 102,Ana Sample,ana.sample2,,
Participant 103,Cy Sample,u103,,Di Sample
Participant 104,Di Sample,u104,,"""
GERMAN = """ID,Vollständiger Name,Anmeldename,Gruppe,Bewertung,Bestwertung
Teilnehmer/in7,Ana Sample,ana.sample,Sample Team,,"20,00"
Teilnehmer/in8,Bo Sample,bo.sample,Sample Team,,"20,00"
"""
GROUPS = 'Name,ID,Group,HW (1)\n"Sample, Ana",1,Team 1,\n"Sample, Bo",2,Team 1,\n"Sample, Cy2",3,Team 2,\nDi,23,,'
BRIGHTSPACE = (
    "OrgDefinedId,Username,Last Name,First Name,HW Points Grade <Numeric MaxPoints:20>,End-of-Line Indicator\n"
    "#007,#ana,Sample,Ana,,#\n#008,#bo,Sample,Bo,,#\n#009,#bo2,Sample,Bo,,#"
)
BLACKBOARD = "Last Name,First Name,Username,HW [Total Pts: 20 Score] |55\nSample,Ana,sample_a,\nSample,Bo,sample_b,"


@pytest.mark.parametrize(
    ("export", "column", "student", "rows"),
    [
        (MOODLE, "Grade", ("moodle", "8", "Participant"), [1]),
        (MOODLE, "Grade", ("moodle", "9", "Bo Sample"), []),
        (MOODLE, "Grade", ("moodle", "8", "T"), [0, 1]),
        (TRANSLATED, "Bewertung", ("moodle", "8", "Bo Sample"), [1]),
        (BRIGHTSPACE, "HW", ("brightspace", "555", "Ána Sample"), [0]),
        (BRIGHTSPACE, "HW", ("brightspace", "555", "Bo Sample"), []),
        (BRIGHTSPACE, "HW Points Grade", ("brightspace", "9", "Bo Sample"), [2]),
        (BRIGHTSPACE, "HW", ("plain", "", "bo2"), [2]),
        (BLACKBOARD, "HW", ("blackboard", "sample_b", "sample_b"), [1]),
        (as_csv(CANVAS), "HW 1", ("gradescope", "1001", "Another Spelling"), [1]),
        (as_csv(CANVAS), "HW 1", ("plain", "", "cy_sample"), [2]),
        (as_csv(CANVAS), "HW 1", ("gradescope", "1001", "Cy Sample"), []),
        (as_csv(CANVAS), "HW 1", ("plain", "", "1002"), []),
        (BRIGHTSPACE, "HW", ("brightspace", "8", "Ana Sample"), [0]),
        (BRIGHTSPACE, "HW", ("brightspace", "8", "Someone Else"), []),
        (MOODLE, "Grade", ("moodle", "8", "Another team"), []),
        (MOODLE.replace(",T,", ",T/1,"), "Grade", ("moodle", "8", "T_1"), [0, 1]),
        (TRANSLATED, "Bewertung", ("moodle", "8", "Teilnehmer_in"), [1]),
        (STRAY_CELLS, "Grade", ("moodle", "102", "Ana Sample"), [1]),
        (STRAY_CELLS, "Grade", ("moodle", "104", "Di Sample"), [3]),
        (STRAY_CELLS, "Grade", ("moodle", "105", "Di Sample"), []),
        (GERMAN, "Bewertung", ("moodle", "8", "Bo Sample"), [1]),
        (GERMAN, "Bewertung", ("moodle", "9", "Bo Sample"), []),
        (GERMAN, "Bewertung", ("moodle", "7", "Sample Team"), [0, 1]),
        (GROUPS, "HW", ("canvas", "2", "team1"), [0, 1]),
        (GROUPS, "HW", ("canvas", "2", "samplebo"), [1]),
        (GROUPS, "HW", ("canvas", "3", "team1"), [2]),
        (GROUPS, "HW", ("canvas", "23", "sample_cy"), [2]),
    ],
    ids=range(28),
)
def test_a_submission_finds_its_row_or_none(export, column, student, rows, tmp_path):
    platform, number, name = student
    gradebook = Gradebook(write(tmp_path / "a.csv", export.encode()), column, 20, None)
    assert gradebook.matcher.rows_of(Person(name, (name,), number, platform)) == rows
    assert bool(gradebook.warnings) == export.startswith("Student")  # only Canvas's says that it is worth 10


@pytest.mark.parametrize(
    ("export", "column", "label", "cell"),
    [
        (GERMAN, "Bewertung", "Ana Sample", '"10,00"'),
        ("ID,ステータス,評点,最大評点\n参加者7,提出済み,,20.00\n", "評点", "参加者7", "10.00"),
        ("Identifier,Status,Grade,Maximum grade\nParticipant 7,Submitted,,20\n", "Grade", "Participant 7", "10.00"),
        ("Student,ID,HW (1)\nPoints Possible,,1.000E+01\nSample,7,\n", "HW", "Sample", "5.00"),
        ('Student,ID,HW (1)\nPoints Possible,,"1,000.00"\nSample,7,\n', "HW", "Sample", "500.00"),
    ],
    ids=["German", "Japanese and anonymous", "anonymous", "an exponent", "thousands"],
)
def test_the_students_and_the_points_are_read_in_any_form(export, column, label, cell, tmp_path):
    gradebook = Gradebook(write(tmp_path / "a.csv", export.encode()), column, None, None)
    assert gradebook.people[0].label == label and f",{cell}" in gradebook.filled({0: 0.5}).decode()


NAMES = {
    "cp949": ["김견본", "이견본", "박견본"],
    "cp932": ["見本 太郎", "見本 花子", "見本 ソラ"],
    "gb18030": ["王样本", "李样本", "张样本"],
    "cp1252": ["José Sample", "Jürgen Sample"],
    "cp1251": ["Анна Образец", "Борис Образец", "Юлия Образец"],
}


@pytest.mark.parametrize("encoding", NAMES)
def test_a_sheet_in_a_code_page_is_read_rightly_or_refused(encoding, tmp_path):
    rows = [["Student", "ID", "HW (1)"], *([name, str(at), ""] for at, name in enumerate(NAMES[encoding]))]
    export = write(tmp_path / "a.csv", as_csv(rows).encode(encoding))
    assert [each.name for each in Gradebook(export, "HW", 1, encoding).people] == NAMES[encoding]
    try:
        assert [each.name for each in Gradebook(export, "HW", 1, None).people] == NAMES[encoding]
    except mutagrade.UsageError as error:
        assert "--encoding" in str(error)


@pytest.mark.parametrize("encoding", ["cp949", "cp932", "gb18030"])
def test_names_in_a_zip_from_windows_are_read_rightly_or_refused(encoding, plain_exercise, tmp_path):
    names = [name.encode(encoding) for name in NAMES[encoding]]
    places = [f"{at}".ljust(len(name), "~") for at, name in enumerate(names)]
    data = write_zip(tmp_path / "class.zip", {f"{place}/runs.py": RIGHT for place in places}).read_bytes()
    for place, name in zip(places, names, strict=True):
        data = data.replace(place.encode(), name)
    exercise, download = mutagrade.load(plain_exercise), write(tmp_path / "class.zip", data)
    for given in (encoding, None):
        with ExitStack() as stack:
            try:
                roster = read_roster(exercise, download, tmp_path / "out", stack, encoding=given)
                assert {each.student for each in roster.submissions} == set(NAMES[encoding])
            except mutagrade.UsageError as error:
                assert given is None and "--encoding" in str(error)


def test_the_name_and_the_id_of_an_override_must_agree(grade, tmp_path):
    write(tmp_path / "set.csv", 'name,id,score,reason\n"Sample, Ana",1002,0.5,regrade\n')
    code, said = grade("--gradebook", "canvas.csv", "--column", "HW 1", "--overrides", "set.csv")
    assert code == 5 and "1002 is the id of samplebo" in said


def test_canvas_names_without_an_extension_and_from_a_quiz(plain_exercise, tmp_path):
    files = ("samplea_1001_1_runs.py", "samplea_1001_2_Makefile", "sample_b1002_question_22_3_runs.py")
    download = fill(tmp_path / "class", dict.fromkeys(files, RIGHT))
    with ExitStack() as stack:
        found = read_roster(mutagrade.load(plain_exercise), download, tmp_path / "out", stack).submissions
    assert [(each.student, each.id) for each in found] == [("sample_b", "1002"), ("samplea", "1001")]
