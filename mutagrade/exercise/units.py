"""Reads the files that a learner writes for an exercise folder, and works out what the tests ask of each."""

import ast
import re
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from msgspec import structs

from .. import bundled
from ..project.settings import read_python
from ..source.cells import is_notebook
from ..source.code import Source, Unit, module_name
from ..source.names import Function, Usage, imported_names, is_main_guard, usage_of, with_packages
from ..source.scripts import reads_input_on_import, run_on_import
from ..source.syntax import parse, read_text, saved_bytes, try_parse
from .derived import derived_contract, derived_outline
from .signatures import public_names
from .stubs import read_markers, stub_from_contract

_STARTS_PROGRAMS = re.compile(r"\b(subprocess|runpy|pexpect)\b|\b(system|popen)\(")
_READS_OUTPUT = re.compile(r"\b(capsys|capfd|stdout|redirect_stdout)\b")
_PROGRAM_STUB = '"""Write the program here."""\n\nraise NotImplementedError("{id}")\n'
_MAIN_STUB = '\n\nif __name__ == "__main__":\n    raise NotImplementedError("{id}")  # Write the program here.\n'


def read_unit(root: Path, reference: str, path: str, exercise_id: str, *, is_alone: bool) -> Unit:
    """Returns the unit with no contract yet, and with a stub only if its markers make one."""
    file, dotted = root / reference, module_name(reference)
    marked = read_markers(read_python(file), exercise_id, str(file))
    aliases = {dotted, PurePosixPath(path).stem if is_alone else dotted} - sys.stdlib_module_names
    if root == bundled.ROOT:
        aliases.add(f"{bundled.__name__}.{dotted}")
    return Unit(
        path=path,
        reference=marked.clean,
        reference_path=reference,
        stubs=(marked.stub(),) if marked.regions else (),
        contract=None,
        aliases=tuple(sorted(aliases - {"__init__"})),
        marker_lines=tuple(marked.marker_lines),
        has_derived_contract=not file.with_suffix(".pyi").exists(),
        saved=saved_bytes(file, marked.clean),
    )


def _is_program(unit: Unit, tests: str, is_used: bool) -> bool:
    """Returns whether the unit does its work as it is run, so that nothing may import it before a test does."""
    body = parse(unit.reference).body
    if unit.path.endswith("__main__.py") or reads_input_on_import(body):
        return True
    if is_used:
        return False
    own = {each.name for each in body if isinstance(each, Function)}
    names = {getattr(node, "id", None) or getattr(node, "attr", "") for node in run_on_import(body)}
    has_effects = bool(names & {"print", "stdout", "argv", *own})
    if _STARTS_PROGRAMS.search(tests) or "__main__" in tests:
        return has_effects or any(map(is_main_guard, body))
    return has_effects and bool(_READS_OUTPUT.search(tests))


def _members_read(tree: ast.Module) -> set[str]:
    """Returns the names that the tests take from a fixture, as in `lab.total` or `lab["total"]`."""
    fixtures, names = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}, set()
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(ast.Name(owner), name) | ast.Subscript(ast.Name(owner), ast.Constant(str(name))):
                names.update([name] if owner in fixtures else [])
    return names


def _only_imports(text: str) -> bool:
    """Returns whether the module holds nothing to solve, as most of the files named __init__.py."""
    return all(
        isinstance(each, ast.Import | ast.ImportFrom) or ast.unparse(each).startswith(("__", "'", '"'))
        for each in parse(text).body
    )


class Asking:
    """What the tests, and the inputs beside them, ask of the units."""

    def __init__(
        self,
        exercise_id: str,
        units: Sequence[Unit],
        helpers: Sequence[Source],
        trees: Sequence[ast.Module],
        further: Sequence[str],
    ) -> None:
        """`trees` are the tests, and `further` the names that inputs.py uses."""
        self._id, self._units, self._trees, self._further = exercise_id, units, trees, further
        self._texts = {each.module: each.text for each in helpers} | {each.module: each.reference for each in units}

    @cached_property
    def _tests_text(self) -> str:
        return "\n".join(map(ast.unparse, self._trees))

    def _usage_by_the_rest(self, unit: Unit) -> Usage:
        trees = [try_parse(text) for module, text in self._texts.items() if module != unit.module]
        return usage_of(list(filter(None, trees)), (unit.module, unit.module.rpartition(".")[2]))

    def _derived_stub(self, unit: Unit, usage: Usage) -> str:
        if unit.is_program and not unit.contract:
            return _PROGRAM_STUB.format(id=self._id)
        if self._units[1:] and _only_imports(unit.reference):
            return unit.reference
        usage.names.update(public_names(unit) if not (unit.contract or self._units[1:]) else ())
        own_modules = {module.partition(".")[0] for module in self._texts}
        outline = derived_outline(
            unit.reference, usage, self._usage_by_the_rest(unit), own_modules, unit.path.endswith("__init__.py")
        )
        stub = stub_from_contract(outline, self._id)
        return stub + _MAIN_STUB.format(id=self._id) if self._is_also_run(unit) else stub

    def _is_also_run(self, unit: Unit) -> bool:
        """Returns whether the tests use the unit's names, and run it as a program too."""
        has_main = unit.is_program or (not self._units[1:] and any(map(is_main_guard, parse(unit.reference).body)))
        return has_main and bool(_STARTS_PROGRAMS.search(self._tests_text))

    def _as_one_of_several(self, unit: Unit) -> Unit:
        """A file that the tests never name is the teacher's own helper."""
        imported = {each for tree in self._trees for name in imported_names(tree) for each in with_packages(name)}
        return structs.replace(
            unit,
            is_imported=unit.is_imported and not imported.isdisjoint((unit.module, *unit.aliases)),
            is_optional=unit.is_given or not (unit.contract or unit.is_program),
            own_lines=frozenset() if unit.is_given else None,
        )

    def completed(self, unit: Unit, root: Path, stubs: Mapping[str, Path]) -> Unit:
        """Gives the unit its contract and its stub. `stubs` has the author's own, by the paths of their units."""
        if unit.has_derived_contract:
            usage = usage_of(self._trees, (unit.module, *unit.aliases))
            is_program = _is_program(unit, self._tests_text, is_used=bool(derived_contract(unit.reference, usage)))
            if is_notebook(unit.reference) and not (usage.names or is_program):  # A fixture hands it to the tests.
                usage.names.update(*map(_members_read, self._trees))
            usage.names.update(() if is_program else self._further)
            contract = derived_contract(unit.reference, usage)
            unit = structs.replace(unit, contract=contract, is_program=is_program, is_imported=not is_program)
            stub = self._derived_stub(unit, usage)
        else:
            contract = read_python((root / unit.reference_path).with_suffix(".pyi"))
            unit, stub = structs.replace(unit, contract=contract), stub_from_contract(contract, self._id)
        if unit.path in stubs:
            unit = structs.replace(unit, stubs=(read_text(stubs[unit.path]),), has_authors_stub=True)
        unit = structs.replace(unit, stubs=unit.stubs or (stub,))
        return self._as_one_of_several(unit) if self._units[1:] else unit
