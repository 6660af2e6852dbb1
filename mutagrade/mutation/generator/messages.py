"""Recognises the code that only words a message or a log for people to read."""

import builtins
import re

import libcst as cst

from .tree import Assignment, Tree, below, dotted, last_name, statements_of, target_of

MESSAGE, LOG, HELP = "message text", "logging", "help text"

_LOG_CALL = re.compile(
    r"((.*[._])?(?i:log|logger|logging)|.*Logger(\(\))?)\.(debug|info|warn|warning|error|exception|critical|fatal|log)"
    r"|(.*\.)?(getLogger|get_logger|isEnabledFor|_?log_?(debug|info|warning|error))"
)
_EXCEPTION = re.compile(r".*(Error|Exception|Warning)")
_COMPLAINT = re.compile(r"(?i)(.*_)?(error|fail|warn|warning|abort|die|exit|raise|deprecated?|complain)(_.*)?")
_CHECKER = re.compile(r"_?(validate|check|verify|ensure|require)(_\w+)?")
_SENTENCE = re.compile(r"(?i)\b(bad|invalid|illegal|malformed|missing|must|cannot|expected|unknown|not|no|too)\b.* \S")
_FIELD = re.compile(r"\{[^{}]*\}|%[srd]")
_MESSAGE_KEYWORDS = ("", "message", "msg", "reason", "detail", "description", "hint")
_HELP_KEYWORDS = ("help", "help_text", "short_help", "epilog", "metavar")
_PARSER_MAKERS = ("ArgumentParser", "OptionParser", "add_parser", "add_subparsers", "add_argument_group")
# The argument of these exceptions is data.
_CARRY_DATA = re.compile(r"KeyError|Stop\w*Iteration|Unicode\w+Error|SystemExit")
_MAKE_TEXT = ("_", "gettext", "ngettext", "gettext_lazy", "dedent", "str", "repr")
_HARMLESS = (
    *_MAKE_TEXT,
    *("format", "join", "len", "type", "sorted", "list", "tuple", "set", "map", "keys", "values", "items"),
    *("isinstance", "isEnabledFor", "lower", "upper", "strip", "getattr", "hasattr"),
)
_CHANGES_STATE = re.compile(r"pop\w*|next|read\w*|recv\w*|send\w*|write\w*|wait|run|execute|save|delete|setdefault")
_PROSE = re.compile(r"[^\W\d]\S*\s|\s\S*[^\W\d]|[^\0-\x7f]")


def _is_harmless(node: cst.CSTNode) -> bool:
    """Returns whether evaluating it surely changes nothing."""
    return not has_effects(node) and all(last_name(call.func) in _HARMLESS for call in below(node, cst.Call))


def has_effects(node: cst.CSTNode) -> bool:
    """Returns whether evaluating it probably changes something, as `queue.pop()` does."""
    calls = (last_name(call.func) for call in below(node, cst.Call) if "stderr" not in dotted(call.func))
    return any(below(node, (cst.Await, cst.Yield, cst.NamedExpr))) or any(map(_CHANGES_STATE.fullmatch, calls))


def _is_log(node: cst.CSTNode) -> bool:
    call = node.value if isinstance(node, cst.Expr) else node
    return isinstance(call, cst.Call) and bool(_LOG_CALL.fullmatch(dotted(call.func)))


