"""Reads an exercise folder: impl/, mutants/, strategies/, tests/ and pyproject.toml."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct, field

from ..counterexample.calls.interface import names_in, names_used_by
from ..counterexample.calls.model import UNWRITTEN
from ..errors import ExerciseError
from ..files import files_under
from ..project.model import GENERATOR_OPTIONS, Limits, Project, Suite, configured
from ..project.settings import check_unit_path, convert, find_config, read_toml
from ..project.suites import suite_trees
from ..source.code import Candidate, Edit, Mutant, Source, Unit, edits_from, unit_source
from ..source.names import bound_names, helpers_of, imported_names
from ..source.patches import PatchError, apply_patch
from ..source.syntax import parse, read_text, text_if_any
from .model import Assignment, Exercise, Group, Knowledge, closure, references_of
from .units import Asking, read_unit

FORMAT = 1
INPUTS = "strategies/inputs.py"
GUESSED = "# These inputs are guessed. They decide grades, so make each say what the task allows, and delete this line."

Name = Annotated[str, Meta(pattern=r"^\w[\w.-]*$")]


class _LearnerTests(Struct, forbid_unknown_fields=True):
    threshold: Annotated[float, Meta(ge=0, le=1)] = 0.8
    required_mutants: tuple[str, ...] = ()
    weight: Annotated[float, Meta(ge=0, le=1)] = 0.0


class Settings(Struct, forbid_unknown_fields=True):
    """The [tool.mutagrade] table of an exercise."""

    id: Name
    reference: str
    unit: str
    more_units: tuple[str, ...] = ()
    format: int = FORMAT
    title: str = ""
    tests: str = "tests/contract"
    stub: str | None = None
    deps: tuple[str, ...] = ()
    replay_examples: bool = False
    limits: Limits = Limits()
    weights: dict[str, Annotated[float, Meta(gt=0)]] = field(default_factory=dict)
    learner_tests: _LearnerTests = field(default_factory=_LearnerTests)
    lenient: bool | None = None  # None means lenient only if there is no .pyi.
    forbid: tuple[Annotated[str, Meta(pattern=r"^\.?\w+(\.\w+)*(\(\))?$")], ...] = ()
    rubric: tuple[Group, ...] = ()

    @property
    def references(self) -> dict[str, str]:
        """Maps each unit to its reference. Those of `more_units` lie in impl/, under their own paths."""
        return {self.unit: self.reference} | {path: f"impl/{path}" for path in self.more_units}


class _Entry(Struct, forbid_unknown_fields=True):
    id: Name
    name: str = ""
    symptom: str = ""
    hint: str = ""
    designated: str | None = None
    fails_with: str = ""
    set: str = "named"


class _Manifest(Struct, forbid_unknown_fields=True):
    mutant: tuple[_Entry, ...] = ()


def read_settings(root: Path) -> tuple[Settings, dict[str, Any]]:
    """Reads the [tool.mutagrade] and [tool.mutmut] tables."""
    path = root / "pyproject.toml"
    tools = read_toml(path).get("tool", {}) if path.is_file() else {}
    table = tools.get("mutagrade") if isinstance(tools, dict) else None
    if table is None:
        raise ExerciseError(f"{path} has no [tool.mutagrade] table. `mutagrade new DIR` writes an example.")
    if isinstance(table, dict) and table.get("format", FORMAT) != FORMAT:
        raise ExerciseError(
            f"{path}: tool.mutagrade.format is {table['format']!r}; this version reads format {FORMAT}."
        )
    mutmut = convert(tools.get("mutmut", {}), dict[str, Any], path, "tool.mutmut")
    for key in ("forbid", "lenient"):
        if key in mutmut:  # A key that is added at the end of the file may land there.
            raise ExerciseError(
                f"{path}: {key} is under [tool.mutmut], where it does nothing. Move it to [tool.mutagrade]."
            )
    return convert(table, Settings, path, "tool.mutagrade"), mutmut


def _existing(root: Path, key: str, relative: str | PurePosixPath) -> Path:
    if not os.path.exists(root / relative):  # noqa: PTH110 - false, not an error, for a name that no file can have
        raise ExerciseError(f"{root / 'pyproject.toml'}: tool.mutagrade.{key}: {relative} does not exist")
    return root / relative


def _inputs(root: Path, units: Sequence[Unit], suite: Suite) -> Path | None:
    """Returns strategies/inputs.py, or None if it is missing or is only a helper of the tests or of a probe."""
    path = root / INPUTS
    if not path.is_file() or path.with_name("probe.py").is_file():
        return None
    if any(bound_names(parse(unit.reference).body).keys() & names_in(path) for unit in units):
        return path
    is_helper = any("strategies.inputs" in imported_names(tree) for tree in suite_trees(suite))
    return None if is_helper or not names_in(path) else path


class GuessedInput(NamedTuple):
    line: str
    state: Literal["in use", "switched off", "to be written"]


def _guessed_input(line: str) -> GuessedInput:
    if not line.startswith("#"):
        return GuessedInput(line, "in use")
    return GuessedInput(line, "to be written" if UNWRITTEN in line else "switched off")


def guessed_inputs(exercise: Exercise) -> list[GuessedInput]:
    """Returns the entries of an inputs.py that its author has not vouched for yet."""
    file = exercise.project.root / INPUTS
    lines = read_text(file).splitlines() if file.is_file() else []
    return [_guessed_input(line) for line in lines if " = " in line] if lines[:1] == [GUESSED] else []


def _bare_units(root: Path, settings: Settings) -> list[Unit]:
    file = root / "pyproject.toml"
    check_unit_path(settings.unit, file, "tool.mutagrade.unit")
    check_unit_path(settings.reference, file, "tool.mutagrade.reference")
    _existing(root, "reference", settings.reference)
    for path in settings.more_units:
        check_unit_path(path, file, "tool.mutagrade.more_units")
        _existing(root, "more_units", settings.references[path])
    pairs = settings.references.items()
    return [
        read_unit(root, reference, path, settings.id, is_alone=not settings.more_units) for path, reference in pairs
    ]


def _authors_stubs(root: Path, settings: Settings) -> dict[str, Path]:
    stub = _existing(root, "stub", settings.stub) if settings.stub else None
    if stub and stub.is_dir():
        return {path: stub / path for path in settings.references if (stub / path).is_file()}
    return {settings.unit: stub} if stub else {}


def helper_files(root: Path, units: Sequence[Unit]) -> dict[Source, Path]:
    """Returns the modules that the references import from beside them, each with its file."""
    helpers: dict[Source, Path] = {}
    for unit in units:
        taken = ["impl", *(each.module for each in units), *(each.module for each in helpers)]
        reference, path = unit_source(unit.path, unit.reference), PurePosixPath(unit.reference_path)
        found = helpers_of(reference, path, lambda file: text_if_any(root / file), taken, is_reference=True)
        helpers |= {helper: root / file for helper, file in found.items()}
    return helpers


def _right_solutions(root: Path, units: Sequence[Unit]) -> Iterator[Candidate]:
    """A solution is a file in place of the first unit, or a folder with some of the units at their paths."""
    first = units[0]
    top = first.reference_path.removesuffix(first.path) if units[1:] else PurePosixPath(first.reference_path).parent
    for entry in sorted((root / top).glob("solutions/[!_.]*")):
        if entry.suffix == ".py":
            yield Candidate(entry.stem, (unit_source(first.path, read_text(entry)),))
        elif paths := [unit.path for unit in units if (entry / unit.path).is_file()]:
            yield Candidate(entry.name, tuple(unit_source(path, read_text(entry / path)) for path in paths))


def _private(root: Path, units: Sequence[Unit], imported: Iterable[Path]) -> list[Path]:
    """Returns what no candidate may read. Within the root, the suite and the files that it names stay readable."""
    references = [root / unit.reference_path for unit in units]
    beside = dict.fromkeys(file.parent / name for file in references for name in ("solutions", "__pycache__"))
    # The tests may import the same package, so its __init__.py stays readable.
    helpers = [file for file in imported if file.name != "__init__.py"]
    return [root, root / "impl", root / "mutants", *references, *beside, *helpers]


def _edits_or_defect(file: Path, units: Sequence[Unit]) -> tuple[tuple[Edit, ...], str]:
    """A whole file stands for the first unit, unless its name ends with another's, as `m01_sign.geo.area.py` does."""
    if file.suffix == ".py":
        unit = next((each for each in units if file.stem.endswith(f".{each.module}")), units[0])
        return (Edit.between(unit, read_text(file)),), ""
    try:
        references = {unit.path: unit.reference for unit in units}
        return edits_from(apply_patch(read_text(file), references, units[0].path), units), ""
    except PatchError as error:
        return (), f"{file.name} does not apply: {error}"


