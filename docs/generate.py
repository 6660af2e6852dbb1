"""Rewrites the parts of the manual that come from the code. Each lies between a `generated` comment and an `end`."""

import re
from collections.abc import Iterator
from pathlib import Path

import click
import msgspec
from msgspec import Struct, structs

from mutagrade import timeouts
from mutagrade.authoring.results import LearnReport, VerifyReport
from mutagrade.classroom.results import ClassReport
from mutagrade.cli import SUMMARIES
from mutagrade.cli.commands import build_command
from mutagrade.exercise.folder import Settings
from mutagrade.mutation.results import AcceptReport, MatrixReport, MutantResult, Patch
from mutagrade.project.model import ProjectLimits
from mutagrade.report.spreadsheet import HEADER
from mutagrade.solution.files import limits
from mutagrade.solution.results import CheckReport, DiffReport, StartReport

_PART = re.compile(r"(<!-- generated: ([\w ]+) -->\n).*?(<!-- end -->)", re.DOTALL)
_SETTINGS = {
    "id": "names the exercise",
    "reference": "is the path of the solution",
    "unit": "is the path at which learners write it",
    "more_units": "lists further such paths, whose references lie in `impl/`",
    "format": "is the version of this layout",
    "title": "is shown in lists",
    "tests": "is the path of the graded tests",
    "stub": "is the file or folder that learners start from",
    "deps": "lists earlier exercises by id or path. Call `mutagrade.bind_dependencies(__file__)` in the conftest",
    "replay_examples": "draws Hypothesis examples once for all candidates, if no test uses `assume`, `note` or `event`",
    "limits.cpu_seconds": "limits a test, which always gets 10 times the reference's time",
    "limits.reference_seconds": "limits a test on the original code",
    "limits.memory_mb": "limits the memory of a process",
    "limits.slow_tests": "gives more seconds by a test's name",
    "limits.processes": "allows new processes, as importing `subprocess` in the tests does",
    "limits.loopback": "allows sockets on 127.0.0.1",
    "limits.disk_mb": "limits what the tests write",
    "limits.readable": "lists the data that no test names",
    "limits.mutant_seconds": f"limits a test on a mutant, which otherwise gets {timeouts.MUTANT_TEST:g} s",
    "limits.writable": "lists what the tests change outside their copy through compiled code, or in a large folder",
    "weights": "gives a test or a class another weight than 1",
    "learner_tests.threshold": "is the score that `mutate` demands",
    "learner_tests.required_mutants": "must all be killed",
    "learner_tests.weight": "is the share of a student's own tests",
}
_HAVE_A_SECTION = ("lenient", "forbid", "rubric")
_ONLY_IN_EXERCISES = ("processes", "loopback", "readable", "mutant_seconds")
_REPORTS = {
    "`check`": CheckReport,
    "`matrix`, `mutate` and `merge`": MatrixReport,
    "Each of their `mutants`": MutantResult,
    "`show`": Patch,
    "`accept`": AcceptReport,
    "`verify`": VerifyReport,
    "`grade`": ClassReport,
    "`learn`": LearnReport,
    "`start`": StartReport,
    "`diff`": DiffReport,
}
_DESCRIBED_ELSEWHERE = ("mutants", "students", "shard", "diagram", "accepted", "removed")


def _listed(names) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _keys(kind: type[Struct], prefix: str = "") -> Iterator[tuple[str, object]]:
    for field in structs.fields(kind):
        if isinstance(field.type, type) and issubclass(field.type, Struct):
            yield from _keys(field.type, f"{field.name}.")
        else:
            yield prefix + field.name, field.default


def _setting(key: str, default: object, shown: str) -> str:
    has_default = isinstance(default, int | float | str) and not isinstance(default, bool) and default != ""
    value = f" ({f'`{default}`' if isinstance(default, str) else f'{default:g}'})" if has_default else ""
    return f"- `{shown}`{value} {_SETTINGS[key]}."


def settings() -> Iterator[str]:
    return (_setting(key, default, key) for key, default in _keys(Settings) if key not in _HAVE_A_SECTION)


def project_limits() -> Iterator[str]:
    return (
        _setting(f"limits.{key}", default, key)
        for key, default in _keys(ProjectLimits)
        if key not in _ONLY_IN_EXERCISES
    )


def columns() -> Iterator[str]:
    yield _listed(HEADER) + "."


