"""Takes tests out of a suite's code, with the statements that only they need."""

import ast
from collections.abc import Collection, Iterator, Mapping

from .names import affected_names, bound_names, exported_by, mentioned_in, needed_by
from .outline import statements_in
from .syntax import parse_afresh

Place = tuple[str, ...]  # It has a test's file, then its classes, then its function.
# A test framework finds these by their names, though no code mentions them.
_FOUND_BY_NAME = ("setup", "teardown", "pytest", "__")


def _statements_of(place: Place, tree: ast.Module, kept: Collection[Place]) -> list[ast.stmt]:
    """Returns the outermost definition of a test that holds no kept one, or the whole file if it has no definition."""
    body = tree.body
    for depth, name in enumerate(place[1:], 2):
        if not (found := [each for each in body if name in bound_names([each])]):
            break
        if depth == len(place) or not any(each[:depth] == place[:depth] for each in kept):
            return found
        body = found[-1].body if isinstance(found[-1], ast.ClassDef) else []
    return tree.body


def _pieces(body: list[ast.stmt], tests: Collection[str]) -> Iterator[ast.AST]:
    """Yields each statement. A class that holds tests comes as its members and the rest."""
    for statement in body:
        if isinstance(statement, ast.ClassDef) and statement.name in tests:
            yield from (*statement.bases, *statement.decorator_list, *_pieces(statement.body, tests))
        else:
            yield statement


def _unneeded(
    trees: Collection[ast.Module], removed: set[ast.AST], tests: Collection[str], wanted: Collection[str]
) -> set[ast.AST]:
    """Returns the statements that the removed ones need and no others do. A name means the same in every file."""
    pieces, makers = set[ast.AST](), dict[str, list[ast.AST]]()
    for tree in trees:
        imports = [each for each in statements_in(tree) if isinstance(each, ast.Import | ast.ImportFrom)]
        imported = {name.partition(".")[0] for each in imports for name in affected_names(each)}
        for piece in set(_pieces(tree.body, tests)) - removed:
            pieces.add(piece)
            names = affected_names(piece) - imported if isinstance(piece, ast.stmt) else set()
            is_found = any(name in tests or name in wanted or name.lower().startswith(_FOUND_BY_NAME) for name in names)
            for name in () if is_found or "autouse" in ast.dump(piece) else names:
                makers.setdefault(name, []).append(piece)
    doubtful = needed_by(removed, makers)
    return doubtful - needed_by(pieces - doubtful, makers)


def _prune(tree: ast.Module, removed: Collection[ast.AST], gone: Collection[str]) -> bool:
    """Removes those statements, and the imports of names that are gone. Returns whether the tree has changed."""
    before = ast.dump(tree)
    classes = [each for each in statements_in(tree) if isinstance(each, ast.ClassDef)]
    for holder in list[ast.Module | ast.ClassDef]([tree, *classes]):
        for statement in holder.body:
            if isinstance(statement, ast.ImportFrom):
                statement.names = [alias for alias in statement.names if alias.name not in gone]
            exported_by(statement)[:] = [
                each for each in exported_by(statement) if getattr(each, "value", "") not in gone
            ]
        holder.body = [each for each in holder.body if each not in removed and getattr(each, "names", True)]
        holder.body = holder.body or [ast.Pass()]
    return ast.dump(tree) != before


def redacted(
    code: Mapping[str, str], withheld: Collection[Place], kept: Collection[Place], wanted: Collection[str] = ()
) -> dict[str, str]:
    """Returns the new text of each file that changes. It has no comments, which could tell of what was removed.

    The definitions of the `wanted` names stay, although no code that is left may mention them.
    """
    trees = {file: parse_afresh(text) for file, text in code.items() if text.strip()}
    removed: set[ast.AST] = {
        each for place in withheld if place[0] in trees for each in _statements_of(place, trees[place[0]], kept)
    }
    tests = {name for place in kept for name in place[1:]}
    removed |= _unneeded(trees.values(), removed, tests, wanted)
    left = [each for tree in trees.values() for each in _pieces(tree.body, tests) if each not in removed]
    gone = bound_names(each for tree in trees.values() for each in tree.body if each in removed).keys()
    unmentioned = gone - {name for each in left for name in mentioned_in(each)}
    return {file: ast.unparse(tree) + "\n" for file, tree in trees.items() if _prune(tree, removed, unmentioned)}
