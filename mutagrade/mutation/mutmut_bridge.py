"""The only module that touches mutmut's generator, which is not a public API.

mutmut reads its configuration from the working directory, so this runs as a script in a folder made
for it. It reads files' names and texts from units.json, and prints a line with each one's mutations.
"""

import contextlib
import gc
import json
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any

import libcst
from libcst._nodes.internal import CodegenState
from libcst.metadata import MetadataWrapper, PositionProvider
from mutmut.mutation.file_mutation import NEVER_MUTATE_FUNCTION_NAMES, MutationVisitor, group_by_top_level_node
from mutmut.mutation.mutators import mutation_operators, operator_swap_op
from mutmut.mutation.pragma_handling import (
    IgnoredCode,
    PragmaParseError,
    get_ignored_lines,
    get_lines_ignored_by_pattern,
)
from mutmut.mutation.trampoline_templates import mangle_function_name

# mutmut offers every node to this operator, whose own check of the type takes half of the time.
_WITH_AN_OPERATOR = (
    libcst.BinaryOperation,
    libcst.UnaryOperation,
    libcst.BooleanOperation,
    libcst.ComparisonTarget,
    libcst.AugAssign,
)


def _forgiving(operator: Callable[[Any], Iterable[libcst.CSTNode]]) -> Callable[[Any], Iterable[libcst.CSTNode]]:
    """libcst refuses some changes to tightly spaced code, such as `a if(b)else c`, and mutmut then stops."""

    def mutate(node: libcst.CSTNode) -> Iterator[libcst.CSTNode]:
        with contextlib.suppress(libcst.CSTValidationError):
            yield from operator(node)

    return mutate


_OPERATORS: Any = [
    (_WITH_AN_OPERATOR, name, operator) if operator is operator_swap_op else (kind, name, _forgiving(operator))
    for kind, name, operator in mutation_operators
]
_LAYOUT = (libcst.SimpleWhitespace, libcst.TrailingWhitespace, libcst.EmptyLine, libcst.Comma, libcst.Dot)


class _Visitor(MutationVisitor):
    """A visitor that also notes how each mutated node is indented, and whether mutmut itself would have come to it."""

    def __init__(self, module: libcst.Module, ignored: IgnoredCode) -> None:
        super().__init__(_OPERATORS, ignored)
        self._module = module
        self._indents: list[str] = []
        self._decorated: list[libcst.CSTNode] = []  # These decorated functions enclose the present node.
        self.indents_of: dict[libcst.CSTNode, tuple[str, ...]] = {}
        self.only_ours: set[libcst.CSTNode] = set()

    def on_visit(self, node: libcst.CSTNode) -> bool:
        if isinstance(node, libcst.IndentedBlock | libcst.Match):
            is_wanted = super().on_visit(node)
            self._indents.append(node.indent or self._module.default_indent)
            return is_wanted
        return not isinstance(node, _LAYOUT) and super().on_visit(node)

    def on_leave(self, original_node: libcst.CSTNode) -> None:
        if isinstance(original_node, libcst.IndentedBlock | libcst.Match):
            self._indents.pop()
        if self._decorated and self._decorated[-1] is original_node:
            self._decorated.pop()

    def _create_mutations(self, node: libcst.CSTNode) -> None:
        self._operators = [each for each in _OPERATORS if isinstance(node, each[0])]
        known = len(self.mutations)
        super()._create_mutations(node)
        if len(self.mutations) > known:
            self.indents_of[node] = tuple(self._indents)
            if self._decorated:
                self.only_ours.add(node)

    def _removed_span(self, node: libcst.CSTNode, mutated_node: libcst.CSTNode) -> None:
        """Does nothing, since mutmut's version is slow and only its own reports need it."""

    def _skip_node_and_children(self, node: libcst.CSTNode) -> bool:
        """mutmut leaves decorated functions out because of how it switches mutants on. That does not apply here."""
        is_skipped = super()._skip_node_and_children(node)
        if not (is_skipped and isinstance(node, libcst.FunctionDef) and node.decorators):
            return is_skipped
        has_pragma = self.get_metadata(PositionProvider, node).start.line in self._ignored_node_lines
        decorators = [self._module.code_for_node(each.decorator) for each in node.decorators]
        is_overload = any(name.endswith("overload") for name in decorators)
        if has_pragma or is_overload or node.name.value in NEVER_MUTATE_FUNCTION_NAMES:
            return True
        self._decorated.append(node)
        return False


