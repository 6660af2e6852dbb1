"""A module's top-level statements, of which a lenient check leaves out those that fail."""

import ast
from collections.abc import Collection

from ..text import one_line
from .cells import is_notebook, line_name, module_text
from .syntax import parse, parse_afresh, replace_nodes, split_lines

GUARD = "__mutagrade_statement__"  # A child that tries statements has this context manager as a built-in.
_SHOWN_LENGTH = 60
_BUILTINS = "__import__('builtins')"


def _can_be_guarded(statement: ast.stmt) -> bool:
    is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return not (is_text or (isinstance(statement, ast.ImportFrom) and statement.module == "__future__"))


def guarded(module: str, text: str) -> str:
    """Returns `text` with each top-level statement wrapped in `with GUARD(module, position)`."""
    try:
        tree = parse_afresh(text)
        for position, statement in enumerate(tree.body):
            if _can_be_guarded(statement):
                guard = ast.Call(ast.Name(GUARD), [ast.Constant(module), ast.Constant(position)], [])
                tree.body[position] = ast.With([ast.withitem(guard)], [statement], lineno=0)
        return (module_text((), defers_annotations=False) if is_notebook(text) else "") + ast.unparse(tree)
    except (SyntaxError, RecursionError, ValueError):  # The import then fails as it would without guards.
        return text


def droppable(text: str) -> set[int]:
    """Returns the positions of the statements that `guarded` reports on."""
    return {position for position, statement in enumerate(parse(text).body) if _can_be_guarded(statement)}


def without_statements(text: str, positions: Collection[int]) -> str:
    """Blanks the top-level statements at these positions. All others keep their positions and lines.

    They still run in a script, where a test may give them the input that they lacked.
    """
    body, lines = parse(text).body, split_lines(text)

    def only_in_a_script(statement: ast.stmt) -> str:
        first = min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))
        is_compound = hasattr(statement, "body") or isinstance(statement, ast.Match)
        code = "".join(lines[first - 1 : statement.end_lineno]) if is_compound else ast.unparse(statement)
        compiled = f"{_BUILTINS}.compile('\\n' * {first - 1} + {code!r}, __file__, 'exec')"
        return f"__name__ == '__main__' and {_BUILTINS}.exec({compiled})"

    return replace_nodes(text, {body[at]: only_in_a_script(body[at]) for at in positions})


def statement_name(text: str, position: int) -> str:
    line = parse(text).body[position].lineno
    code = one_line(text.split("\n")[line - 1], _SHOWN_LENGTH)
    return f"{line_name(text, line)}, `{code}`"
