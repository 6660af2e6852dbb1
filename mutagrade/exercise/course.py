"""Reads the modules of an `ol` course tree as exercises. Nothing is written there."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import structs

from .. import timeouts
from ..errors import ExerciseError, UsageError
from .code import Mutant, Unit, edits_from
from .headers import catalogue
from .model import Assignment, Exercise, Knowledge, Regression, closure, references_of
from .patches import PatchError, apply_patch
from .project import Limits, Project, Suite
from .pytest_config import configured, find_config
from .registry import Module, expand, read_module
from .settings import convert, read_python
from .stubs import Marked, read_markers
from .suites import test_files
from .syntax import read_text

_MANIFEST_COLUMNS = 8
_LONGEST_PATH = 255


class Course:
    def __init__(self, path: Path) -> None:
        roots = [root for root in (path / "course", path) if (root / "modules").is_dir()]
        if not roots:
            raise UsageError(f"{path} is not an ol course: it has no modules/ or course/modules/ folder.")
        self.root = roots[0].resolve()
        self._loaded: dict[str, Exercise] = {}
        self._loading: list[str] = []

    @cached_property
    def ids(self) -> list[str]:
        return sorted(path.stem for path in (self.root / "modules").glob("[!.]*.toml"))

    def module(self, module_id: str) -> Module:
        return read_module(self.root / "modules" / f"{module_id}.toml")

    def exercise(self, module_id: str) -> Exercise:
        if module_id not in self._loaded:
            self._loading.append(module_id)
            try:
                self._loaded[module_id] = self._read(self.module(module_id))
            finally:
                self._loading.pop()
        return self._loaded[module_id]

    def _dependencies(self, module: Module, passed: frozenset[str] = frozenset()) -> Iterator[Exercise]:
        for name in expand(module.deps):
            if name not in self.ids or name in self._loading or name in passed:
                continue
            needed = self.module(name)
            if needed.python_units:
                yield self.exercise(name)
            else:  # nothing here to import or check, but it may lead on to Python modules
                yield from self._dependencies(needed, passed | {name})

    def _marked(self, module_id: str, unit: str) -> tuple[Marked, Path]:
        earlier = self.root / "ref" / "history" / module_id / unit
        path = earlier if earlier.is_file() else self.root / "ref" / unit
        return read_markers(read_python(path), module_id, str(path)), path

    def _unit(self, module: Module, unit: str) -> Unit:
        marked, path = self._marked(module.id, unit)
        contract = (self.root / "contracts" / "py" / unit.removeprefix("python/")).with_suffix(".pyi")
        histories = [self.root / "ref" / "history" / name / unit for name in expand(module.deps) if name in self.ids]
        inherited = [read_markers(read_text(file), "", str(file)).clean for file in histories if file.is_file()]
        return Unit(
            path=unit,
            reference=marked.clean,
            reference_path=path.relative_to(self.root).as_posix(),
            # `start` empties every region, or an upgrade's stub would give the earlier solution away.
            stubs=(marked.stub(), self._all_stubs.get(unit, ""), marked.stub(lambda owner: owner == module.id)),
            contract=read_python(contract) if contract.is_file() else None,
            is_superseded=path != self.root / "ref" / unit,
            own_lines=marked.own_lines(module.id, "".join(inherited)),
            marker_lines=tuple(marked.marker_lines),
        )

    @cached_property
    def _all_stubs(self) -> dict[str, str]:
        stubs = {}
        for module_id in self.ids:
            with contextlib.suppress(ExerciseError):  # reported when that module is asked for
                for unit in self.module(module_id).python_units:
                    path = self.root / "ref" / unit
                    if unit not in stubs:
                        stubs[unit] = read_markers(read_text(path), module_id, str(path)).stub()
        return stubs

    def _tests(self, module: Module) -> Path:
        if module.tests.dir is None:
            return self.root / "tests" / module.id
        # The registry spells it course/tests/..., whatever the course folder is called here.
        places = [self.root / module.tests.dir.removeprefix("course/"), self.root.parent / module.tests.dir]
        is_inside = "\0" not in module.tests.dir and all(
            Path(os.path.normpath(place)).is_relative_to(self.root.parent) for place in places
        )
        if not is_inside or len(module.tests.dir) > _LONGEST_PATH:
            problem = "must be a folder inside the course's repository, like course/tests/ID"
            raise ExerciseError(f"{self.root / 'modules' / module.id}.toml: tests.dir {problem}")
        return next((place for place in places if place.exists()), places[0]).resolve()

    def _suite(self, module: Module) -> Suite:
        tests, own = self.root / "tests", self._tests(module)
        testkit, fixtures = self.root / "testkit" / "python", self.root / "fixtures"
        suite = Suite(
            paths=(str(own),),
            root=str(tests),
            import_paths=(str(tests), str(testkit)),
            inputs=tuple(str(path) for path in (tests, testkit, fixtures, self.root / "contracts") if path.exists()),
            environment={
                "OL_SEED": "{seed}",
                "OL_MODULE": module.id,
                "OL_OVERLAY": "{scratch}",
                "TINYLLM_FIXTURES": str(fixtures),
            },
        )
        suite = configured(suite, find_config(tests, tests))
        return suite if test_files(suite) and not module.why_unsupported() else structs.replace(suite, paths=())

    def _mutants(self, module: Module, units: Sequence[Unit], suite: Suite) -> Iterator[Mutant]:
        folder = self.root / "mutants" / module.id
        if not (folder / "manifest.tsv").is_file():
            return
        references = {unit.path: unit.reference for unit in units}
        headers = catalogue(test_files(suite))
        required = expand(module.learner_tests.required_mutants)
        for line in read_text(folder / "manifest.tsv").split("\n"):
            row = [cell.strip() for cell in line.split("\t")] + [""] * _MANIFEST_COLUMNS
            name, unit, tier, operator, _, is_required, public = row[:7]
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
                name=public or operator or name,  # the private text is never read: learners see these reports
                designated=next((header.name for header in headers if name in header.catches), None),
                required=is_required.lower() in ("y", "yes", "true") or name in required,
                defect=defect,
            )

    def _read(self, module: Module) -> Exercise:
        units = tuple(self._unit(module, unit) for unit in module.python_units)
        dependencies = tuple(each for each in closure(self._dependencies(module)) if each.id != module.id)
        all_units = [*(unit for each in dependencies for unit in each.project.units), *units]
        owned = {unit.path for unit in all_units}
        project = Project(
            root=self.root,
            units=units,
            suite=self._suite(module),
            dependency_sources=references_of(dependencies),
            neighbours={path: stub for path, stub in self._all_stubs.items() if path not in owned},
            private=(self.root, self.root / "ref", self.root / "mutants"),
            limits=self._limits(module),
            limits_table=f"[limits] of modules/{module.id}.toml",
        )
        assignment = Assignment(
            dependencies=dependencies,
            regressions=tuple(self._regressions(dependencies)),
            threshold=module.learner_tests.pass_mark(),
            learner_tests=module.learner_tests.path,
            learner_tests_weight=module.learner_tests.weight,
        )
        known = Knowledge(tuple(self._mutants(module, all_units, project.suite)))
        return Exercise(module.id, module.title, project, assignment, known)

    def _limits(self, module: Module) -> Limits:
        timeout = max(module.tests.timeout_s, timeouts.SHORTEST_COURSE_TEST)
        usual = {"cpu_seconds": min(timeout, timeouts.COURSE_TEST), "reference_seconds": timeout, "memory_mb": 2048}
        # Unknown keys are ignored, like all others in the registry.
        given = module.limits if isinstance(module.limits, dict) else {}
        given = {key: value for key, value in given.items() if key in Limits.__struct_fields__}
        return convert(usual | given, Limits, self.root / "modules" / f"{module.id}.toml", "limits")

    def _regressions(self, dependencies: Sequence[Exercise]) -> Iterator[Regression]:
        for dependency in dependencies:
            paths, smoke = dependency.project.suite.paths, self.module(dependency.id).tests.smoke
            if paths and smoke:
                yield Regression(dependency.id, paths[0], smoke)
