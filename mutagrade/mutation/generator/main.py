"""Turns each file's changes into numbered edits of its text.

mutmut reads its settings from the working directory, so this runs in a folder that is made for it. It reads the text of
file N from N.py there, writes N.json, and then prints a line.
"""

import gc
import json
import os
import sys
import threading
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any

import libcst as cst

from ...source.outline import Script
from .bytecode import identity_of
from .noise import Noise
from .tree import Tree
from .visitor import Found, Rank, Visitor, mangled

SAME_CODE = "same code"
_MOST_FRAMES, _STACK_BYTES = 20_000, 255 << 20  # Each `elif` lies a level deeper in libcst's tree.


class _File:
    def __init__(self, name: str, text: str, script: Script) -> None:
        self._module, self._text = cst.parse_module(text), text
        self._line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
        tree = Tree(self._module)
        self._visitor, self._noise = Visitor(name, tree, text, script), Noise(tree)

    def _offsets(self, node: cst.CSTNode) -> tuple[int, int] | None:
        span = self._visitor.span_of(node)
        if span is None:
            return None
        return tuple(self._line_starts[each.line - 1] + each.column for each in (span.start, span.end))  # type: ignore[return-value]

    def _whole_lines(self, node: cst.CSTNode) -> tuple[int, int]:
        first = self._visitor.positions[next(iter(getattr(node, "decorators", ())), node)].start.line
        return self._line_starts[first - 1], self._line_starts[self._visitor.positions[node].end.line]

    def _edit(self, found: Found) -> tuple[int, int, str]:
        """Returns the start and end of the changed node, and its new text. Rendering more than that node is slow."""
        node, replacement, offsets = found.change.node, found.change.replacement, self._offsets(found.change.node)
        if isinstance(replacement, str):
            assert offsets is not None
            start, end = self._whole_lines(node) if isinstance(node, cst.Decorator) else offsets
            return start, end, " " * (start > 0 and self._text[start - 1].isalpha()) + replacement
        before, after = (self._visitor.rendered(each, found.indents) for each in (node, replacement))
        # A node's position leaves out its brackets and the space before it, so its text may start earlier.
        start = self._text.rfind(before, 0, offsets[0] + len(before)) if offsets else -1
        if start >= 0 and not isinstance(getattr(node, "semicolon", None), cst.Semicolon):
            return start, start + len(before), after
        whole: Any = self._module.deep_replace(node, replacement)
        return 0, len(self._text), whole.code

    def _of_owner(self, owner: cst.CSTNode, changes: Iterator[Found]) -> Iterator[tuple[Found, dict[str, object]]]:
        """Of the changes that give the same code, the first counts. One of ours is left out, as nobody has its name."""
        text, (first, last) = self._text, self._whole_lines(owner)
        known: set[Hashable] = {identity_of(text[first:last])}
        for found in sorted(changes, key=lambda each: each.rank):
            start, end, replacement = self._edit(found)
            reason = self._noise.reason_for(found.change)
            if not reason:
                identity = identity_of(text[first:start] + replacement + text[end:last])
                reason = SAME_CODE if identity in known else ""
                known.add(identity)
            if not (reason == SAME_CODE and found.rank is Rank.OURS):
                edit = {"start": start, "end": end, "replacement": replacement}
                yield found, {**edit, "operator": found.change.operator, "ignored": reason}

    def mutations(self) -> list[dict[str, object]]:
        by_owner = groupby(self._visitor.found, lambda each: each.owner)
        made = [pair for owner, changes in by_owner for pair in self._of_owner(owner, changes)]
        numbers: Counter[tuple[str, ...]] = Counter()  # A property's getter and setter share a name.
        for found, mutation in sorted(made, key=lambda pair: max(pair[0].rank, Rank.DECORATED)):
            numbers[found.names] += 1
            name = f"{mangled(found.names)}__mutmut_{numbers[found.names]}"
            mutation.update(name=name, function=".".join(found.names), number=numbers[found.names])
        return [mutation for _, mutation in made]


def mutations_of(name: str, text: str, script: Script = "") -> list[dict[str, object]]:
    """Returns the fields of each `generated.Mutation`."""
    return _File(name, text, script).mutations()


def _generate(first: int) -> None:
    for number, (name, script) in list(enumerate(json.loads(Path("names.json").read_bytes())))[first:]:
        answer: object
        try:
            answer = mutations_of(name, Path(f"{number}.py").read_bytes().decode(errors="surrogatepass"), script)
        except RecursionError:
            answer = "it is nested too deeply"
        except Exception as error:  # One file must not cost the others their mutants.
            answer = " ".join(f"{type(error).__name__}: {error}".split())
        Path(f"{number}.json").write_text(json.dumps(answer))
        print(flush=True)
        gc.collect()


def main() -> None:
    gc.freeze()
    sys.setrecursionlimit(_MOST_FRAMES)
    threading.stack_size(_STACK_BYTES)
    thread = threading.Thread(target=_generate, args=[int(sys.argv[1])])
    thread.start()
    thread.join()
    sys.stderr.flush()
    os._exit(0)  # Tearing libcst down is slow.
