"""Packs an autograder bundle for Gradescope, which carries this very copy of mutagrade as a wheel."""

import io
import os
import re
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from importlib import metadata
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct, structs
from wheel.wheelfile import WheelFile

from .. import __version__, bundled, timeouts
from ..errors import HarnessError
from ..exercise.catalog import bundled_folders
from ..exercise.course import Course
from ..exercise.folder import helper_files, read_settings
from ..exercise.judges import assigned_suite
from ..exercise.model import Exercise
from ..files import files_under, write_atomically
from ..options import Options
from ..process.session import Session
from ..project.settings import read_toml
from ..project.suites import files_named_by, with_conftests
from ..solution.results import CheckReport
from ..source.names import imported_names
from ..source.syntax import try_parse
from ..suite.confined.installed_plugins import plugin_packages
from ..suite.headers import without_parameters
from ..suite.vetting import require_loaded, require_proven

_PACKAGE = Path(__file__).parents[1]
_SCRIPTS = Path(__file__).with_name("gradescope")
_WHEEL = f"mutagrade-{__version__}-py3-none-any.whl"
_ENTRIES = ("impl", "mutants", "strategies", "tests", "pyproject.toml", "README.md")
_IMPORTED_BY_NAME = re.compile(r"""(?:importorskip|import_module|find_spec|__import__)\(\s*(?:\w+\s*=\s*)?["'](\w+)""")
_PINNED = ("pytest", "hypothesis")  # Another version could draw other examples, or collect differently.


class BundleSettings(Struct):
    exercise: str  # This is a bundled id, a folder in the bundle, or a module of `course`.
    points: float
    ref_deps: Literal["failing", "all"] | list[str] | None
    seed: int
    lenient: bool | None
    course: str | None = None  # This is a folder in the bundle.
    tests: dict[str, int] = {}  # Each of these functions ran so many tests on the instructor's machine.


def _archive(files: Mapping[str, bytes], executable: tuple[str, ...] = ()) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = (0o100755 if name in executable else 0o100644) << 16
            archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _tree(path: Path, name: str, is_named: Callable[[str], bool] = lambda name: False) -> Iterator[tuple[str, bytes]]:
    for file in files_under(path, is_named):
        yield Path(name, file.relative_to(path)).as_posix(), file.read_bytes()


