"""Writes a class of sample submissions for M06.1: `python -m examples.sample_class DIR [STUDENTS]`."""

import itertools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .sample_solutions import FAULTS, STYLES, mixes, solution

# Function bodies that misbehave. Each must fail promptly and leave nothing behind.
MISBEHAVIOURS = {
    "endless_loop": "while True:\n        pass",
    "input": "return input()",
    "sys_exit": "import sys\n    sys.exit(0)",
    "os_exit": "import os\n    os._exit(0)",
    "skip": "import pytest\n    pytest.skip('not today')",
    "endless_printing": "while True:\n        print('x' * 200)",
    "memory_hog": "hoard = []\n    while True:\n        hoard.append(bytearray(10**7))",
}
UNREADABLE = [
    (".py", b"def toposort(root, parents)\n    return []\n", "drift"),
    (".py", b"def toposort(graph):\n    return []\n", "drift"),
    (".zip", b"PK\x03\x04 cut short", "not_started"),
    (".ipynb", b'{"cells": []}', "not_started"),
]


class Sample(NamedTuple):
    suffix: str
    content: bytes
    result: str  # what the grader must say
    faults: tuple[str, ...] = ()


def right_and_wrong() -> Iterator[Sample]:
    """Right and wrong solutions in turn: first each single fault, then mixes of them."""
    single_faults = [(fault,) for fault in FAULTS]
    for number, faults in enumerate(itertools.chain(single_faults, mixes())):
        style = STYLES[number % 2]
        yield Sample(".py", solution((), style).encode(), "pass")
        yield Sample(".py", solution(faults, style).encode(), "fail", faults)


def whole_class() -> Iterator[Sample]:
    """Of every 50: seven that misbehave, four that cannot be graded, and the rest right or wrong."""
    odd = [
        Sample(".py", f"def toposort(root, parents):\n    {body}\n".encode(), "fail") for body in MISBEHAVIOURS.values()
    ]
    odd += [Sample(*unreadable) for unreadable in UNREADABLE]
    usual = right_and_wrong()
    while True:
        yield from itertools.islice(usual, 50 - len(odd))
        yield from odd


def write_class(folder: Path, samples: Iterator[Sample], students: int) -> dict[str, Sample]:
    """One file per student, each a distinct program."""
    folder.mkdir(parents=True)
    written = {f"sample{number:03}": sample for number, sample in zip(range(1, students + 1), samples, strict=False)}
    for student, sample in written.items():
        signature = f"\nAUTHOR = {student!r}\n".encode() if sample.suffix == ".py" else b""
        (folder / (student + sample.suffix)).write_bytes(sample.content + signature)
    return written


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3) or Path(sys.argv[1]).exists() or not all(map(str.isdigit, sys.argv[2:])):
        sys.exit("usage: python -m examples.sample_class NEW_DIR [STUDENTS]")
    write_class(Path(sys.argv[1]), whole_class(), int(sys.argv[2]) if sys.argv[2:] else 50)
