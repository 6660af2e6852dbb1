"""The only module that touches mutmut's generator, which is not a public API.

mutmut reads its configuration from the working directory, so this runs as a script in a
folder made for it. It reads {module: text} on stdin and writes each one's mutations to stdout.
"""

import json
import os
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

import libcst
from libcst.metadata import PositionProvider
from mutmut.mutation.file_mutation import (
    NEVER_MUTATE_FUNCTION_NAMES,
    MutationVisitor,
    create_mutations,
    group_by_top_level_node,
)
from mutmut.mutation.trampoline_templates import mangle_function_name

_skipped_by_mutmut = MutationVisitor._skip_node_and_children
_decorated: set[int] = set()  # the ids of the functions that only mutagrade mutates


def _skip_unless_decorated(visitor: Any, node: libcst.CSTNode) -> bool:
    """mutmut leaves decorated functions out because of how it switches mutants on. That does not apply here."""
    is_skipped = bool(_skipped_by_mutmut(visitor, node))
    if not (is_skipped and isinstance(node, libcst.FunctionDef) and node.decorators):
        return is_skipped
    has_pragma = visitor.get_metadata(PositionProvider, node).start.line in visitor._ignored_node_lines
    decorators = [libcst.Module([]).code_for_node(each.decorator) for each in node.decorators]
    is_overload = any(name.endswith("overload") for name in decorators)
    if has_pragma or is_overload or node.name.value in NEVER_MUTATE_FUNCTION_NAMES:
        return True
    _decorated.add(id(node))
    return False


def _ancestors(node: libcst.CSTNode, above: tuple[int, ...] = ()) -> Iterator[tuple[int, tuple[int, ...]]]:
    """The id of every node in the tree, with the ids of the nodes above it."""
    yield id(node), above
    for child in node.children:
        yield from _ancestors(child, (*above, id(node)))


class _Replace(libcst.CSTTransformer):
    """Descends only towards its node: rebuilding the whole tree for each mutant is slow."""

    def __init__(self, old: libcst.CSTNode, new: libcst.CSTNode, ancestors: tuple[int, ...]) -> None:
        self._old, self._new, self._ancestors = old, new, ancestors

    def on_visit(self, node: libcst.CSTNode) -> bool:
        return id(node) in self._ancestors

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        return self._new if original_node is self._old else updated_node


def _functions(statement: libcst.CSTNode) -> Iterator[tuple[str | None, libcst.FunctionDef]]:
    """The function or the methods that a top-level statement defines, each with its class's name."""
    if isinstance(statement, libcst.FunctionDef):
        yield None, statement
    elif isinstance(statement, libcst.ClassDef):
        for member in statement.body.body:
            if isinstance(member, libcst.FunctionDef):
                yield statement.name.value, member


def _mutations(name: str, text: str) -> Iterator[dict[str, object]]:
    _decorated.clear()
    module, mutations, _, _ = create_mutations(f"{name}.py", text)
    ancestors = dict(_ancestors(module))
    by_function = group_by_top_level_node(mutations)
    numbers: Counter[str] = Counter()  # a property's getter and setter share a name
    offset = sum(len(module.code_for_node(line)) for line in module.header)
    for statement in module.body:
        before = module.code_for_node(statement)
        for owner, function in _functions(statement):
            mangled = mangle_function_name(name=function.name.value, class_name=owner)
            # mutmut's own mutants first, so that they keep its numbers.
            own_first = sorted(
                by_function.get(function, ()), key=lambda each: bool(_decorated & {*ancestors[id(each.original_node)]})
            )
            for mutation in own_first:
                numbers[mangled] += 1
                number = numbers[mangled]
                node = mutation.original_node
                mutated: Any = statement.visit(_Replace(node, mutation.mutated_node, ancestors[id(node)]))
                yield {
                    "name": f"{mangled}__mutmut_{number}",
                    "function": f"{owner}.{function.name.value}" if owner else function.name.value,
                    "number": number,
                    "line": mutation.source_span.start_line if mutation.source_span else None,
                    "offset": offset,
                    "length": len(before),
                    "text": module.code_for_node(mutated),
                }
        offset += len(before)


if __name__ == "__main__":
    MutationVisitor._skip_node_and_children = _skip_unless_decorated  # type: ignore[method-assign, assignment]
    print(json.dumps({name: list(_mutations(name, text)) for name, text in json.load(sys.stdin).items()}), flush=True)
    os._exit(0)  # tearing libcst down is slow