def _functions(statement: libcst.CSTNode) -> Iterator[tuple[str | None, libcst.FunctionDef]]:
    """Yields the function or the methods that a top-level statement defines, each with its class's name."""
    if isinstance(statement, libcst.FunctionDef):
        yield None, statement
    elif isinstance(statement, libcst.ClassDef):
        for member in statement.body.body:
            if isinstance(member, libcst.FunctionDef):
                yield statement.name.value, member


class _File:
    def __init__(self, name: str, text: str) -> None:
        self._module = libcst.parse_module(text)
        self._text = self._module.code
        self._line_starts = [0, *accumulate(len(line) + 1 for line in self._text.split("\n"))]
        wrapper = MetadataWrapper(self._module, unsafe_skip_copy=True)
        if "no mutate" in text:
            ignored = get_ignored_lines(name, text, wrapper)
        else:
            ignored = IgnoredCode(set(), set(), get_lines_ignored_by_pattern(text))
        self._visitor = _Visitor(self._module, ignored)
        wrapper.visit(self._visitor)

    def _render(self, node: libcst.CSTNode, indents: tuple[str, ...]) -> str:
        state = CodegenState(self._module.default_indent, self._module.default_newline, indent_tokens=list(indents))
        node._codegen(state)
        return "".join(state.tokens)

    def _rewrite(self, mutation: Any) -> tuple[int, int, str]:
        """Returns the start and end of the mutated node, and its new text. Rendering more than that node is slow."""
        node, span = mutation.original_node, mutation.source_span
        indents = self._visitor.indents_of[node]
        before, after = self._render(node, indents), self._render(mutation.mutated_node, indents)
        # A node's position leaves out its brackets and the space before it, so its text may start earlier.
        position = self._line_starts[span.start_line - 1] + span.start_column if span else 0
        start = self._text.rfind(before, 0, position + len(before))
        if span and start >= 0 and not isinstance(getattr(node, "semicolon", None), libcst.Semicolon):
            return start, start + len(before), after
        whole: Any = self._module.deep_replace(node, mutation.mutated_node)
        return 0, len(self._text), whole.code

    def mutations(self) -> Iterator[dict[str, object]]:
        by_function = group_by_top_level_node(self._visitor.mutations)
        numbers: Counter[str] = Counter()  # A property's getter and setter share a name.
        for owner, function in (pair for statement in self._module.body for pair in _functions(statement)):
            mangled = mangle_function_name(name=function.name.value, class_name=owner)
            # mutmut's own mutants come first, so that they keep its numbers.
            for mutation in sorted(
                by_function.get(function, ()), key=lambda each: each.original_node in self._visitor.only_ours
            ):
                numbers[mangled] += 1
                start, end, text = self._rewrite(mutation)
                yield {
                    "name": f"{mangled}__mutmut_{numbers[mangled]}",
                    "function": f"{owner}.{function.name.value}" if owner else function.name.value,
                    "number": numbers[mangled],
                    "line": mutation.source_span.start_line if mutation.source_span else None,
                    "start": start,
                    "end": end,
                    "replacement": text,
                }


def _main() -> None:
    gc.freeze()
    for name, text in json.loads(Path("units.json").read_bytes()):
        try:
            print(json.dumps(list(_File(name, text).mutations())), flush=True)
        except (libcst.ParserSyntaxError, PragmaParseError, RecursionError) as error:
            sys.exit(" ".join(f"{name}: {error}".split()))
        gc.collect()
    os._exit(0)  # Tearing libcst down is slow.


if __name__ == "__main__":
    _main()
