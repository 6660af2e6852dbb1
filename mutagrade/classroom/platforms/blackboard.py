"""Reads Blackboard's file names: `<title>_<username>_attempt_<time>_<file>`.

Each attempt also has a receipt. Both the title and the username may hold underscores.
"""

import contextlib
import os
import re
from collections.abc import Mapping, Sequence

from ...files import decoded
from ...solution.files.handed_in import Item, Part
from .identity import Identity

_NAME = re.compile(r"(?P<head>.+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|(?P<receipt>\.txt))?")
_SIGNATURE = re.compile(r"[^:\n]{1,30}: *(?P<name>[^\n]{1,200}) \((?P<username>[^()\s]+)\)\s*$", re.MULTILINE)
_RECEIPT_BYTES = 1000


def claims(item: Item) -> bool:
    return bool(_NAME.fullmatch(item.name))


def _signature(receipt: Item, head: str) -> re.Match[str] | None:
    """Matches a receipt's first line, which is `Name: Full Name (username)`."""
    with contextlib.suppress(Exception):  # A damaged receipt costs only the full name.
        signature = _SIGNATURE.match(decoded(receipt.start(_RECEIPT_BYTES)))
        return signature if signature and head.endswith(f"_{signature['username']}") else None
    return None


def _titles(heads: Sequence[str], signatures: Mapping[str, re.Match[str]]) -> list[str]:
    """Returns the possible titles, each with its closing underscore. The fallback is the names' common prefix."""
    shared = os.path.commonprefix(heads)  # noqa: RUF071 - these are no paths
    signed = {head.removesuffix(signature["username"]) for head, signature in signatures.items()}
    return [*sorted(signed, key=len, reverse=True), shared[: shared.rfind("_") + 1]]


def _with_word_before(username: str, head: str) -> str:
    """With no receipt, what looks like the title's last word may be the start of every username."""
    title = head.removesuffix(username).removesuffix("_")
    return f"{title.rpartition('_')[2]}_{username}" if title else username


def identify(items: Sequence[Item]) -> list[Identity]:
    matches = [(item, match) for item in items if (match := _NAME.fullmatch(item.name))]
    receipts = ((each["head"], _signature(item, each["head"])) for item, each in matches if each["receipt"])
    signatures = {head: signature for head, signature in receipts if signature}
    titles = _titles([each["head"] for _, each in matches], signatures)
    identities = []
    for item, match in matches:
        head = match["head"]
        username = head.removeprefix(next(title for title in titles if head.startswith(title))) or head
        part = Part(item, match["file"] or ".", int(match["time"].replace("-", "")))
        aliases = (signatures[head]["name"] if head in signatures else _with_word_before(username, head),)
        identities.append(Identity(part, username, username, aliases=aliases, is_receipt=bool(match["receipt"])))
    return identities
