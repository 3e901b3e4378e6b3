"""JUnit XML: one test case for each target, check and fixture."""

from collections.abc import Iterable
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from crosscheck.report.text import printable
from crosscheck.runs.record import Result, Run


class JunitCase(NamedTuple):
    group: str
    name: str
    outcome: Literal["failure", "error", "skipped"] | None = None
    message: str = ""


def junit_xml(suites: dict[str, Iterable[JunitCase]]) -> str:
    root = ElementTree.Element("testsuites", name="crosscheck")
    for name, cases in suites.items():
        suite = ElementTree.SubElement(root, "testsuite", name=printable(name))
        for case in cases:
            element = ElementTree.SubElement(
                suite, "testcase", classname=printable(case.group), name=printable(case.name)
            )
            if case.outcome:
                ElementTree.SubElement(element, case.outcome, message=printable(case.message))
        for attribute, tag in (("tests", "."), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
            suite.set(attribute, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(root, "")
    return ElementTree.tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def render_junit(run: Run) -> str:
    """Unsupported results are left out. A run that compared nothing has one case, in error."""
    suites: dict[str, Iterable[JunitCase]] = {
        target.name: [_case(run, r) for r in run.results if r.target == target.name and r.verdict != "unsupported"]
        for target in run.targets
    }
    if run.exit_status == 3:
        suites["crosscheck"] = [JunitCase("crosscheck", "something is compared", "error", "Nothing was compared.")]
    return junit_xml(suites)


def _case(run: Run, result: Result) -> JunitCase:
    case = JunitCase(f"{result.target}.{result.check}", result.fixture)
    if run.decides(result):
        return case._replace(outcome="failure" if result.verdict == "wrong" else "error", message=result.message)
    if result.failed:
        excuse = f"known finding {result.cause or ''}".strip() if result.known else "limit on extreme input"
        return case._replace(outcome="skipped", message=f"{excuse}: {result.message}")
    return case._replace(outcome="skipped", message=result.message) if result.verdict == "inconclusive" else case
