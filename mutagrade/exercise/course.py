"""Reads the modules of an `ol` course tree as exercises. Nothing is written there."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from msgspec import structs

from .. import timeouts
from ..errors import ExerciseError, UsageError
from ..project.model import Limits, Project, Suite, configured
from ..project.settings import convert, find_config, read_python
from ..project.suites import test_files
from ..source.code import Mutant, Predecessor, Unit
from ..source.syntax import read_text, saved_bytes
from ..suite.headers import catalogue
from .model import Assignment, Exercise, Knowledge, OwedTests, Regression, closure, references_of
from .registry import Module, expand, read_module, read_mutants
from .stubs import Marked, read_markers

_LONGEST_PATH = 255


class Course:
    def __init__(self, path: Path) -> None:
        roots = [root for root in (path / "course", path) if (root / "modules").is_dir()]
        if not roots:
            raise UsageError(f"{path} is not an ol course: it has no modules/ or course/modules/ folder.")
        self.root = roots[0].resolve()
        self._modules: dict[str, Module] = {}
        self._loaded: dict[str, Exercise] = {}
        self._loading: list[str] = []

    @cached_property
    def ids(self) -> list[str]:
        return sorted(path.stem for path in (self.root / "modules").glob("[!.]*.toml"))

    def module(self, module_id: str) -> Module:
        if module_id not in self._modules:
            self._modules[module_id] = read_module(self.root / "modules" / f"{module_id}.toml")
        return self._modules[module_id]

    @cached_property
    def _owners(self) -> dict[str, list[str]]:
        """Maps each unit to the module that writes it, followed by those that upgrade it in turn."""
        owners: dict[str, list[Module]] = {}
        for module_id in self.ids:
            with contextlib.suppress(ExerciseError):  # The error is reported when that module is asked for.
                for unit in self.module(module_id).python_units:
                    owners.setdefault(unit, []).append(self.module(module_id))

        def in_turn(unit: str) -> list[str]:
            def turn(module: Module) -> tuple[bool, bool, object]:
                has_history = os.path.lexists(self.root / "ref" / "history" / module.id / unit)
                return unit not in module.units, not has_history, module.place

            return [module.id for module in sorted(owners[unit], key=turn)]

        return {unit: in_turn(unit) for unit in owners}

    def _owners_before(self, module: Module, unit: str) -> list[str]:
        owners = self._owners[unit]
        return owners[: owners.index(module.id)] if unit in module.upgrades else []

    def _earlier_owners(self, module_id: str) -> list[str]:
        module = self.module(module_id)
        return list(dict.fromkeys(name for unit in module.python_units for name in self._owners_before(module, unit)))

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
            else:  # It has nothing to import or check, but it may depend on Python modules.
                yield from self._dependencies(needed, passed | {name})

    def _marked(self, module_id: str, unit: str) -> tuple[Marked, Path]:
        earlier = self.root / "ref" / "history" / module_id / unit
        path = earlier if earlier.is_file() else self.root / "ref" / unit
        if not os.path.lexists(path):
            raise ExerciseError(
                f"{module_id} has the unit {unit}, but {path} does not exist. Add it, or mend the name."
            )
        return read_markers(read_python(path), module_id, str(path)), path

    def _unit(self, module: Module, unit: str) -> Unit:
        marked, path = self._marked(module.id, unit)
        contract = (self.root / "contracts" / "py" / unit.removeprefix("python/")).with_suffix(".pyi")
        earlier = {name: self._marked(name, unit) for name in self._owners_before(module, unit)}
        inherited = [text.clean for text, file in earlier.values() if file != path]
        predecessors = [Predecessor(name, text.clean) for name, (text, _) in earlier.items()]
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
            contract_path=contract.relative_to(self.root).as_posix() if contract.is_file() else "",
            predecessor=predecessors[-1] if predecessors else None,
            saved=saved_bytes(path, marked.clean),
        )

    @cached_property
    def _all_stubs(self) -> dict[str, str]:
        stubs = {}
        for unit, owners in self._owners.items():
            with contextlib.suppress(ExerciseError):  # The error is reported when its module is asked for.
                path = self.root / "ref" / unit
                stubs[unit] = read_markers(read_text(path), owners[0], str(path)).stub()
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
                "TINYLLM_CACHE": "{scratch}",
                "TINYLLM_FIXTURES": str(fixtures),
            },
        )
        suite = configured(suite, find_config(tests, tests))
        return suite if test_files(suite) and not module.why_unsupported() else structs.replace(suite, paths=())

    def _mutants(self, module: Module, units: Sequence[Unit], suite: Suite) -> tuple[Mutant, ...]:
        folder = self.root / "mutants" / module.id
        if not (folder / "manifest.tsv").is_file():
            return ()
        return tuple(read_mutants(folder, module, units, catalogue(test_files(suite))))

    def _test_support(self) -> list[Path]:
        """Returns the files and folders that the tests of all modules share."""
        shared = [path for path in sorted((self.root / "tests").glob("_*")) if path.name != "__pycache__"]
        return [path for path in (*shared, self.root / "testkit" / "python", self.root / "fixtures") if path.exists()]

    def _owed_tests(self, module: Module) -> OwedTests | None:
        rules = module.learner_tests
        if rules.path is None:
            return None
        path = PurePosixPath(rules.path)
        is_inside = path.parts and not path.is_absolute() and ".." not in path.parts
        if not is_inside or "\0" in rules.path or len(rules.path) > _LONGEST_PATH:
            problem = "must be a path inside the learner's folder, like python/tests/ID"
            raise ExerciseError(f"{self.root / 'modules' / module.id}.toml: learner_tests.path {problem}")
        return OwedTests(
            path=rules.path,
            seconds=rules.time_budget_s,
            contracts=self.root / "contracts" / "py",
            model=self.root / "ref" / "learner-tests" / module.id,
            support=tuple(map(str, self._test_support())),
            foreign_groups=rules.foreign_tiers,
        )

    def _in_order_of_ownership(self, exercises: Sequence[Exercise]) -> tuple[Exercise, ...]:
        """Puts each exercise after its dependencies and its units' earlier owners, so that the latest version wins."""
        waiting = {each.id: each for each in exercises}
        ordered: list[Exercise] = []

        def place(name: str) -> None:
            if exercise := waiting.pop(name, None):
                for earlier in (*(each.id for each in exercise.assignment.dependencies), *self._earlier_owners(name)):
                    place(earlier)
                ordered.append(exercise)

        for exercise in exercises:
            place(exercise.id)
        return tuple(ordered)

    def _read(self, module: Module) -> Exercise:
        units = tuple(self._unit(module, unit) for unit in module.python_units)
        needed = [each for each in closure(self._dependencies(module)) if each.id != module.id]
        dependencies = self._in_order_of_ownership(needed)
        upgraded = [self.exercise(name) for name in self._earlier_owners(module.id) if name not in self._loading]
        # An earlier owner's tests must pass on the reference, so its other units are there too.
        beneath = [each for each in closure([*dependencies, *upgraded]) if each.id != module.id]
        all_units = [*(unit for each in dependencies for unit in each.project.units), *units]
        owned = {unit.path for unit in all_units}
        project = Project(
            root=self.root,
            units=units,
            suite=self._suite(module),
            dependency_sources=references_of(self._in_order_of_ownership(beneath)),
            neighbours={path: stub for path, stub in self._all_stubs.items() if path not in owned},
            private=(self.root, self.root / "ref", self.root / "mutants"),
            limits=self._limits(module),
            limits_table=f"[limits] of modules/{module.id}.toml",
            is_course_module=True,
        )
        assignment = Assignment(
            dependencies=dependencies,
            regressions=tuple(self._regressions(dependencies, upgraded)),
            threshold=module.learner_tests.pass_mark(),
            owed_tests=self._owed_tests(module),
            learner_tests_weight=module.learner_tests.weight,
        )
        known = Knowledge(self._mutants(module, all_units, project.suite))
        return Exercise(module.id, module.title, project, assignment, known)

    def _limits(self, module: Module) -> Limits:
        timeout = max(module.tests.timeout_s, timeouts.SHORTEST_COURSE_TEST)
        usual = {"cpu_seconds": min(timeout, timeouts.COURSE_TEST), "reference_seconds": timeout, "memory_mb": 2048}
        # Unknown keys are ignored, like all others in the registry.
        given = module.limits if isinstance(module.limits, dict) else {}
        given = {key: value for key, value in given.items() if key in Limits.__struct_fields__}
        return convert(usual | given, Limits, self.root / "modules" / f"{module.id}.toml", "limits")

    def _regressions(self, dependencies: Sequence[Exercise], upgraded: Sequence[Exercise]) -> Iterator[Regression]:
        whole = {each.id for each in upgraded}
        for name, earlier in {each.id: each for each in (*dependencies, *upgraded)}.items():
            paths, smoke = earlier.project.suite.paths, self.module(name).tests.smoke
            if paths and (smoke or name in whole):
                yield Regression(name, paths[0], smoke, is_whole=name in whole)

    def paths_needed_by(self, module_id: str) -> list[Path]:
        """Returns the files and folders that a copy of the course needs in order to grade that module."""
        self.exercise(module_id)
        root, read = self.root, list(self._loaded)
        others = {root / "tests" / name for name in self.ids}
        paths = [root / "modules", root / "contracts" / "py", *self._test_support()]
        paths += [path for path in sorted((root / "tests").glob("[!._]*")) if path not in others]
        paths += [root / "ref" / unit for unit in self._all_stubs]
        paths += [root / "ref" / "history" / name / unit for unit, owners in self._owners.items() for name in owners]
        paths += [path for name in read for path in (self._tests(self.module(name)), root / "mutants" / name)]
        return [path for path in paths if path.exists()]
