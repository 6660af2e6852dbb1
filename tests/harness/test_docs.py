"""The docs are run as a reader would follow them.

In a `console` block, each `$` line is run, and each line below it must be in its output (`...` skips).
A command ends in `# exits N` unless it exits 0. A block with title="FILE" is added to that file, and any
other `python` block is run.
"""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MARKS = {"strategies.md": (), "probes.md": (), "projects.md": pytest.mark.soak}  # Every other page is a slow test.
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def follow(page, folder):
    """Returns how many steps ran."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    steps = 0
    for language, title, body in BLOCK.findall(page.read_text()):
        if title:
            (folder / title).parent.mkdir(exist_ok=True)
            with (folder / title).open("a") as file:
                file.write(f"\n{body}")
        elif language == "python":
            subprocess.run([sys.executable, "-c", body], cwd=folder, check=True)
            steps += 1
        for step in re.split(r"^\$ ", body, flags=re.MULTILINE)[1:] if language == "console" else ():
            command, *shown = step.splitlines()
            done = subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
            assert done.returncode == int(command.partition("# exits ")[2] or 0), command + done.stdout + done.stderr
            for piece in (piece.strip() for line in shown for piece in line.split("...")):
                assert piece in done.stdout + done.stderr, command
            folder /= command[3:] if command.startswith("cd ") else ""
            steps += 1
    return steps


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=MARKS.get(page.name, pytest.mark.slow))
        for page in PAGES
        if re.search(r"^```(console|python)$", page.read_text(), re.MULTILINE)
    ],
)
def test_the_commands_on_a_page_do_what_it_shows(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    assert follow(page, tmp_path) > 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_make_targets_exist(page):
    text = page.read_text()
    assert [link for link in re.findall(r"\]\(([^)#]+)", text) if not (page.parent / link).exists()] == []
    for link, anchor in re.findall(r"\]\(([^)#]+)#([\w-]+)\)", text):
        headings = re.findall(r"^#+ (.*)", (page.parent / link).read_text(), re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-").lower() for each in headings], link
    targets = set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE))
    assert set(re.findall(r"(?:^|`)make ([a-z][\w-]*)", text, re.MULTILINE)) <= targets


def test_the_generated_parts_are_current():
    regenerated = runpy.run_path(str(ROOT / "docs/generate.py"))["regenerated"]
    assert [page.name for page in PAGES if regenerated(page.read_text()) != page.read_text()] == [], "Run `make docs`."


def test_the_manual_stays_short():
    words = [word for page in PAGES for word in page.read_text().split()]
    assert len(words) <= 16_000
