"""The only module that touches mutmut's generator, which is not a public API."""

import contextlib
import re
from collections.abc import Iterator
from enum import IntEnum
from functools import cache
from typing import Any, NamedTuple

import libcst as cst
from libcst._nodes.internal import CodegenState
from libcst.metadata import CodeRange, MetadataWrapper, PositionProvider
from mutmut.configuration import config
from mutmut.mutation.file_mutation import NEVER_MUTATE_FUNCTION_NAMES, MutationVisitor
from mutmut.mutation.mutators import mutation_operators, operator_swap_op
from mutmut.mutation.pragma_handling import IgnoredCode, get_ignored_lines, get_lines_ignored_by_pattern
from mutmut.mutation.trampoline_templates import mangle_function_name

from ...source.outline import TOP_LEVEL, Script
from .operators import OPERATORS, constant_name, literals_to_change
from .tree import Change, Tree, below, dotted, last_name

# mutmut offers every node to these operators, whose own checks of the type take half of the time.
_KINDS = {
    "operator": (cst.BinaryOperation, cst.UnaryOperation, cst.BooleanOperation, cst.ComparisonTarget, cst.AugAssign),
    "keyword": (cst.Is, cst.IsNot, cst.In, cst.NotIn, cst.Break, cst.Continue),
}
_LAYOUT = frozenset((cst.SimpleWhitespace, cst.TrailingWhitespace, cst.EmptyLine, cst.Comma, cst.Dot))
_FOR_CONSTANTS = ("number", "name", "string.wrap")
_SHOWS = re.compile(r"p?print|display|(plt|sns)\..*|.*\.(head|tail|info|describe|show|plot|hist)(\.\w+)?")


class Rank(IntEnum):
    """A function's mutants are numbered in this order, which keeps mutmut's numbers and those that users stored."""

    MUTMUTS = 0
    DECORATED = 1
    UNSEEN = 2  # mutmut does not look at this function.
    OURS = 3


class Found(NamedTuple):
    change: Change
    owner: cst.CSTNode  # This is the outermost function, or else a top-level statement or a class's decorator.
    names: tuple[str, ...]  # These are the names of the classes around the owner, and then its own.
    rank: Rank
    indents: tuple[str, ...]


@cache
def _mutmuts_for(kind: type) -> list[tuple[str, Any]]:
    fitting = [(name, each) for wanted, name, each in mutation_operators if issubclass(kind, _KINDS.get(name, wanted))]
    return [(name, operator) for name, operator in fitting if config().should_mutate_type(name)]


@cache
def _ours_for(kind: type) -> list[Any]:
    return [operator for wanted, operator in OPERATORS if issubclass(kind, wanted)]


def _as_change(operator: str, node: Any, mutated: Any) -> Change:
    if operator == "argument.removal":
        position = next((at for at, each in enumerate(mutated.args) if each is not node.args[at]), len(mutated.args))
        return Change(operator, node, mutated, node.args[position].value, len(mutated.args) < len(node.args))
    return Change(operator, node, mutated, node.value if operator == "assignment" else node)


def mangled(names: tuple[str, ...]) -> str:
    return mangle_function_name(name=names[-1], class_name=".".join(names[:-1]))


