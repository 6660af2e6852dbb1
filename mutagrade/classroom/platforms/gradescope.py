"""Reads a Gradescope export, in which submission_metadata.yml names the students of each `submission_<n>` folder."""

import re
from collections.abc import Sequence

import msgspec
from msgspec import Struct, field

from ...errors import UsageError
from ...files import decoded
from ...solution.files.entries import reading
from ...solution.files.handed_in import Item, Part
from ...solution.files.limits import MAX_METADATA_BYTES
from ...text import one_line
from .identity import Identity

METADATA = "submission_metadata.yml"
_FOLDER = re.compile(r"submission_(\d{1,20})")


class _Submitter(Struct):
    name: str = field(default="", name=":name")
    sid: str = field(default="", name=":sid")
    email: str = field(default="", name=":email")


class _Submission(Struct):
    submitters: list[_Submitter] = field(default_factory=list, name=":submitters")


def claims(item: Item) -> bool:
    return item.is_folder and bool(_FOLDER.fullmatch(item.name))


def _read_metadata(item: Item) -> dict[str, _Submission]:
    import yaml

    fix = "Export the submissions again."
    with reading(METADATA):
        data = item.start(MAX_METADATA_BYTES + 1)
    if len(data) > MAX_METADATA_BYTES:
        raise UsageError(f"{METADATA} is larger than the limit of {MAX_METADATA_BYTES >> 20} MB. Take out `:results:`.")
    try:  # Every value is loaded as text, so that an id keeps its leading zeros.
        return msgspec.convert(yaml.load(decoded(data), yaml.BaseLoader) or {}, dict[str, _Submission])
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise UsageError(f"{METADATA} cannot be read: {one_line(str(error))}. {fix}") from error


def identify(items: Sequence[Item], metadata: Item | None) -> list[Identity]:
    """Each member of a group gets the group's submission. A folder that is not listed keeps its own name."""
    listed = _read_metadata(metadata) if metadata else {}
    identities = []
    for item in items:
        part = Part(item, ".", int(item.name.removeprefix("submission_")))
        for each in listed.get(item.name, _Submission()).submitters or [_Submitter()]:
            sid, email = ("" if text in ("null", "~") else text for text in (each.sid, each.email))
            name = each.name or email or item.name
            identities.append(Identity(part, name, sid or email, aliases=(email,) if email else ()))
    return identities
