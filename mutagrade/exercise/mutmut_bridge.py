"""The only module that touches mutmut's generator, which is not a public API.

mutmut reads its configuration from the working directory, so this runs as a script in a
folder made for it. It reads {module: text} on stdin and writes the mutants to stdout.
"""

import json
import sys
from collections.abc import Iterator
from typing import Any


def _mutants(name: str, text: str) -> Iterator[dict[str, Any]]:
    import libcst
    from mutmut.mutation.file_mutation import create_mutations, deep_replace, group_by_top_level_node
    from mutmut.mutation.trampoline_templates import mangle_function_name

    module, mutations, _, _ = create_mutations(f"{name}.py", text)
    by_function = group_by_top_level_node(mutations)
    for statement in module.body:
        owner = statement.name.value if isinstance(statement, libcst.ClassDef) else None
        for function in statement.body.body if isinstance(statement, libcst.ClassDef) else [statement]:
            if not isinstance(function, libcst.FunctionDef):
                continue
            mangled = mangle_function_name(name=function.name.value, class_name=owner)
            for number, mutation in enumerate(by_function.get(function, ()), 1):
                mutated: Any = deep_replace(module, mutation.original_node, mutation.mutated_node)
                yield {
                    "name": f"{mangled}__mutmut_{number}",
                    "label": f"{'.'.join(filter(None, (owner, function.name.value)))}#{number}",
                    "line": mutation.source_span.start_line if mutation.source_span else None,
                    "text": mutated.code,
                }


if __name__ == "__main__":
    json.dump({name: list(_mutants(name, text)) for name, text in json.load(sys.stdin).items()}, sys.stdout)
