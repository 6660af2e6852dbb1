"""The registry of an `ol` course: one TOML file per module."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct, field

from ..errors import ExerciseError
from ..project.settings import check_unit_path, convert, read_toml
from ..source.code import Mutant, Unit, edits_from
from ..source.patches import PatchError, apply_patch
from ..source.syntax import read_text
from ..suite.headers import Header

_GRADED_KINDS = ("build", "side")
_RANGE = re.compile(r"(.*?)(\d+)\s+to\s+(?:\1)?(\d+)")
_MAX_RANGE_IDS = 1000
_MAX_RANGE_LENGTH = 200  # The limit is in characters, as the pattern is slow on long text.
_COLUMNS = 8
_PLACEHOLDER = "hidden until pass"


class _Tests(Struct):
    dir: str | None = None
    smoke: tuple[str, ...] = ()
    timeout_s: float = 120


class _LearnerTests(Struct):
    path: str | None = None
    rung: int | str = 0
    threshold: float | None = None
    required_mutants: tuple[str, ...] = ()
    time_budget_s: float = 60
    resilience: object = None  # If it is set, the resilience tier has a suite or a command of its own.
    weight: Annotated[float, Meta(ge=0, le=1)] = 0.0  # This is mutagrade's own key, which `ol` ignores.

    @property
    def foreign_tiers(self) -> tuple[str, ...]:
        """Returns the tiers whose mutants `ol` kills with a benchmark, an evaluation or another suite."""
        return ("perf", "model", "agent", *(["resilience"] if self.resilience else []))

    def pass_mark(self) -> float:
        if self.threshold is not None:
            return self.threshold
        rung = self.rung if isinstance(self.rung, int) else float(re.sub(r"\D", "", self.rung) or 0)
        if rung <= 2:
            return 0.6
        if rung == 3:
            return 0.7
        return 0.8 if rung <= 6 else 0.9


class Module(Struct):
    """A module's file in the registry. Unknown keys are ignored, as they are by `ol`."""

    id: str
    title: str = ""
    kind: str = "build"
    lang: list[str] | str = "python"
    stage: object = field(default=0, name="pass")
    deps: tuple[str, ...] = ()
    units: tuple[str, ...] = ()
    upgrades: tuple[str, ...] = ()
    tests: _Tests = field(default_factory=_Tests)
    learner_tests: _LearnerTests = field(default_factory=_LearnerTests)
    limits: object = None  # This is mutagrade's own table, which `ol` ignores.

    @property
    def python_units(self) -> list[str]:
        return [unit for unit in dict.fromkeys((*self.units, *self.upgrades)) if unit.endswith(".py")]

    @property
    def place(self) -> tuple[int, list[str]]:
        """Returns a key that sorts modules as the course teaches them: by pass, then by id in natural order."""
        parts = [part.zfill(9) if part.isdigit() else part for part in re.split(r"(\d+)", self.id)]
        return self.stage if isinstance(self.stage, int) else 0, parts

    def why_unsupported(self) -> str:
        languages = [self.lang] if isinstance(self.lang, str) else self.lang
        if self.kind not in _GRADED_KINDS:
            return f"its kind is {self.kind}; only build and side modules have code to test"
        if others := [language for language in languages if language.lower() not in ("python", "py")]:
            return f"it uses {', '.join(others)}; only Python is supported"
        return "" if self.python_units else "it owns no Python file"


def expand(entries: Iterable[str]) -> list[str]:
    """Spells out ranges: `ds.01 to ds.03` becomes ds.01, ds.02 and ds.03."""
    expanded = []
    for entry in map(str.strip, entries):
        if len(entry) <= _MAX_RANGE_LENGTH and (match := _RANGE.fullmatch(entry)):
            stem, first, last = match.groups()
            numbers = range(int(first), int(last) + 1)[:_MAX_RANGE_IDS]
            expanded += [stem + str(number).zfill(len(first)) for number in numbers]
        else:
            expanded.append(entry)
    return expanded


def read_module(path: Path) -> Module:
    module = convert(read_toml(path), Module, path)
    if module.id != path.stem:
        raise ExerciseError(f"{path}: id is {module.id!r}, but must equal the file's name, {path.stem!r}")
    if not module.why_unsupported():
        for unit in module.python_units:
            check_unit_path(unit, path, "units")
    return module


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