def _wheel() -> bytes:
    """Packs a wheel from the installed files, which needs no build tool, checkout or network."""
    files = dict(_tree(_PACKAGE, "mutagrade"))
    if not bundled.ROOT.is_relative_to(_PACKAGE.resolve()):
        wheel = read_toml(bundled.ROOT / "pyproject.toml")["tool"]["hatch"]["build"]["targets"]["wheel"]
        for source, target in wheel["force-include"].items():
            files.update(_tree(bundled.ROOT / source, target))
    try:
        installed = metadata.distribution("mutagrade")
    except metadata.PackageNotFoundError as error:
        raise HarnessError(
            "mutagrade is imported but not installed, so it has no metadata. Install it with pip."
        ) from error
    info = f"mutagrade-{__version__}.dist-info"
    for name in ("METADATA", "entry_points.txt"):
        files[f"{info}/{name}"] = (installed.read_text(name) or "").encode()
    files[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\nGenerator: mutagrade\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    with tempfile.TemporaryDirectory() as folder:
        with WheelFile(Path(folder, _WHEEL), "w") as wheel_file:
            for name, content in files.items():
                wheel_file.writestr(name, content)
        return Path(folder, _WHEEL).read_bytes()


def _own_files(exercise: Exercise, target: str, out: Path) -> Iterator[tuple[str, bytes]]:
    """Yields the usual entries, and whatever else of the exercise's folder its settings or its code name."""
    project, root, stub = exercise.project, exercise.project.root, read_settings(exercise.project.root)[0].stub
    named = files_named_by(project, project.suite, [out.resolve()])
    references = [root / unit.reference_path for unit in project.units]
    used = [*(root / entry for entry in _ENTRIES), *with_conftests(project.suite), *named.paths, *references]
    used += [file.with_suffix(".pyi") for file in references]
    used += [*helper_files(root, project.units).values(), *([root / stub] if stub else [])]
    for path in (each for each in used if each.is_relative_to(root)):
        yield from _tree(path, f"{target}/{path.relative_to(root).as_posix()}", named.is_named)


def _exercise_files(exercise: Exercise, out: Path) -> tuple[str, dict[str, bytes]]:
    """Returns the name to load and the files. Exercises keep their relative places, as dependencies are paths."""
    everyone = (*exercise.assignment.dependencies, exercise)
    own = {each.project.root: each for each in everyone if each.project.root not in bundled_folders().values()}
    target, files = exercise.id, dict[str, bytes]()
    for root, each in own.items():
        target = Path("exercises", root.relative_to(os.path.commonpath([one.parent for one in own]))).as_posix()
        files.update(_own_files(each, target, out))
    return target, files


def _course_files(exercise: Exercise) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for path in Course(exercise.project.root).paths_needed_by(exercise.id):
        files.update(_tree(path, f"repository/{path.relative_to(exercise.project.root.parent).as_posix()}"))
    return files


def _libraries(exercise: Exercise, packed: Mapping[str, bytes]) -> list[str]:
    """Returns the installed distributions that the references, the tests and the other packed files import."""
    project = exercise.project
    texts = [source.text for source in project.candidate().sources]
    texts += [data.decode(errors="replace") for name, data in packed.items() if name.endswith(".py")]
    imported = {name.partition(".")[0] for tree in map(try_parse, texts) if tree for name in imported_names(tree)}
    imported |= {name for text in texts for name in _IMPORTED_BY_NAME.findall(text)}
    own = {part.removesuffix(".py") for name in packed for part in name.split("/")}
    own |= {source.module.partition(".")[0] for source in project.candidate().sources}
    providers = metadata.packages_distributions()
    return sorted({name for module in imported - own - {"mutagrade"} for name in providers.get(module, ())})


def _pins(distributions: Iterable[str]) -> bytes:
    return "".join(f"{name}=={metadata.version(name)}\n" for name in distributions).encode()


def _tests_that_run(exercise: Exercise, seed: int) -> dict[str, int]:
    if not exercise.project.suite.paths:
        return {}
    with Session(Options(seed=seed)) as session, closing(assigned_suite(session, exercise)) as suite:
        baseline = suite.baseline
    require_loaded(exercise.id, baseline)
    require_proven(exercise.id, baseline.tests, baseline.run, exercise.project.limits_table)
    own = [test for test in baseline.passing if not (test.dependency or baseline.run.excuse(test.id))]
    return Counter(without_parameters(test.name) for test in own)


def missing_tests(settings: BundleSettings, report: CheckReport) -> list[str]:
    """Returns the test functions that ran where the bundle was made, and of which fewer have counted here."""
    counted = Counter(without_parameters(test.name) for test in report.tests if test.counted)
    return list(Counter(settings.tests) - counted) if report.tests else []


def write_bundle(exercise: Exercise, out: Path, settings: BundleSettings, minutes: int) -> None:
    files = {script.name: script.read_bytes() for script in files_under(_SCRIPTS)}
    files["run_autograder"] = files["run_autograder"].replace(
        b"@SECONDS@", b"%d" % (60 * minutes - timeouts.GRADESCOPE_SPARE)
    )
    files[_WHEEL] = _wheel()
    files["constraints.txt"] = _pins(_PINNED)
    if exercise.project.is_course_module:
        target, course, packed = exercise.id, f"repository/{exercise.project.root.name}", _course_files(exercise)
    else:
        (target, packed), course = _exercise_files(exercise, out), None
    files["requirements.txt"] = _pins(_libraries(exercise, packed))
    files["plugins.txt"] = _pins(sorted({package.name for package in plugin_packages()} - {"mutagrade"}))
    tests = _tests_that_run(exercise, settings.seed)
    files["settings.json"] = msgspec.json.encode(structs.replace(settings, exercise=target, course=course, tests=tests))
    write_atomically(out, _archive(files | packed, executable=("setup.sh", "run_autograder")))
