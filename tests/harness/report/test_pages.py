"""The HTML reports, in a real browser."""

import shutil

import pytest
from projects import shop
from support import ROOT, TOPOSORT, fill, write, write_zip

import mutagrade

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")]

HOSTILE_NAME = "<img src=x onerror=alert(1)>\"'"
HOSTILE_TEXT = "</pre></script><script>alert(2)</script>"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    write(folder / "class/sample_right.py", TOPOSORT)
    write(folder / "class/sample_syntax.py", "def toposort(")
    write(folder / f"class/{HOSTILE_NAME}.py", f"def toposort(root, parents):\n    raise KeyError({HOSTILE_TEXT!r})")
    for name in ("preorder", "textbook"):
        shutil.copy(ROOT / f"examples/{name}.py", folder / f"class/sample_{name}.py")
    mutagrade.grade("M06.1", folder / "class", folder / "out")
    mutagrade.matrix(mutagrade.new(folder / "runs"), mutants="named", html=folder / "out/matrix.html")
    return folder / "out"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"])


@pytest.fixture
def visit(browser):
    """Opens a page offline, and fails on any dialog, script error or further request."""
    surprises = []

    def open_page(path, **options):
        page = browser.new_page(offline=True, **options)
        page.on("dialog", lambda dialog: (surprises.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", lambda error: surprises.append(error))
        page.on("request", lambda request: request.is_navigation_request() or surprises.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    assert surprises == []


def students(page):
    return page.locator("#students tbody:visible > tr:first-child > td:first-child a").all_inner_texts()


def test_the_table_sorts_and_filters(out, visit):
    page = visit(out / "report.html")
    assert len(students(page)) == 5
    page.get_by_role("button", name="Score").click()
    page.get_by_role("button", name="Score").click()
    assert students(page)[:3] == ["sample_right", "sample_preorder", "sample_textbook"]
    page.get_by_label("Filter by name or mistake").fill("S01")
    assert students(page) == ["sample_textbook"]
    page.get_by_label("Filter by name or mistake").fill("")
    page.get_by_label("Filter by result").select_option("drift")
    assert students(page) == ["sample_syntax"]


def test_a_mistake_leads_to_its_students_and_their_drawn_counterexample(out, visit):
    page = visit(out / "report.html")
    page.locator("summary", has_text="pre-order (s02)").click()
    page.locator(".mistake a:visible").click()
    culprit = page.locator("tbody:target svg .highlight path").first
    culprit.wait_for()
    assert culprit.evaluate("path => getComputedStyle(path).strokeDasharray") != "none"  # not by colour alone
    assert "b -> a points backward" in page.locator("tbody:target").inner_text()


def test_the_search_knows_the_pages_own_labels(out, visit):
    page = visit(out / "report.html")
    page.fill("#search", "pre-order (s02)")
    assert students(page) == ["sample_preorder"]


def test_a_name_under_a_mistake_opens_each_time(out, visit):
    page = visit(out / "report.html")
    page.locator("summary", has_text="pre-order (s02)").click()
    for _ in range(2):
        page.locator(".mistake a:visible").click()
        assert page.locator("tbody:target .card").first.is_visible()
        page.locator("tbody:target button.more").click()
        page.fill("#search", "textbook")


def test_after_back_the_rows_follow_the_filter(out, visit):
    page = visit(out / "report.html")
    page.select_option("#result", "drift")
    page.get_by_role("link", name="sample_syntax").click()
    page.go_back()
    page.locator("#shown", has_text="1 of 5").wait_for()
    assert page.input_value("#result") == "drift" and students(page) == ["sample_syntax"]


def test_headings_show_that_they_sort_and_code_wraps_on_a_phone(out, visit):
    signs = visit(out / "report.html").eval_on_selector_all(
        "th button", "all => all.map(each => getComputedStyle(each, '::after').content)"
    )
    assert len(signs) == 4 and all("\u2195" in sign for sign in signs)
    page = visit(out / "feedback/sample_preorder.html", viewport={"width": 360, "height": 700})
    page.get_by_text("Reproduce it").click()
    assert page.eval_on_selector_all(
        "pre", "all => all.length && all.every(each => each.scrollWidth <= each.clientWidth)"
    )


@pytest.mark.parametrize("size", [50, pytest.param(500, marks=pytest.mark.soak)])
def test_a_large_class_with_every_kind_of_row(course, tmp_path, visit, size):
    units = {
        unit.path: unit.reference
        for name in ("S01", "S02", "S03")
        for unit in mutagrade.load(name, course=course).project.units
    }
    *_, own = units
    owed_tests = "python/tests/test_stats.py"
    units[owed_tests] = (ROOT / "examples/course/ref/learner-tests/S01" / owed_tests).read_text()
    kinds = {
        "whole": units,
        "wrong": units | {own: f"{units[own]}\n1 / 0"},
        "drift": units | {own: "def ("},
        "blocked": {own: units[own]},
    }
    archives = {kind: write_zip(tmp_path / f"{kind}.zip", files).read_bytes() for kind, files in kinds.items()}
    results = (["whole"] * 25 + ["wrong"] * 15 + ["drift"] * 6 + ["blocked"] * 4) * (size // 50)
    names = ["Jos\u00e9Sample_LATE", *(f"sample{number}" for number in range(1, size))]
    fill(
        tmp_path / "class",
        {f"{name}_{1000 + at}_{5000 + at}_hw.zip": archives[results[at]] for at, name in enumerate(names)},
    )
    mutagrade.grade("S03", tmp_path / "class", tmp_path / "out", course=course, ref_deps=["S02"], late_penalty=0.1)

    page = visit(tmp_path / "out/report.html", viewport={"width": 360, "height": 700})
    assert page.locator(".tile", has_text="median").locator("b").inner_text() == "45%"  # between 0% and 90%
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    for words, number in {
        "jose": 1,
        "late": 1,
        "1000": 1,
        "assisted": size * 40 // 50,
        "drift": size * 6 // 50,
        "blocked": size * 4 // 50,
        "": size,
    }.items():
        page.fill("#search", words)
        assert page.locator("#shown").inner_text() == f"{number} of {size}", words
    page.get_by_role("button", name="Score").click()
    assert students(page)[size // 2] == "Jos\u00e9Sample"


def test_names_and_exceptions_stay_text(out, visit):
    page = visit(out / "report.html")
    page.locator("#students").get_by_role("link", name=HOSTILE_NAME).click()
    assert page.locator("h1").inner_text() == HOSTILE_NAME and HOSTILE_TEXT in page.inner_text("body")


def test_feedback_holds_neither_the_reference_nor_other_students(out):
    page = (out / "feedback/sample_textbook.html").read_text()
    assert "recursion (s01)" in page and "sample_preorder" not in page
    assert "remaining" not in page and "colour[" not in page


def test_the_matrix_shows_marks_diffs_and_witnesses(out, visit):
    page = visit(out / "matrix.html")
    assert page.locator(".matrix tr", has_text="m01").locator("td").all_inner_texts() == [".", "D", "x"]
    card = page.locator("section#m0").text_content()
    assert "+    return list(Counter(text).items())" in card and "encode('AaA')" in card


@pytest.mark.parametrize("size", [700, pytest.param(10_000, marks=pytest.mark.soak)])
def test_a_projects_page_leads_with_its_gaps_filters_them_and_shows_them_in_the_source(tmp_path, visit, size):
    many = f"def many():\n    return {HOSTILE_TEXT!r}, [\n" + "".join(f"{n},\n" for n in range(size)) + "]\n"
    mutagrade.mutate(shop(tmp_path / "shop", {"src/shop/table.py": many}), html=tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    assert page.locator("#shown").inner_text() == f"300 of {size + 5} shown"
    page.click("#more")
    assert page.locator(".mutant:visible").count() == 600
    page.fill("#search", "calc.py adult")
    assert page.locator(".mutant:visible ins").all_inner_texts() == ["+    return age > 18", "+    return age >= 19"]
    page.locator(".mutant:visible a").first.click()
    assert page.locator(".source .gap:target").inner_text().endswith("return age >= 18")
    page.fill("#search", "")
    page.select_option("#status", "killed")
    assert page.locator(".mutant:visible").count() == 2


@pytest.mark.parametrize("name", ["report.html", "feedback/sample_preorder.html", "matrix.html"])
def test_pages_fit_a_phone_and_follow_the_colour_scheme(name, out, visit):
    backgrounds = set()
    for scheme in ("light", "dark"):
        page = visit(out / name, viewport={"width": 360, "height": 700}, color_scheme=scheme)
        for button in page.locator("button.more").all():
            button.click()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
