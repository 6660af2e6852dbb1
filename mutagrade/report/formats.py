"""The files that a command can write. Each entry is a keyword of the API and a flag, so a new format needs no other."""

from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, NamedTuple, TypedDict

from ..exercise.catalog import StrPath
from ..files import PAGE
from ..mutation.results import MatrixReport
from ..options import Flag
from ..solution.results import CheckReport
from .pull_request import markdown
from .stryker import stryker_json


class Format(NamedTuple):
    render: Callable[[Any], str | bytes | Iterable[str]]
    signature: bytes  # Without its white space, each such file has this near its start. No other file is replaced.
    is_for_projects: bool = False
    shows_witnesses: bool = False  # The run must then search for an input that shows each mutant.


class FinishedRun(NamedTuple):
    report: MatrixReport
    sources: Mapping[str, str]  # This has the text of each file.
    threshold: float


def _junit(report: CheckReport) -> bytes:
    from .junit import junit_xml  # A cached check starts sooner without the XML library.

    return junit_xml(report)


def _page(run: FinishedRun) -> Iterable[str]:
    from .pages import matrix_page  # Jinja is slow to load.

    return matrix_page(run.sources, run.report)


class CheckFiles(TypedDict, total=False):
    """These formats render a CheckReport."""

    junit: Annotated[
        StrPath | None,
        Flag("F", "Also write the results as JUnit XML."),
        Format(_junit, b'<testsuitesname="mutagrade"'),
    ]


class RunFiles(TypedDict, total=False):
    """These formats render a FinishedRun."""

    html: Annotated[
        StrPath | None, Flag("F", "Also write the results as a web page."), Format(_page, PAGE, shows_witnesses=True)
    ]
    stryker: Annotated[
        StrPath | None,
        Flag("F", "Also write a Stryker mutation report."),
        Format(lambda run: stryker_json(run.sources, run.report, run.threshold), b'"framework":{"name":"mutagrade"'),
    ]
    markdown: Annotated[
        StrPath | None,
        Flag("F", "In a project, also write a summary for a pull request."),
        Format(lambda run: markdown(run.report), b"<!--mutagrade-->", is_for_projects=True),
    ]
