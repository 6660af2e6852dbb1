"""A verdict as JUnit XML. Any verdict but a pass has at least one failure or error element."""

from xml.etree import ElementTree

from ..counterexample.findings import by_mistake
from ..process.outcomes import StepOutcome
from ..solution.results import CheckReport, CheckResult
from ..solution.tests_grade import shortfall
from ..text import one_line, printable
from .check_text import title_of

_TAGS = {StepOutcome.PASSED: "", StepOutcome.FAILED: "failure"}


def junit_xml(report: CheckReport) -> bytes:
    root = ElementTree.Element("testsuites", name="mutagrade")
    suite = ElementTree.SubElement(root, "testsuite", name=printable(report.id))

    def case(name: str, tag: str = "", message: str = "", detail: str = "") -> None:
        element = ElementTree.SubElement(suite, "testcase", classname=printable(report.id), name=printable(name))
        if tag:
            ElementTree.SubElement(element, tag, message=one_line(message)).text = printable(detail or message)

    for test in report.tests:
        tag = _TAGS.get(test.outcome, "error") if test.counted else "skipped"
        case(test.name, tag, test.message, "\n".join(filter(None, (test.call, test.message, test.where, test.why))))
    for group in by_mistake(report.findings):
        first = group[0]
        case(
            f"probe: {title_of(group)}",
            "failure",
            f"on {first.witness.text}: expected {first.expected}, got {first.got}",
        )
    if report.learner_tests:
        case("own tests", "" if report.learner_tests.passed else "failure", shortfall(report.learner_tests))
    if report.verdict.result is not CheckResult.PASS and not (suite.findall("*/failure") or suite.findall("*/error")):
        case(report.verdict.result, "error", report.message)

    suite.set("tests", str(len(suite)))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(attribute, str(len(suite.findall(f"*/{tag}"))))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))
