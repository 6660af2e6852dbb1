"""The CSV files of a results folder, which an instructor may have edited since `grade` wrote them."""

import csv
import hashlib
import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct, field

from ..errors import UsageError
from ..files import write_atomically
from ..gradebook.overrides import Override
from ..report.spreadsheet import FIRST_COLUMNS

GRADES, GRADEBOOK = "grades.csv", "gradebook.csv"
_RECORD = ".sheets.json"
_GRADES_START = ",".join(FIRST_COLUMNS).encode()  # in every release


class _Record(Struct):
    checksums: dict[str, list[str]] = field(default_factory=dict)  # of each sheet's last two versions
    overrides: list[Override] = field(default_factory=list)
    late_penalty: float = 0.0


def foreign(path: Path) -> UsageError:
    return UsageError(
        f"{path} was not written by mutagrade, and is never overwritten. Move it, or choose another --out."
    )


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _has_only_gained_columns(old: bytes, new: bytes) -> bool:
    before, after = (list(csv.reader(io.StringIO(each.decode(errors="replace"), newline=""))) for each in (old, new))
    return len(before) == len(after) and all(
        cells == later[: len(cells)] for cells, later in zip(before, after, strict=True)
    )


class KeptSheets:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _record(self) -> _Record:
        path = self._folder / _RECORD
        if not os.path.lexists(path):
            return _Record()
        try:
            return msgspec.json.decode(path.read_bytes(), type=_Record)
        except (OSError, ValueError) as error:
            raise foreign(path) from error

    def overrides(self) -> list[Override]:
        return self._record().overrides

    def refuse_if_edited(self, name: str) -> None:
        path, known = self._folder / name, self._record().checksums.get(name)
        if not os.path.lexists(path):
            return
        if path.is_symlink() or not path.is_file():
            raise foreign(path)
        if known is None and not (name == GRADES and path.read_bytes().startswith(_GRADES_START)):
            raise foreign(path)
        if known is not None and _checksum(path.read_bytes()) not in known:
            raise UsageError(
                f"{path} was edited: what it holds was not written by mutagrade, and is never overwritten. "
                "Move it away. To keep a score through every regrade, give it in --overrides."
            )

    def _keep_copy(self, old: bytes) -> str:
        names = (f"grades.before{f'.{number}' if number > 1 else ''}.csv" for number in range(1, 1_000_000))
        name = next(name for name in names if not os.path.lexists(self._folder / name))
        write_atomically(self._folder / name, old)
        return f"{GRADES} had no record of whether it was edited, so the old one is kept as {name}."

    def write(self, sheets: Mapping[str, bytes], overrides: Sequence[Override], late_penalty: float) -> list[str]:
        """Returns warnings."""
        record, warnings, grades = self._record(), [], self._folder / GRADES
        for name in sheets:
            self.refuse_if_edited(name)  # again, since a class takes long
        if (
            GRADES not in record.checksums
            and grades.exists()
            and not _has_only_gained_columns(grades.read_bytes(), sheets[GRADES])
        ):
            warnings.append(self._keep_copy(grades.read_bytes()))
        if GRADEBOOK not in sheets and GRADEBOOK in record.checksums and (self._folder / GRADEBOOK).exists():
            warnings.append(f"{GRADEBOOK} is from an earlier run. Add --gradebook to bring it up to date.")
        if record.late_penalty and not late_penalty:
            warnings.append(f"The last run had --late-penalty {record.late_penalty:g}. This one takes nothing off.")
        for name, data in sheets.items():
            # The record goes first and holds both versions, so that a kill leaves no sheet that looks edited.
            old = [(self._folder / name).read_bytes()] if (self._folder / name).exists() else []
            record.checksums[name] = [_checksum(each) for each in (*old, data)]
        record.overrides, record.late_penalty = list(overrides), late_penalty
        write_atomically(self._folder / _RECORD, msgspec.json.encode(record))
        for name, data in sheets.items():
            write_atomically(self._folder / name, data)
        return warnings