def _mutants(root: Path, units: Sequence[Unit], required: tuple[str, ...]) -> tuple[Mutant, ...]:
    path = root / "mutants" / "manifest.toml"
    entries = convert(read_toml(path), _Manifest, path).mutant if path.exists() else ()
    ids = [entry.id for entry in entries]
    files: dict[str, list[Path]] = {name: [] for name in ids}
    for file in files_under(root / "mutants"):
        if file.suffix in (".py", ".patch") and not file.name.startswith("_"):
            owners = [name for name in ids if f"{file.stem}_".startswith(f"{name}_")]
            if not owners:
                raise ExerciseError(
                    f'{path} has no [[mutant]] for {file.name}. Add one with id = "{file.stem.split("_")[0]}".'
                )
            files[max(owners, key=len)].append(file)
    if unknown := [name for name in required if name not in ids]:
        key = "tool.mutagrade.learner_tests.required_mutants"
        raise ExerciseError(f"{root / 'pyproject.toml'}: {key}: {unknown[0]} is not in mutants/manifest.toml")

    mutants = []
    for entry in entries:
        if ids.count(entry.id) > 1:
            raise ExerciseError(f"{path}: id {entry.id} is listed twice. Give each mutant its own.")
        if len(files[entry.id]) != 1:
            found = ", ".join(file.name for file in files[entry.id]) or "none"
            raise ExerciseError(f"{path}: id {entry.id} needs one file {entry.id}_*.py or .patch; found {found}")
        edits, defect = _edits_or_defect(files[entry.id][0], units)
        mutants.append(
            Mutant(
                entry.id,
                edits,
                group=entry.set,
                name=entry.name or entry.id,
                symptom=entry.symptom,
                hint=entry.hint,
                designated=entry.designated,
                fails_with=entry.fails_with,
                required=entry.id in required,
                defect=defect,
            )
        )
    return tuple(mutants)


