"""A project's tests under our own interpreter, with the project's packages. The recorder and the sandbox need ours."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import structs

from ..calls.model import Interface, TestCall
from ..mutation.run import Request
from ..process.scratch import Scratch
from ..project.interpreter import Interpreter, describe
from ..project.model import Project
from ..suite.worker.protocol import PLAIN, Job
from ..suite.workshop import Workshop
from .orders import ORDERS, Orders

_ABOVE_HARNESS = str(Path(__file__).resolve().parents[2])


def _with_packages_of(theirs: Interpreter) -> Interpreter:
    """Their compiled packages work only on the same version of Python, so on another, ours come first."""
    ours = describe(sys.executable, "mutagrade's own environment")
    first, second = (theirs, ours) if theirs.version[:2] == ours.version[:2] else (ours, theirs)
    folders = dict.fromkeys((*first.site_folders, *second.site_folders, _ABOVE_HARNESS))
    return structs.replace(ours, site_folders=tuple(folders), has_bytecode=ours.has_bytecode and theirs.has_bytecode)


def _give(workshop: Workshop, orders: Orders) -> None:
    file = workshop.terms.shared_folder / "orders.json"
    file.write_bytes(msgspec.json.encode(orders))
    workshop.terms.variables = {**workshop.terms.variables, ORDERS: str(file)}


def _workshop(request: Request, project: Project, scratch: Scratch, added_files: Mapping[Path, str]) -> Workshop:
    project = structs.replace(project, arguments=(*project.arguments, "-p", f"{__package__}.pytest_plugin"))
    return Workshop(project, _with_packages_of(request.interpreter), request.options, scratch, added_files)


def recorded_calls(request: Request, interface: Interface, scratch: Scratch) -> dict[str, tuple[TestCall, ...]]:
    """The calls of each test, by its id. There are none if the suite does not get to its end."""
    project = request.project
    with _workshop(request, project, scratch, {}) as workshop:
        file, tree = workshop.terms.shared_folder / "calls.json", workshop.terms.snapshot.tree
        units = tuple(str((project.root / unit.reference_path).relative_to(tree)) for unit in project.units)
        _give(workshop, Orders(interface, units, str(file)))
        workshop.alone(lambda runner: runner.run(PLAIN, Job(first_failure=False)))
    return msgspec.json.decode(file.read_bytes(), type=dict[str, tuple[TestCall, ...]]) if file.exists() else {}


@contextmanager
def confined_workshop(request: Request, file: Path, text: str, scratch: Scratch) -> Iterator[Workshop]:
    """Its suite is that one file, and each test runs in the sandbox."""
    with _workshop(request, structs.replace(request.project, tests=file), scratch, {file: text}) as workshop:
        _give(workshop, Orders())
        yield workshop
