"""Findings that are already known. One annotates a verdict, and never changes it."""

import json
import math
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from packaging.specifiers import SpecifierSet
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from crosscheck.errors import InputError
from crosscheck.files import read_json
from crosscheck.fixtures.schema import first_problem
from crosscheck.runs.record import Result, Run

SHIPPED = Path(__file__).parent / "known.json"
FORMAT = 1
# A wrong number is the same wrong number when its error matches this closely.
SAME_ERROR = 1e-2
# Errors that come from rounding differ between processors, so only their order of size can be held.
ROUNDING_SPREAD = 30


def _version_range(text: str) -> str:
    SpecifierSet(text)  # raises a ValueError that names the fault
    return text


class KnownCase(BaseModel):
    model_config = ConfigDict(extra="forbid")

    targets: list[str]
    check: str
    fixture: str
    symptom: str
    error: float | None = None


class KnownFinding(BaseModel):
    model_config = ConfigDict(extra="forbid")

    cause: str | None = None
    library: str | None = None
    versions: Annotated[str, AfterValidator(_version_range)] = ""
    title: str = ""
    explanation: str = ""
    workaround: str = ""
    rounding: bool = False
    cases: list[KnownCase]

    def holds_for(self, version: str | None) -> bool:
        return not self.versions or (version is not None and SpecifierSet(self.versions).contains(version, True))

    def cases_of(self, target: str) -> dict[tuple[str, str], KnownCase]:
        return {(case.check, case.fixture): case for case in self.cases if target in case.targets}

    def has_symptom(self, case: KnownCase, result: Result) -> bool:
        if not result.failed or result.symptom != case.symptom:
            return False
        if case.error is None:
            return True
        if self.rounding:
            return abs(float(result.error)) <= ROUNDING_SPREAD * abs(case.error)
        return math.isclose(float(result.error), case.error, rel_tol=SAME_ERROR)


class KnownFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: int
    findings: list[KnownFinding]


def read_known(path: Path) -> list[KnownFinding]:
    content = read_json(path)
    if isinstance(content, dict) and type(content.get("format")) is int and content["format"] > FORMAT:
        raise InputError(f"{path} has format {content['format']}, and this crosscheck reads {FORMAT}. Upgrade it.")
    try:
        return KnownFile.model_validate(content).findings
    except ValidationError as error:
        raise InputError(f"{path} is not a file of known findings. {first_problem(error)}.") from None


@cache
def shipped_known() -> list[KnownFinding]:
    return read_known(SHIPPED)


def known_causes(target: str, known: Iterable[KnownFinding]) -> list[KnownFinding]:
    return [finding for finding in known if finding.cause and finding.cases_of(target)]


def accepted(run: Run) -> list[KnownFinding]:
    """The failures of this run that no known finding covers, as known findings."""
    targets = {target.name: target for target in run.targets}
    groups: dict[tuple[str, str | None], list[KnownCase]] = {}
    for result in run.results:
        if result.failed and not result.known:
            error = None if result.error is None else float(f"{float(result.error):.4g}")
            case = KnownCase(
                targets=[result.target], check=result.check, fixture=result.fixture, symptom=result.symptom, error=error
            )
            groups.setdefault((result.target, result.cause), []).append(case)
    titles: dict[tuple[str, str | None], str] = {
        (finding.target, finding.cause): finding.title for finding in run.findings if finding.cause
    }
    return [
        KnownFinding(
            cause=cause,
            library=targets[target].library,
            versions=f"=={version}" if (version := targets[target].version) else "",
            title=titles.get((target, cause), ""),
            cases=cases,
        )
        for (target, cause), cases in groups.items()
    ]


def known_json(findings: Iterable[KnownFinding]) -> str:
    """Indented for reading, with one case a line."""

    def compact(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False)

    blocks = []
    for finding in findings:
        fields = finding.model_dump(exclude_defaults=True, exclude={"cases"})
        cases = [case.model_dump(exclude_defaults=True) for case in finding.cases]
        rows = [{**case, "error": str(case["error"])} if math.isinf(case.get("error", 0)) else case for case in cases]
        lines = [f"  {compact(name)}: {compact(value)},\n" for name, value in fields.items()]
        blocks.append(
            " {\n" + "".join(lines) + '  "cases": [\n' + ",\n".join(f"   {compact(row)}" for row in rows) + "\n  ]\n }"
        )
    return f'{{"format": {FORMAT}, "findings": [\n' + ",\n".join(blocks) + "\n]}\n"
