"""Reading Python text without running it."""

import ast
import codecs
import io
import threading
import tokenize
import unicodedata
import warnings
from pathlib import Path

from ..errors import ExerciseError

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# No editor saves in these, and the first two take quadratic time to decode.
_IGNORED_CODECS = ("idna", "punycode", "unicode-escape", "raw-unicode-escape")
_DECLARATION_BYTES = 4096
_PARSING = threading.Lock()  # the warning filters are global


def _encodings(data: bytes) -> list[str]:
    marked = [encoding for mark, encoding in _BYTE_ORDER_MARKS if data.startswith(mark)]
    if data[1:40:2].count(0) > 15 or data[0:40:2].count(0) > 15:
        marked.append("utf-16-le" if data[1] == 0 else "utf-16-be")
    return [*marked, "utf-8", *_declared_encodings(data), "cp1252"]


def _declared_encodings(data: bytes) -> list[str]:
    """The encoding that a `coding:` comment names, if it is usable."""
    try:
        declared, _ = tokenize.detect_encoding(io.BytesIO(data[:_DECLARATION_BYTES]).readline)
        return [] if codecs.lookup(declared).name in _IGNORED_CODECS else [declared]
    except (SyntaxError, ValueError, LookupError):
        return []


def decode(data: bytes) -> str:
    """The text of a source file, however an editor saved it, with plain newlines."""
    text = data.decode("latin-1")
    for encoding in _encodings(data):
        try:
            decoded = data.decode(encoding)
            decoded.encode()  # a declared codec such as utf-7 can yield lone surrogates
        except (ValueError, LookupError):
            continue
        text = decoded
        break
    text = text.lstrip("\ufeff").rstrip("\x1a\x00")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text if text.endswith("\n") or not text else text + "\n"


def split_lines(text: str) -> list[str]:
    """The lines with their newlines. Unlike `str.splitlines`, it does not break at a form feed or the like."""
    return io.StringIO(text, newline="\n").readlines()


def read_text(path: Path) -> str:
    """A file of an exercise."""
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise ExerciseError(f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise ExerciseError(f"cannot read {str(path)!r}: no file can have that name") from error


def parse(text: str) -> ast.Module:
    """Raises SyntaxError for anything that Python would refuse to import."""
    with _PARSING, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compile(text, "<source>", "exec", dont_inherit=True)  # first, so that its memory is free for the tree
            tree = ast.parse(text)
        except (RecursionError, MemoryError):
            raise SyntaxError("the code is nested too deeply") from None
        except ValueError as error:
            raise SyntaxError(str(error)) from None
    return tree


def try_parse(text: str) -> ast.Module | None:
    try:
        return parse(text)
    except SyntaxError:
        return None


def explain_syntax_error(error: SyntaxError, text: str) -> str:
    """`line 3: ...`, naming a character that a word processor or a web page put there."""
    lines = text.split("\n")
    line = lines[error.lineno - 1] if error.lineno and error.lineno <= len(lines) else ""
    where = f"line {error.lineno}: " if error.lineno else ""
    for character in line[max((error.offset or 1) - 1, 0) :][:1] + line.partition("#")[0]:
        if not character.isascii() and unicodedata.category(character) in (
            "Pi",
            "Pf",
            "Zs",
            "Cf",
            "Pd",
            "Sm",
        ):
            name = f"{character!r} (U+{ord(character):04X} {unicodedata.name(character, '')})"
            return f"{where}the character {name} is not Python. Retype it in a code editor."
    return f"{where}syntax error: {error.msg}"
