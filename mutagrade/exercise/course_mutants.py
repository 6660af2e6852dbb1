"""The mutants of an `ol` module: a manifest, and a patch for each row."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..errors import ExerciseError
from ..source.code import Mutant, Unit, edits_from
from ..source.syntax import read_text
from .headers import Header
from .patches import PatchError, apply_patch
from .registry import Module, expand

_COLUMNS = 8
_PLACEHOLDER = "hidden until pass"


def _public_name(tier: str, operator: str, public: str) -> str:
    """The operator of a semantic mutant may give the bug away, so only a pitfall's number is told."""
    is_withheld = _PLACEHOLDER in public.lower() or (tier == "semantic" and not public)
    if not is_withheld:
        return public or operator
    pitfall = re.fullmatch(r"pitfall[-_ ]?(\d+)", operator, re.IGNORECASE)
    return f"a planted bug from Pitfall {pitfall[1]}" if pitfall else "a planted bug"


def read_mutants(folder: Path, module: Module, units: Sequence[Unit], headers: Sequence[Header]) -> Iterator[Mutant]:
    references = {unit.path: unit.reference for unit in units}
    required = expand(module.learner_tests.required_mutants)
    for line in read_text(folder / "manifest.tsv").split("\n"):
        row = [cell.strip() for cell in line.split("\t")] + [""] * _COLUMNS
        name, unit, tier, operator, _, is_required, public, private = row[:_COLUMNS]
        if not name or name.startswith("#") or (name, unit) == ("mid", "unit"):
            continue
        try:
            patch = read_text(folder / f"{name}.patch")
            edits, defect = edits_from(apply_patch(patch, references, unit or module.python_units[0]), units), ""
        except (PatchError, ExerciseError) as error:
            edits, defect = (), f"{name}.patch does not apply: {error}"
        yield Mutant(
            name,
            edits,
            group=tier or "named",
            name=_public_name(tier, operator, public) or name,
            designated=next((header.name for header in headers if name in header.catches), None),
            required=is_required.lower() in ("y", "yes", "true") or name in required,
            defect=defect,
            private=private,
        )
