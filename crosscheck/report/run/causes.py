"""The findings as the report tells them: one entry for each library and cause."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, get_args

from crosscheck.diagnosis.known import reproduction_of
from crosscheck.execution.record import Finding, FindingKind, Result, Run, TargetRecord
from crosscheck.files.writing import safe_name
from crosscheck.judging.verdicts import SUCCESSES, VERDICTS
from crosscheck.report.run.matrix import ANSWERS, Mark, answer_of, right_values
from crosscheck.report.text import by_cause, listed
from crosscheck.spec.fixture import TIERS

LONGEST_SCRIPT = 20_000
SLIGHT = 6  # right digits in a wrong answer
TIER_WORDS = {"core": "on ordinary input", "edge": "on edge cases", "extreme": "on extreme input only"}


class Consequence(NamedTuple):
    """The gravest sorts first: on common input, far off, in silence, and in an answer that everybody asks for."""

    tier: int
    is_slight: bool
    verdict: int
    answer: int

    @classmethod
    def of(cls, result: Result) -> "Consequence":
        is_slight = result.symptom == "value" and (result.digits or 0) >= SLIGHT
        answer = ANSWERS.index(answer_of(result.check))
        return cls(TIERS.index(result.tier), is_slight, VERDICTS.index(result.verdict), answer)


@dataclass(frozen=True)
class Entry:
    anchor: str
    library: str
    is_shipped: bool  # a library that we have an adapter for, and not the user's own code
    findings: list[Finding]
    spares_a_mode: bool  # another of the library's targets gets one of the same cases right
    place: str
    reached: set[Consequence]  # by its failures
    right: object  # the exact value at that place of the example, where the run holds it

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def kind(self) -> FindingKind:
        return self.first.kind

    @property
    def mark(self) -> Mark:
        return self.first.verdict if self.kind == "fault" else "apart"

    @property
    def proof(self) -> str:
        """How well an accusation against a library is founded."""
        if self.kind != "fault" or not self.is_shipped:
            return ""
        return "confirmed" if any(finding.confirmed for finding in self.findings) else "observed"

    @property
    def title(self) -> str:
        return self.first.title.rstrip(".")

    @property
    def reach(self) -> str:
        return TIER_WORDS[min((finding.tiers[0] for finding in self.findings), key=TIERS.index)]

    @property
    def consequence(self) -> Consequence:
        finding = self.first
        return min(
            self.reached, default=Consequence(TIERS.index(finding.tiers[0]), False, VERDICTS.index(finding.verdict), 0)
        )

    def scope(self, targets: Sequence[TargetRecord], own_data: bool) -> str:
        """In which of a library's targets it shows, and on what input."""
        names = {finding.target for finding in self.findings}
        variants = [t.name.removeprefix(f"{t.library}-") for t in targets if t.name in names]
        phrases = [*filter(None, [listed(variants) if self.spares_a_mode else "", "" if own_data else self.reach])]
        return f"({', '.join(phrases)})" if phrases else ""

    @property
    def reproduction(self) -> Path | None:
        return reproduction_of(self.library, self.first.cause) if self.is_shipped else None

    @property
    def script(self) -> str:
        """Of a listed case, the library's own reproduction says the same in fewer lines."""
        is_spare = self.first.known and (self.reproduction or self.kind != "fault")
        return "" if is_spare or len(self.first.script) > LONGEST_SCRIPT else self.first.script


def entries(run: Run) -> list[Entry]:
    libraries = {target.name: target.library or target.name for target in run.targets}
    right, shipped = right_values(run), {target.name for target in run.targets if target.library}
    found: dict[str, Entry] = {}
    reached, findings = defaultdict(set), defaultdict(list)
    for finding in run.findings:
        findings[finding.target].append(finding)
    for result in (result for result in run.results if result.failed):
        reached[result.target, result.finding].add(Consequence.of(result))
    for group in by_cause(run):
        first, library = group[0], libraries[group[0].target]
        anchor = safe_name(f"finding-{library}-{first.cause or 'unexplained'}")
        anchor += f"-{len(found)}" if anchor in found else ""
        other = right.get((first.example.get("id", ""), first.example_check)) if first.verdict == "error" else None
        place, value = (other.place, other.expected) if other else ("", None)
        own = {each for finding in group for each in reached[finding.target, findings[finding.target].index(finding)]}
        found[anchor] = Entry(
            anchor, library, first.target in shipped, group, _spares_a_mode(run, group), place, own, value
        )
    return list(found.values())


def _spares_a_mode(run: Run, group: Sequence[Finding]) -> bool:
    """A target that was never asked those cases may have the fault too."""
    affected = {finding.target for finding in group}
    library = {target.library for target in run.targets if target.name in affected} - {None}
    others = {target.name for target in run.targets if target.library in library} - affected
    causes = {(finding.target, finding.cause, check) for finding in group for check in finding.checks}
    if not others:
        return False
    cases = {(r.check, r.fixture) for r in run.results if r.failed and (r.target, r.cause, r.check) in causes}
    return any(r.target in others and r.verdict in SUCCESSES and (r.check, r.fixture) in cases for r in run.results)


def distinct(causes: Sequence[Entry]) -> list[Entry]:
    """A known cause that shows on new input too has two entries, and is still one cause."""
    found: dict[tuple[str, str], Entry] = {}
    for entry in causes:
        key = entry.library, entry.first.cause or entry.title
        if key not in found or (entry.proof, found[key].proof) == ("confirmed", "observed"):
            found[key] = entry
    return list(found.values())


def by_kind(causes: Sequence[Entry]) -> dict[FindingKind, list[Entry]]:
    return {kind: own for kind in get_args(FindingKind) if (own := [c for c in causes if c.kind == kind])}
