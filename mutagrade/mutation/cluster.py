"""Runs a project's shards on the workers of a Dask scheduler, which places them and repeats those of a lost worker."""

import io
import os
import sys
import tarfile
import tempfile
import uuid
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import structs
from packaging.utils import canonicalize_name

from .. import __version__, timeouts
from ..errors import HarnessError, UsageError
from ..files import is_tool_folder
from ..options import Options
from ..project.interpreter import Interpreter, describe
from ..project.layout import is_mutmuts_copy
from ..project.model import Project
from ..shelf import Shelf
from ..text import one_line, some
from .listing import Share
from .results import MatrixReport, MutantStatus
from .rounds import Listener, ProjectRequest
from .shards import merged

RunShard = Callable[[Project, Interpreter, ProjectRequest, Options], MatrixReport]

_MOST_BYTES = 512 << 20
_SHARDS_PER_THREAD = 2  # Each shard repeats the baseline, and more of them balance the load better.
_INSTALLERS = ("pip", "setuptools", "wheel", "uv")


class _Needs(NamedTuple):
    """What a worker must have in order to give the client's results."""

    mutagrade: str
    executable: str  # A worker looks here first, and else uses its own.
    python: tuple[int, int]
    packages: dict[str, str]


def _packages(interpreter: Interpreter) -> dict[str, str]:
    found = (each for each in distributions(path=list(interpreter.site_folders)) if each.metadata["Name"])
    return {canonicalize_name(each.name): each.version for each in found}


def needs_of(project: Project, interpreter: Interpreter) -> _Needs:
    """The project itself comes from the client, so a worker need not have it installed."""
    spared = (*_INSTALLERS, canonicalize_name(project.title))
    packages = {name: version for name, version in _packages(interpreter).items() if name not in spared}
    return _Needs(__version__, interpreter.executable, interpreter.version[:2], packages)


def interpreter_for(needs: _Needs) -> Interpreter:
    executable = needs.executable if os.access(needs.executable, os.X_OK) else sys.executable
    interpreter = describe(executable, "a worker")
    installed = _packages(interpreter)
    faults = [f"mutagrade {__version__}, not {needs.mutagrade}"] * (__version__ != needs.mutagrade)
    if interpreter.version[:2] != needs.python:
        faults.append("Python {}.{}, not {}.{}".format(*interpreter.version[:2], *needs.python))
    for name, version in sorted(needs.packages.items()):
        if installed.get(name) != version:
            faults.append(f"{name} {installed[name]}, not {version}" if name in installed else f"no {name}")
    if faults:
        fix = f"Give every worker the project's environment, as its own or at {needs.executable}."
        raise UsageError(f"a worker's {executable} has {some(faults, 5)}. {fix}")
    return interpreter


def _packed(root: Path) -> bytes:
    """Leaves out repositories, environments and caches."""
    packed, size = io.BytesIO(), 0

    def wanted(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        nonlocal size
        path = root / entry.name
        if path != root and (is_tool_folder(path) or is_mutmuts_copy(path) or entry.isdev()):
            return None
        if (size := size + entry.size) > _MOST_BYTES:
            raise UsageError(f"{root} holds over {_MOST_BYTES >> 20} MB, too much to send to a cluster. Use --shard.")
        return entry

    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        archive.add(root, ".", filter=wanted)
    return packed.getvalue()


def _moved(project: Project, root: Path) -> Project:
    def moved(path: str) -> str:
        return str(root / Path(path).relative_to(project.root))

    suite = project.suite
    lists = {name: tuple(map(moved, getattr(suite, name))) for name in ("paths", "importable", "import_paths")}
    single = {name: moved(path) for name in ("root", "home", "config") if (path := getattr(suite, name))}
    return structs.replace(project, root=root, suite=structs.replace(suite, **lists, **single))


class _Work(NamedTuple):
    run: RunShard
    project: Project
    archive: bytes
    needs: _Needs
    request: ProjectRequest
    options: Options


def _itself(work: _Work) -> _Work:
    """As a task's result, the work is sent to the scheduler once, and is not lost with a worker."""
    return work


def _run_shard(work: _Work, share: Share) -> MatrixReport:
    interpreter = interpreter_for(work.needs)
    with tempfile.TemporaryDirectory(prefix="mutagrade-", ignore_cleanup_errors=True) as folder:
        root = Path(folder).resolve() / "project" / work.project.root.name
        with tarfile.open(fileobj=io.BytesIO(work.archive)) as archive:
            archive.extraction_filter = lambda entry, _: entry  # The client can run any code here anyway.
            archive.extractall(root)
        report = work.run(_moved(work.project, root), interpreter, work.request._replace(share=share), work.options)
    return structs.replace(report, mutants=tuple(report.mutants))


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise UsageError("--cluster needs Dask. Install mutagrade with its extra: mutagrade[cluster].") from None
    try:
        client = distributed.Client(address, timeout=timeouts.REACHING_A_CLUSTER, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        fix = "Give the address that `dask scheduler` prints."
        raise UsageError(f"--cluster {address} cannot be reached: {one_line(str(error))}. {fix}") from error
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            client.wait_for_workers(1, timeouts.REACHING_A_CLUSTER)
            yield client
        except TimeoutError as error:
            raise UsageError(f"--cluster {address} has no worker. Start some: dask worker {address}") from error
        except ImportError as error:
            raise UsageError(f"a worker cannot load mutagrade ({error}). Install this version on each.") from error
        except (distributed.KilledWorker, distributed.CancelledError, OSError) as error:
            raise HarnessError(f"the cluster did not finish the run: {one_line(str(error))}") from error


def run_on_cluster(
    address: str,
    project: Project,
    interpreter: Interpreter,
    request: ProjectRequest,
    options: Options,
    listener: Listener,
    run: RunShard,
) -> MatrixReport:
    """Each of a worker's threads runs one shard at a time, with one job unless the options give more."""
    if project.suite.config and not Path(project.suite.config).is_relative_to(project.root):
        raise UsageError(f"workers get only {project.root}, but pytest's settings lie above it. Use --shard.")
    options = structs.replace(options, jobs=options.jobs or 1, cache=False)
    work, reports = _Work(run, project, _packed(project.root), needs_of(project, interpreter), request, options), []
    with _connected(address) as client:
        threads = [worker for worker, number in client.nthreads().items() for _ in range(number)]
        total, name = _SHARDS_PER_THREAD * len(threads), f"mutagrade-{uuid.uuid4().hex}"
        submit = partial(client.submit, _run_shard, client.submit(_itself, work, key=name), allow_other_workers=True)
        # Left to itself, Dask would queue every shard on the one worker that holds the project.
        futures = [
            submit(Share(number, total), key=f"{name}-{number}", workers=[worker])
            for number, worker in enumerate(threads * _SHARDS_PER_THREAD, 1)
        ]
        for future in import_module("distributed").as_completed(futures, loop=client.loop):
            report = future.result()
            reports.append((future.key, structs.replace(report, mutants=Shelf(report.mutants))))
            for survivor in (each for each in report.mutants if each.status is MutantStatus.SURVIVED):
                listener.on_survivor(survivor)
            done = sum(len(each.mutants) for _, each in reports)
            listener.progress(done, done * total // len(reports))
    return merged(reports)[0]
