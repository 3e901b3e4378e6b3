"""Findings that are already known. One annotates a verdict, and never changes it."""

import json
import math
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated

from packaging.specifiers import SpecifierSet
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from crosscheck.errors import InputError
from crosscheck.execution.flaws import ROUNDING_SPREAD, Flaws, beyond
from crosscheck.execution.record import FindingKind, Result, Run
from crosscheck.files.reading import read_json
from crosscheck.spec.fixture import first_problem
from crosscheck.spec.manifest import version_range
from crosscheck.targets.registry import ADAPTERS
from crosscheck.targets.target import KNOWN, Target
from crosscheck.targets.worker.wire import encode

FORMAT = 2
# Without flaws, a wrong number is the same wrong number when its error matches this closely.
SAME_ERROR = 1e-2


class KnownCase(BaseModel):
    model_config = ConfigDict(extra="forbid")

    targets: list[str]
    check: str
    fixture: str
    symptom: str
    flaws: Flaws = {}
    also: list[str] = []  # other causes that have a share in these flaws
    error: float | None = None  # at the worst place: all that format 1 holds, and all that it can be matched by

    @classmethod
    def of(cls, result: Result) -> "KnownCase":
        return cls(targets=[result.target], **result.model_dump(include={"check", "fixture", "symptom", "flaws"}))


class KnownFinding(BaseModel):
    model_config = ConfigDict(extra="forbid")

    cause: str | None = None
    library: str | None = None
    versions: Annotated[str, AfterValidator(version_range)] = ""
    title: str = ""
    explanation: str = ""
    workaround: str = ""
    kind: FindingKind = "fault"
    confirmed: bool = False  # its cases pass when the cause is repaired in a copy of the library
    rounding: bool = False
    cases: list[KnownCase]

    def holds_for(self, version: str | None) -> bool:
        return not self.versions or (version is not None and SpecifierSet(self.versions).contains(version, True))

    def cases_of(self, target: str) -> dict[tuple[str, str], KnownCase]:
        return {(case.check, case.fixture): case for case in self.cases if target in case.targets}

    def explains(self, case: KnownCase, result: Result) -> bool:
        """Whether all that is wrong in this result is listed in this case."""
        if case.flaws:
            return result.failed and not beyond(case.flaws, result.flaws, self.rounding)
        if not result.failed or result.symptom != case.symptom:
            return False
        if case.error is None:
            return True
        if self.rounding:
            return abs(float(result.error)) <= ROUNDING_SPREAD * abs(case.error)
        return math.isclose(float(result.error), case.error, rel_tol=SAME_ERROR)

    def leaves_unexplained(self, case: KnownCase, result: Result) -> list[str]:
        """The places with other flaws than those listed, in a result that still has one of the listed ones."""
        places = beyond(case.flaws, result.flaws, self.rounding)
        return places if len(places) < len(result.flaws) else []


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
    return [finding for path in sorted(ADAPTERS.glob(f"*/{KNOWN}")) for finding in read_known(path)]


def reproduction_of(library: str | None, cause: str | None) -> Path | None:
    """A shipped finding's script, in its library's own API and language."""
    return _reproductions().get((library, cause))


@cache
def _reproductions() -> dict[tuple[str | None, str | None], Path]:
    return {(path.parents[1].name, path.stem): path for path in ADAPTERS.glob("*/reproductions/*.*")}


def known_for(target: Target) -> list[KnownFinding]:
    """Those in the target's own folder."""
    return shipped_known() if target.library else read_known(target.known) if target.known else []


def known_causes(target: Target, known: Iterable[KnownFinding]) -> list[KnownFinding]:
    """Those that are listed for this target first, and then the rest of its library's."""
    named = [finding for finding in known if finding.cause]
    own = [finding for finding in named if finding.cases_of(target.name)]
    return own + [
        each for each in named if target.is_peer and each.library == target.library and not each.cases_of(target.name)
    ]


def accepted(run: Run) -> list[KnownFinding]:
    """The failures of this run that no known finding covers, as known findings."""
    targets = {target.name: target for target in run.targets}
    groups: dict[tuple[str, str | None], list[KnownCase]] = {}
    for result in run.results:
        if result.failed and not result.known:
            groups.setdefault((result.target, result.cause), []).append(KnownCase.of(result))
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


def known_json(findings: Sequence[KnownFinding]) -> str:
    """Indented for reading, with one case a line, in the earliest format that holds it."""

    def compact(value: object) -> str:
        return json.dumps(encode(value), ensure_ascii=False)

    blocks, needs_format_2 = [], False
    for finding in findings:
        fields = finding.model_dump(exclude_defaults=True)
        cases = ",\n".join(f"   {compact(case)}" for case in fields.pop("cases"))
        lines = "".join(f"  {compact(name)}: {compact(value)},\n" for name, value in fields.items())
        blocks.append(f' {{\n{lines}  "cases": [\n{cases}\n  ]\n }}')
        needs_format_2 |= "kind" in fields or "confirmed" in fields or any(case.flaws for case in finding.cases)
    return f'{{"format": {FORMAT if needs_format_2 else 1}, "findings": [\n' + ",\n".join(blocks) + "\n]}\n"
