"""Finds where a solution uses what its task rules out. It only reads the text, so it is no defence against disguise."""

import ast
import builtins
from collections.abc import Collection, Iterator, Sequence

from ..source.names import Function, Scope, affected_names, bound_in_scope, in_scope, is_main_guard, root_name
from ..source.outline import statements_in
from ..source.syntax import try_parse

_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
# Each number is the position of the name among the arguments.
_BY_NAME = {"__import__": 0, "import_module": 0, "getattr": 1}
_TYPE_CHECKS = ("isinstance", "issubclass")


def _free_names(node: ast.AST) -> set[str]:
    """Returns the names that `node` takes from the module. A local may share its name with one in demo code."""
    free = set()
    pending: list[tuple[ast.AST, set[str]]] = [(node, set())]
    while pending:
        node, local = pending.pop()
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Name) and node.id not in local:
            free.add(node.id)
        elif isinstance(node, Scope):
            pending += [(default, local) for default in (*node.args.defaults, *node.args.kw_defaults) if default]
            shared = {name for each in in_scope(children) if isinstance(each, ast.Global) for name in each.names}
            local = (local | bound_in_scope(children)) - shared
        elif isinstance(node, _Comprehension):
            local = local | bound_in_scope([each.target for each in node.generators])
        pending += [(child, local) for child in children]
    return free


def _graded(tree: ast.Module, owed: Collection[str] | None) -> list[ast.stmt]:
    """Returns the imports and all that the owed names depend on. Demo code, tests and drafts may use anything."""
    statements = [each for each in tree.body if not is_main_guard(each)]
    makers: dict[str, list[ast.stmt]] = {}
    for statement in statements:
        if isinstance(statement, Function | ast.ClassDef) and not statement.decorator_list:
            makers[statement.name] = []
        for name in affected_names(statement):
            makers.setdefault(name, []).append(statement)
    graded: set[ast.stmt] = {each for each in statements if isinstance(each, ast.Import | ast.ImportFrom)}
    pending = list(makers if owed is None else owed)
    while pending:
        for statement in set(makers.pop(pending.pop(), ())) - graded:
            graded.add(statement)
            pending += _free_names(statement)
    return [each for each in statements if each in graded]


def _imported(node: ast.Import | ast.ImportFrom) -> dict[str, str]:
    package = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
    return {alias.asname or alias.name: package + alias.name for alias in node.names}


class _Uses:
    """Finds the names that code uses, in the forms `builtins.sorted`, `.sort` and `heapq.heappush`."""

    def __init__(self, tree: ast.Module) -> None:
        statements = list(statements_in(tree))
        imports = [_imported(node) for node in statements if isinstance(node, ast.Import | ast.ImportFrom)]
        self._modules = {name: dotted for each in imports for name, dotted in each.items()}
        self._starred = [each["*"].removesuffix("*") for each in imports if "*" in each]
        classes = [node for node in statements if isinstance(node, ast.ClassDef)]
        self._methods = {each.name for cls in classes for each in cls.body if isinstance(each, Function)}
        attributes = (node for node in ast.walk(tree) if isinstance(node, ast.Attribute))
        self._fields = {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}

    def _of_attribute(self, node: ast.Attribute, is_called: bool) -> Iterator[str]:
        if isinstance(node.value, ast.Name) and node.value.id in self._modules:
            yield f"{self._modules[node.value.id]}.{node.attr}"
        if node.attr not in self._methods and (is_called or node.attr not in self._fields):
            yield f".{node.attr}"

    def _by_text(self, call: ast.Call) -> Iterator[str]:
        name = call.func.attr if isinstance(call.func, ast.Attribute) else root_name(call.func)
        given = call.args[_BY_NAME[name] :][:1] if name in _BY_NAME else []
        if given and isinstance(given[0], ast.Constant):
            yield f".{given[0].value!s}" if name == "getattr" else str(given[0].value)

    def _of(self, node: ast.AST, own: Collection[str], is_called: bool) -> Iterator[str]:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for dotted in _imported(node).values():
                yield from (dotted, dotted[dotted.rfind(".") :]) if isinstance(node, ast.ImportFrom) else [dotted]
        elif isinstance(node, ast.Name) and node.id not in own:
            yield from (f"{package}{node.id}" for package in ("builtins.", *self._starred))
            if self._starred and not hasattr(builtins, node.id):
                yield f".{node.id}"
        elif isinstance(node, ast.Attribute):
            yield from self._of_attribute(node, is_called)
        elif isinstance(node, ast.Call):
            yield from self._by_text(node)

    def within(self, statements: Sequence[ast.stmt]) -> Iterator[tuple[int, str]]:
        """Yields each use with its line. A type hint, or the class in `isinstance`, does not count as a use."""
        everywhere = bound_in_scope(statements)
        pending: list[tuple[ast.AST, set[str], bool]] = [(each, everywhere, False) for each in statements]
        while pending:
            node, own, is_called = pending.pop()
            # In a chain of calls, an attribute's name is on its last line.
            is_attribute = isinstance(node, ast.Attribute)
            line = getattr(node, "end_lineno" if is_attribute else "lineno", 0)
            yield from ((line, use) for use in self._of(node, own, is_called))
            children = list(ast.iter_child_nodes(node))
            if isinstance(node, Scope):
                own = own | bound_in_scope(children)
            skipped = [getattr(node, "annotation", None), getattr(node, "returns", None)]
            if isinstance(node, ast.Call) and root_name(node.func) in _TYPE_CHECKS:
                skipped += node.args[1:]
            called = node.func if isinstance(node, ast.Call) else None
            pending += [(child, own, child is called) for child in children if child not in skipped]


def _spellings(rule: str) -> list[str]:
    """Returns the dotted names that a rule forbids. Any name below one of them is forbidden too."""
    owner, dot, name = rule.removesuffix("()").rpartition(".")
    if not dot:
        return [f"builtins.{name}"] if hasattr(builtins, name) else [name, f".{name}"]
    return [f".{name}"] if isinstance(getattr(builtins, owner, None), type) else [f"{owner}.{name}"]


def forbidden_uses(
    text: str, rules: Sequence[str], owed: Collection[str] | None, *, is_program: bool = False
) -> list[tuple[int, str]]:
    """Returns each line with the rule that it breaks. `owed` are the names that the tests need, or None for all."""
    tree = try_parse(text)
    if tree is None:
        return []
    graded = tree if is_program else ast.Module(_graded(tree, owed), [])
    banned = {spelling: rule for rule in rules for spelling in _spellings(rule)}
    return sorted(
        {
            (line, rule)
            for line, use in _Uses(graded).within(graded.body)
            for spelling, rule in banned.items()
            if f"{use}.".startswith(f"{spelling}.")
        }
    )