def _suite(root: Path, settings: Settings) -> Suite:
    tests = _existing(root, "tests", settings.tests).resolve()
    inputs = [str(path) for path in (root / "strategies", root / "pyproject.toml") if path.exists()]
    suite = Suite((str(tests),), str(root), import_paths=(str(root),), inputs=tuple(inputs))
    return configured(suite, find_config(tests, root))


def _assignment(root: Path, settings: Settings, unit: Unit, dependencies: tuple[Exercise, ...]) -> Assignment:
    names = [group.name for group in settings.rubric]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ExerciseError(f"{root / 'pyproject.toml'}: tool.mutagrade.rubric: {twice[0]!r} names two groups.")
    return Assignment(
        dependencies,
        weights=settings.weights,
        threshold=settings.learner_tests.threshold,
        learner_tests_weight=settings.learner_tests.weight,
        lenient=unit.has_derived_contract if settings.lenient is None else settings.lenient,
        forbid=settings.forbid,
        rubric=settings.rubric,
    )


def read_folder(root: Path, find_dependency: Callable[[str], Exercise]) -> Exercise:
    settings, mutmut = read_settings(root)
    suite = _suite(root, settings)
    bare = _bare_units(root, settings)
    helpers, inputs = helper_files(root, bare), _inputs(root, bare, suite)
    asking = Asking(settings.id, bare, list(helpers), suite_trees(suite), [*names_in(inputs), *names_used_by(inputs)])
    stubs = _authors_stubs(root, settings)
    units = tuple(asking.completed(unit, root, stubs) for unit in bare)
    probe = root / "strategies" / "probe.py"
    dependencies = closure(map(find_dependency, settings.deps))
    for path in settings.limits.readable:
        _existing(root, "limits.readable", path)
    project = Project(
        root=root,
        units=units,
        suite=suite,
        helpers=tuple(helpers),
        dependency_sources=references_of(dependencies),
        private=(
            *_private(root, units, helpers.values()),
            *(path for each in dependencies for path in each.project.private),
        ),
        limits=settings.limits,
        replay_examples=settings.replay_examples,
        mutmut_options={key: mutmut[key] for key in GENERATOR_OPTIONS if key in mutmut},
    )
    known = Knowledge(
        mutants=_mutants(root, units, settings.learner_tests.required_mutants),
        solutions=tuple(_right_solutions(root, units)),
        probe=probe if probe.is_file() else None,
        inputs=inputs,
    )
    return Exercise(settings.id, settings.title, project, _assignment(root, settings, units[0], dependencies), known)
