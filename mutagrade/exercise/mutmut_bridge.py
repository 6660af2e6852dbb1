"""The only module that touches mutmut's generator, which is not a public API.

mutmut reads its configuration from the working directory, so this runs as a script in a
folder made for it. It reads {module: text} on stdin and writes the mutants to stdout.
"""

import gc
import json
import os
import sys
from collections.abc import Iterator
from typing import Any


def _paths(node: Any, above: tuple[int, ...] = ()) -> Iterator[tuple[int, tuple[int, ...]]]:
    """The id of every node in the tree, with those of the nodes above it."""
    yield id(node), above
    for child in node.children:
        yield from _paths(child, (*above, id(node)))


def _mutants(name: str, text: str) -> Iterator[dict[str, Any]]:
    import libcst
    from mutmut.mutation.file_mutation import create_mutations, group_by_top_level_node
    from mutmut.mutation.trampoline_templates import mangle_function_name

    class Replace(libcst.CSTTransformer):
        """Descends only towards its node: rebuilding the whole tree for each mutant is slow."""

        def __init__(self, old: Any, new: Any) -> None:
            self.old, self.new = old, new

        def on_visit(self, node: Any) -> bool:
            return id(node) in paths[id(self.old)]

        def on_leave(self, original_node: Any, updated_node: Any) -> Any:
            return self.new if original_node is self.old else updated_node

    module, mutations, _, _ = create_mutations(f"{name}.py", text)
    paths = dict(_paths(module))
    by_function = group_by_top_level_node(mutations)
    for statement in module.body:
        owner = statement.name.value if isinstance(statement, libcst.ClassDef) else None
        for function in statement.body.body if isinstance(statement, libcst.ClassDef) else [statement]:
            if not isinstance(function, libcst.FunctionDef):
                continue
            mangled = mangle_function_name(name=function.name.value, class_name=owner)
            for number, mutation in enumerate(by_function.get(function, ()), 1):
                mutated = module.visit(Replace(mutation.original_node, mutation.mutated_node))
                yield {
                    "name": f"{mangled}__mutmut_{number}",
                    "label": f"{'.'.join(filter(None, (owner, function.name.value)))}#{number}",
                    "line": mutation.source_span.start_line if mutation.source_span else None,
                    "text": mutated.code,
                }


if __name__ == "__main__":
    gc.disable()  # collecting, and tearing libcst down at exit, would take a third of the time
    print(json.dumps({name: list(_mutants(name, text)) for name, text in json.load(sys.stdin).items()}), flush=True)
    os._exit(0)
