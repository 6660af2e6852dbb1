"""What the judge tells a test process. It travels by `marshal`, so it holds only built-in types."""

from __future__ import annotations

from typing import NamedTuple, TypedDict

# How far pytest has come when it takes a job.
PLAIN = "plain"  # a new process, in which pytest runs the tests by itself
FRESH = "fresh"  # it has imported nothing of the project
WARM = "warm"  # it has collected the tests


class Allowed(TypedDict):
    """What a mutant may change outside the copy."""

    files: frozenset[str]
    trees: list[str]  # with all that lies below them
    open_folders: frozenset[str]  # they take new entries under any name
    exposed: list[str]  # folders that Landlock has to leave open, although the suite changes only a part of them
    named: frozenset[str]  # the paths on the baseline's command lines
    commands: frozenset[tuple[str, ...]]  # only these may name an exposed folder


class Settings(TypedDict):
    """For every Python of one private environment."""

    tree: str  # the user's folder
    copy: str
    not_copied: list[str]  # the folders of the tree that the copy links to
    first_folders: list[str]  # to import from, ahead of the installed packages
    site_folders: list[str]
    last_folders: list[str]
    packages: list[str]  # the project's own, at the top level
    bytecode: str  # a folder for all of it; empty to keep it beside the source
    events: str
    private: list[str]  # what the tests may change freely
    allowed: Allowed | None  # None to record their other changes, and refuse only those to the tree
    traced: dict[str, tuple[int, int]]  # as `Tracer` takes it
    marks: str


class Launch(NamedTuple):
    """For one pytest process."""

    stage: str
    arguments: list[str]
    further_tests: list[str]  # on top of those that the arguments or the settings name
    seed: int
    is_baseline: bool
    job_file: str
    source_files: list[str]  # that may be mutated
    libraries: list[str]  # for a fresh server to import ahead of its children
    waits_in_session: bool  # a fresh server waits just before the collection, and not before the conftests


class Job(NamedTuple):
    """One run of tests."""

    tests: tuple[str, ...] | None = None  # With None all run, as they always do in a plain run of a copy.
    skipped_files: tuple[str, ...] = ()
    first_failure: bool = True
    until: str | None = None  # the test after which to stop
    ignored: tuple[str, ...] = ()  # The failures of these tests do not count.
    seed: int | None = None  # A confined run draws its examples from this seed, and not from the session's.
    rechecks: tuple[bool, ...] = ()  # a test that fails runs again for each: with the mutant, or without
    further_rechecks: tuple[bool, ...] = ()  # then as many of these as are quickly done, to show that it is not flaky
    steady: tuple[str, ...] = ()  # the tests that have shown that


class Change(NamedTuple):
    """The mutant that a warm child finds on disk."""

    file: str
    original: str  # a file that holds the original
    owner: str  # the class of the function, if any
    name: str
    lines: tuple[int, int]  # the function's first and last in the original
    source: str  # of the changed function, at its own lines