def submission_limits() -> Iterator[str]:
    mb = {name: f"{value >> 20:,} MB" for name, value in vars(limits).items() if name.endswith("_BYTES")}
    yield f"- A source file may have {mb['MAX_SOURCE_BYTES']}, and a whole notebook {mb['MAX_NOTEBOOK_BYTES']}."
    yield f"  IPython rereads a cell for each magic, up to {limits.MAX_TRANSFORMED:,} characters in all."
    yield f"- All the source may have {mb['MAX_TOTAL_SOURCE_BYTES']}, and {mb['MAX_SEARCHED_BYTES']} is searched."
    yield f"- Compiling may take {timeouts.COMPILING_SOURCE} s and {mb['MAX_COMPILE_BYTES']} for a file, and"
    yield f"  {timeouts.COMPILING_SUBMISSION} s for all. Large files get more."
    yield f"- There may be {limits.MAX_IMPORTED_NAMES:,} imported names of {limits.MAX_IMPORT_LENGTH} characters, and"
    yield f"  {limits.MAX_TEST_FILES} test files."
    yield f"- A submission may have {limits.MAX_ENTRIES:,} entries, and a class's zip {limits.MAX_CLASS_ENTRIES:,}."
    yield f"  A path may have {limits.MAX_PATH_LENGTH:,} characters and {limits.MAX_PATH_DEPTH} folders."
    yield f"- A student may have {limits.MAX_ZIPS} zips, {limits.MAX_NESTING} deep, with {mb['MAX_ZIP_BYTES']} packed,"
    yield f"  {mb['MAX_UNPACKED_BYTES']} unpacked, and {mb['MAX_INNER_ZIP_BYTES']} of inner zips."


def _spelled(option: click.Option) -> str:
    choices = "|".join(option.type.choices) if isinstance(option.type, click.Choice) else ""
    value = option.metavar or choices
    return "/".join([option.opts[0], *option.secondary_opts]) + (value if value[:1] == "[" else f" {value}".rstrip())


def commands() -> Iterator[str]:
    users: dict[tuple[str, str], list[str]] = {}
    for name, summary in SUMMARIES.items():
        command = build_command(name)
        pieces = (piece for piece in command.collect_usage_pieces(click.Context(command)) if piece != "[OPTIONS]")
        yield f"- `{' '.join([name, *pieces])}`: {summary}"
        for option in (each for each in command.params if isinstance(each, click.Option)):
            users.setdefault((_spelled(option), option.help), []).append(name)
    groups: dict[str, list[str]] = {}
    for (flag, meaning), names in users.items():
        owners = "Most commands" if 2 * len(names) > len(SUMMARIES) else _listed(names)
        groups.setdefault(owners, []).append(f"- `{flag}`: {meaning}")
    yield "\n## Flags"
    for owners, lines in sorted(groups.items(), key=lambda group: group[0] != "Most commands"):
        yield from (f"\n{owners}:\n", *lines)


def _json_keys(kind: msgspec.inspect.Type, seen: set[type]) -> str:
    """Spells out each kind of object once."""
    if not isinstance(kind, msgspec.inspect.StructType):
        parts = (*getattr(kind, "types", ()), *filter(None, [getattr(kind, "item_type", None)]))
        return "".join(_json_keys(part, seen) for part in parts)
    if kind.cls in seen:
        return ""
    seen.add(kind.cls)
    inner = {
        each.name: "" if each.name in _DESCRIBED_ELSEWHERE else _json_keys(each.type, seen) for each in kind.fields
    }
    return ", ".join(f"`{name}`" + (f" ({keys})" if keys else "") for name, keys in inner.items())


def json_keys() -> Iterator[str]:
    seen: set[type] = set()
    return (f"- {name}: {_json_keys(msgspec.inspect.type_info(kind), seen)}." for name, kind in _REPORTS.items())


_WRITERS = {
    "settings": settings,
    "project limits": project_limits,
    "columns": columns,
    "limits": submission_limits,
    "commands": commands,
    "json": json_keys,
}


def regenerated(text: str) -> str:
    return _PART.sub(lambda match: match[1] + "".join(f"{line}\n" for line in _WRITERS[match[2]]()) + match[3], text)


if __name__ == "__main__":
    for page in Path(__file__).parent.glob("*.md"):
        page.write_text(regenerated(page.read_text()))
