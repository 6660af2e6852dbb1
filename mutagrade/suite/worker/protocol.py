"""What the judge tells a test process. It travels by `marshal`, so it holds only built-in types."""

from __future__ import annotations

from typing import NamedTuple, TypedDict

# The stage says how far pytest has come when it takes a job.
PLAIN = "plain"  # This is a new process, in which pytest runs the tests by itself.
FRESH = "fresh"  # It has imported nothing of the project.
WARM = "warm"  # It has collected the tests.
BUILT = "built"  # It has also built the session fixtures.
SWAPPING = (BUILT, WARM)  # At these stages, the mutant's function takes the original's place in memory.

TOO_MUCH = "makes too many calls, or handles too much data, to compare"  # A watcher says this of a test.

# This holds the place of a file's line 0 among a tracer's marks, the number of its places, and whether it is a script.
TracedFile = tuple[int, int, bool]


class Allowed(TypedDict):
    """What a mutant may change outside the copy."""

    files: frozenset[str]
    trees: list[str]  # All that lies below these may change too.
    open_folders: frozenset[str]  # These take new entries under any name.
    exposed: list[str]  # Landlock has to leave these folders open, although the suite changes only a part of them.
    named: frozenset[str]  # These paths stood on the baseline's command lines.
    commands: frozenset[tuple[str, ...]]  # Only these may name an exposed folder.


class Settings(TypedDict):
    """The settings that every Python of one private environment reads as it starts."""

    tree: str  # This is the user's folder.
    copy: str
    not_copied: list[str]  # The copy only links to these folders of the tree.
    first_folders: list[str]  # Imports search these ahead of the installed packages.
    site_folders: list[str]
    last_folders: list[str]
    packages: list[str]  # These are the project's own top-level packages.
    bytecode: str  # All bytecode goes in this folder. If it is empty, bytecode stays beside the source.
    events: str
    private: list[str]  # The tests may change these folders freely.
    allowed: Allowed | None  # With None, their other changes are recorded, and only those to the tree are refused.
    traced: dict[str, TracedFile]
    marks: str


class Launch(NamedTuple):
    """The settings of one pytest process."""

    stage: str
    arguments: list[str]
    further_tests: list[str]  # These run on top of those that the arguments or the settings name.
    seed: int
    is_baseline: bool
    job_file: str
    source_files: list[str]  # These files may be mutated.
    test_files: list[str]  # The baseline has collected these.
    libraries: list[str]  # A fresh server imports these ahead of its children.
    waits_in_session: bool  # A fresh server waits just before the collection, and not before the conftests.
    session_fixtures: list[tuple[str, str]]  # Each has its name, and the first test that uses it.


class Job(NamedTuple):
    """One run of tests."""

    tests: tuple[str, ...] | None = None  # With None all run, as they always do in a plain run of a copy.
    skipped_files: tuple[str, ...] = ()
    first_failure: bool = True
    until: str | None = None  # The run stops after this test.
    ignored: tuple[str, ...] = ()  # The failures of these tests do not count.
    seed: int | None = None  # Each test draws its examples from this seed, and not from the session's.
    rechecks: tuple[bool, ...] = ()  # A test that fails runs again for each of these: with the mutant if it is True.
    # As many of these follow as are quickly done, to show that it is not flaky.
    further_rechecks: tuple[bool, ...] = ()
    steady: tuple[str, ...] = ()  # These tests have shown already that they are not flaky.
    shares_process: bool = False  # A warm child may take it after other such jobs, if those have left nothing behind.
    watches: bool = False  # Each result has what a `Watcher` saw of the test.
    described: tuple[str, int] | None = None  # The watcher puts the call at this position of this test in words.
    code_files: tuple[str, ...] = ()  # In a copy, it watches the calls of these files.


class Change(NamedTuple):
    """The mutant that a warm child finds on disk."""

    file: str
    original: str  # This file holds the original.
    owner: str  # This is the class of the function, if it has one.
    name: str
    lines: tuple[int, int]  # These are the function's first and last lines in the original.
    source: str  # This is the changed function, after enough blank lines to keep its line numbers.