class Messages:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._purposes: dict[tuple[int, str], str] = {}  # Each variable has the one purpose of all its reads, or "".

    def _pieces(self, node: cst.CSTNode, seen: frozenset[str] = frozenset()) -> list[str]:
        """Returns the literal text from which an expression builds a string. It is empty for any other expression."""
        inner: list[cst.BaseExpression] = []
        match node:
            case cst.SimpleString():
                return [] if "b" in node.prefix else [node.raw_value]
            case cst.FormattedString(parts=parts):
                return ["", *(each.value for each in parts if isinstance(each, cst.FormattedStringText))]
            case cst.ConcatenatedString() | cst.BinaryOperation() | cst.BooleanOperation():
                inner = [node.left, node.right]
            case cst.IfExp():
                inner = [node.body, node.orelse]
            case cst.List(elements=[cst.Element(value=only)]):
                inner = [only]
            case cst.Call(func=function) if last_name(function) in _MAKE_TEXT:
                return ["", *(piece for each in node.args for piece in self._pieces(each.value, seen))]
            case cst.Call(func=cst.Attribute(value=owner)):
                inner = [owner]
            case cst.Name(value=name) | cst.Attribute(attr=cst.Name(value=name)) if name not in seen:
                inner, seen = self._tree.values(node), seen | {name}
        return [piece for each in inner for piece in self._pieces(each, seen)]

    def _complains(self, call: cst.Call) -> bool:
        """Returns whether the call makes an exception, or tells the user of a problem."""
        name, parent = dotted(call.func), self._tree.parent(call)
        if isinstance(parent, cst.Raise) or _EXCEPTION.fullmatch(name):
            return True
        if name.endswith(".__init__") and (owner := self._tree.nearest(call, cst.ClassDef)):
            names = [owner.name.value, *(last_name(base.value) for base in owner.bases)]
            return any(map(_EXCEPTION.fullmatch, names))
        to_stderr = "stderr." in name or any(dotted(each.value) == "sys.stderr" for each in call.args)
        return isinstance(parent, cst.Expr) and bool(to_stderr or _COMPLAINT.fullmatch(last_name(call.func)))

    def _is_checkers_message(self, argument: cst.Arg, call: cst.Call) -> bool:
        """Recognises the last arguments of `validate(pattern, line, "bad line: {}", line)`, wherever it is defined."""
        if not _CHECKER.fullmatch(last_name(call.func)) or dotted(argument.keyword) not in _MESSAGE_KEYWORDS:
            return False
        for position, each in enumerate(call.args[1:], 1):
            if isinstance(each.value, cst.BaseString) and _SENTENCE.search(text := "".join(self._pieces(each.value))):
                fields = len(_FIELD.findall(text))
                return argument in call.args[position:] and len(call.args) == position + 1 + fields
        return False

    def _purpose_of_argument(self, argument: cst.Arg, call: cst.Call) -> str:
        name, keyword = last_name(call.func), dotted(argument.keyword)
        if keyword in _HELP_KEYWORDS or (name in _PARSER_MAKERS and keyword in ("description", "usage", "title")):
            return HELP if self._pieces(argument.value) else ""
        if dotted(call.func) == "input":  # A prompt is no part of a program's answer.
            return MESSAGE
        if name in ("append", "extend") and isinstance(call.func, cst.Attribute) and _is_harmless(argument):
            return self._purpose_of_variable(call.func.value)
        if self._is_checkers_message(argument, call):
            return MESSAGE
        if keyword not in _MESSAGE_KEYWORDS or not self._complains(call):
            parameters = self._tree.parameters(call, argument) if self._pieces(argument.value) else []
            purposes = [self._purpose_of_variable(each.name) for each in parameters]
            return purposes[0] if purposes and all(purposes) else ""
        pieces = self._pieces(argument.value)
        is_standard = name == "warn" or (hasattr(builtins, name) and not _CARRY_DATA.fullmatch(name))
        is_message = (pieces and is_standard and argument is call.args[0]) or any(map(_PROSE.search, pieces))
        return MESSAGE if is_message else ""

    def _fills(self, variable: cst.CSTNode) -> bool:
        method = self._tree.parent(variable)
        return isinstance(method, cst.Attribute) and method.attr.value in ("append", "extend")

    def _purpose_of_variable(self, variable: cst.BaseExpression | None) -> str:
        """Other modules may read a global or an attribute, so that counts only if it holds prose."""
        if not isinstance(variable, cst.Name):
            return ""
        function = self._tree.nearest(variable, cst.FunctionDef)
        key = (id(function), variable.value)
        if key not in self._purposes:
            self._purposes[key] = ""
            is_parameter = any(isinstance(self._tree.parent(each), cst.Param) for each in self._tree.uses(variable))
            is_local = function and all(self._tree.is_inside(each, function) for each in self._tree.uses(variable))
            reads = [each for each in self._tree.reads(variable) if not self._is_own_update(each, variable)]
            is_shared = not is_local or (is_parameter and any(map(self._fills, self._tree.reads(variable))))
            if reads and (not is_shared or any(map(_PROSE.search, self._pieces(variable)))):
                purposes = [self.purpose_of(each) for each in reads]
                self._purposes[key] = purposes[0] if all(purposes) else ""
        return self._purposes[key]

    def _is_own_update(self, read: cst.CSTNode, variable: cst.Name) -> bool:
        updates = (each for each in self._tree.upward(read) if dotted(target_of(each)) == variable.value)
        return self._fills(read) or any(not has_effects(each) for each in updates)

    def _purpose_here(self, node: cst.CSTNode, parent: cst.CSTNode | None) -> str:
        match parent:
            case cst.Arg() if isinstance(call := self._tree.parent(parent), cst.Call):
                return self._purpose_of_argument(parent, call)
            case cst.Param(name=name, default=default) if node is default and self._pieces(node):
                return self._purpose_of_variable(name)
            case cst.Assert(msg=message) if node is message:
                return MESSAGE
            case cst.If(test=test) if node is test:
                return self._purpose_of_block(parent)
        match node:
            case cst.Expr(value=cst.Call(func=cst.Attribute(value=owner), args=[piece])) if self._fills(owner):
                return self._purpose_of_variable(owner) if _is_harmless(piece) else ""
        if isinstance(node, Assignment) and node.value and (self._pieces(node.value) or _is_harmless(node.value)):
            return self._purpose_of_variable(target_of(node))
        return ""

    def _purpose_of_block(self, node: cst.CSTNode) -> str:
        """Returns the purpose of an `if` or a block that does nothing but log or build a message."""
        inner: list[cst.CSTNode]
        match node:
            case cst.If(test=test, body=body, orelse=other) if _is_harmless(test):
                inner = [*statements_of(body), *filter(None, [other])]
            case cst.Else(body=body):
                inner = statements_of(body)
            case _:
                return (
                    self.purpose_of(node) if isinstance(node, cst.Expr | Assignment) and not has_effects(node) else ""
                )
        purposes = list(map(self._purpose_of_block, inner))
        return purposes[0] if all(purposes) else ""

    def purpose_of(self, part: cst.CSTNode) -> str:
        """Returns MESSAGE, LOG or HELP if that is all that this part of the code serves, and otherwise ""."""
        for node in self._tree.upward(part):
            if _is_log(node):
                return LOG
            if purpose := self._purpose_here(node, self._tree.parent(node)):
                return purpose
            if isinstance(node, cst.BaseSmallStatement | cst.BaseStatement):
                break
        return ""

    def surely_fails(self, node: cst.CSTNode, operator: str, drops_part: bool) -> bool:
        """Returns whether the change keeps a text from being built, so that another exception is raised."""
        match node:
            case cst.BinaryOperation() | cst.AugAssign() if operator == "operator":
                return bool(self._pieces(node.value if isinstance(node, cst.AugAssign) else node))
            case cst.Call(func=function) if operator == "argument.removal":
                return last_name(function) == "join" or (drops_part and last_name(function) == "format")
        return False