class Visitor(MutationVisitor):
    """Follows mutmut's rules and pragmas, but also enters the functions and constants that mutmut cannot switch."""

    def __init__(self, name: str, tree: Tree, text: str, script: Script) -> None:
        self._tree, self._module, self._script = tree, tree.module, script
        wrapper = MetadataWrapper(self._module, unsafe_skip_copy=True)
        self.positions: Any = wrapper.resolve(PositionProvider)
        if "no mutate" in text:
            ignored = get_ignored_lines(name, text, wrapper)
        else:
            ignored = IgnoredCode(set(), set(), get_lines_ignored_by_pattern(text))
        super().__init__([], ignored)
        self.metadata = {PositionProvider: self.positions}
        self._indents: list[str] = []
        self._ranks: dict[cst.CSTNode, Rank] = {}  # These functions enclose the present node, and mutmut skips them.
        self._classes: list[str] = []
        self._owner: cst.CSTNode | None = None
        self._names: tuple[str, ...] = ()
        self._literals: list[cst.CSTNode] = []
        self.found: list[Found] = []
        self._module.visit(self)

    def span_of(self, node: cst.CSTNode) -> CodeRange | None:
        span: CodeRange | None = self.positions.get(node)
        return span

    def rendered(self, node: cst.CSTNode, indents: tuple[str, ...]) -> str:
        state = CodegenState(self._module.default_indent, self._module.default_newline, indent_tokens=list(indents))
        node._codegen(state)
        return "".join(state.tokens)

    def _is_seen_by_mutmut(self, function: cst.FunctionDef) -> bool:
        parent = self._tree.parent(function)
        is_in_class = len(self._classes) == 1 and isinstance(owner := self._tree.parent(parent), cst.ClassDef)
        return parent is self._module or (is_in_class and self._tree.parent(owner) is self._module)

    @property
    def _is_in_script(self) -> bool:
        return bool(self._script) and self._owner is not None and self._is_scripts_own(self._owner)

    def _is_scripts_own(self, node: cst.CSTNode) -> bool:
        is_statement = isinstance(node, cst.BaseStatement) and self._tree.parent(node) is self._module
        return is_statement and not isinstance(node, cst.FunctionDef | cst.ClassDef)

    def _is_spared_in_script(self, node: cst.CSTNode) -> bool:
        match node:
            case cst.Comparison(left=cst.Name(value="__name__")):
                return True
            case cst.Expr(value=cst.Call(func=function)):
                return self._script == "variables" and bool(_SHOWS.fullmatch(dotted(function)))
            case cst.Expr(value=value):  # It is a docstring, or what a notebook's cell shows.
                return not any(below(value, (cst.Call, cst.Await)))
        return False

    def _enter_outside_functions(self, node: cst.CSTNode) -> bool:
        """Returns whether the node may hold anything to mutate."""
        if self._script and self._is_scripts_own(node):
            self._owner, self._names = node, (TOP_LEVEL,)
        elif isinstance(node, cst.FunctionDef):
            self._owner, self._names = node, (*self._classes, node.name.value)
            if not self._is_seen_by_mutmut(node):
                self._ranks[node] = Rank.UNSEEN
        elif isinstance(node, cst.ClassDef):
            self._classes.append(node.name.value)
        elif isinstance(node, cst.Decorator):
            self._owner, self._names = node, tuple(self._classes)
        elif isinstance(node, cst.Assign | cst.AnnAssign) and (name := constant_name(node)):
            self._owner, self._names, self._literals = node, (*self._classes, name), literals_to_change(node)
            return bool(self._literals) or any(below(node, cst.Call))
        elif isinstance(node, cst.If):
            return not any(name.value == "__name__" for name in below(node.test, cst.Name))
        else:
            is_import = isinstance(node, cst.Import | cst.ImportFrom)  # mutmut learns of `Protocol` from these.
            return is_import or not isinstance(node, cst.BaseSmallStatement | cst.BaseExpression)
        return True

    def on_visit(self, node: cst.CSTNode) -> bool:
        if type(node) in _LAYOUT or not (self._owner or self._enter_outside_functions(node)):
            return False
        if self._is_in_script and self._is_spared_in_script(node):
            return False
        if isinstance(node, cst.Decorator):
            self._add_ours(node)
        is_wanted = super().on_visit(node)
        if isinstance(node, cst.IndentedBlock | cst.Match):
            self._indents.append(node.indent or self._module.default_indent)
        return is_wanted

    def on_leave(self, original_node: cst.CSTNode) -> None:
        kind = type(original_node)
        if kind is cst.IndentedBlock or kind is cst.Match:
            self._indents.pop()
        elif kind is cst.FunctionDef:
            self._ranks.pop(original_node, None)
        elif kind is cst.ClassDef and self._owner is None:
            self._classes.pop()
        if original_node is self._owner:
            self._owner = None

    def on_visit_attribute(self, node: cst.CSTNode, attribute: str) -> None:
        """Does nothing, as libcst would look for a method named after each attribute of each node."""

    def on_leave_attribute(self, original_node: cst.CSTNode, attribute: str) -> None:
        """Does nothing, for the same reason."""

    def _add(self, change: Change, rank: Rank) -> None:
        assert self._owner is not None
        self.found.append(Found(change, self._owner, self._names, rank, tuple(self._indents)))

    def _add_ours(self, node: cst.CSTNode) -> None:
        for operator in _ours_for(type(node)):
            for change in operator(self._tree, node):
                if not (self._all_ignored_lines and self._spans_ignored_line(change.node)):
                    self._add(change, Rank.OURS)

    def _mutmuts(self, node: cst.CSTNode) -> Iterator[Change]:
        for name, operator in _mutmuts_for(type(node)):
            if operator is operator_swap_op and id(node) in self._match_pattern_unary_ops:
                continue
            # libcst refuses some changes to tightly spaced code, such as `a if(b)else c`.
            with contextlib.suppress(cst.CSTValidationError):
                for mutated in operator(node):
                    if not self._removes_ignored_code(node, mutated):
                        yield _as_change(name, node, mutated)

    def _create_mutations(self, node: cst.CSTNode) -> None:
        if isinstance(self._owner, cst.FunctionDef):
            for change in self._mutmuts(node):
                self._add(change, max(self._ranks.values(), default=Rank.MUTMUTS))
            self._add_ours(node)
        elif self._is_in_script:
            for change in self._mutmuts(node):
                # mutmut turns `break` into `return`, which only a function can do.
                if not isinstance(change.replacement, cst.Return):
                    self._add(change, Rank.UNSEEN)
            self._add_ours(node)
        elif self._owner and isinstance(node, cst.Call):
            self._add_ours(node)
        elif self._owner and node in self._literals:
            for change in self._mutmuts(node):
                if change.operator in _FOR_CONSTANTS:
                    self._add(change._replace(operator="constant"), Rank.OURS)

    def _skip_node_and_children(self, node: cst.CSTNode) -> bool:
        """mutmut leaves some functions out because of how it switches mutants on. That does not apply here."""
        is_skipped = super()._skip_node_and_children(node)
        if not (is_skipped and isinstance(node, cst.FunctionDef)):
            return is_skipped
        is_special = node.name.value in NEVER_MUTATE_FUNCTION_NAMES
        has_pragma = self.positions[node].start.line in self._ignored_node_lines
        is_overload = any(last_name(each.decorator) == "overload" for each in node.decorators)
        if has_pragma or is_overload or not (is_special or node.decorators):
            return True
        self._ranks[node] = max(self._ranks.get(node, Rank.MUTMUTS), Rank.UNSEEN if is_special else Rank.DECORATED)
        return False
