"""Group one target's failures by cause: one fault on forty fixtures is one finding."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from crosscheck.checks.verdicts import VERDICTS
from crosscheck.files import safe_name
from crosscheck.findings.causes import Cause, by_diagnosis, by_likeness, by_symptom, from_known
from crosscheck.findings.diagnose import diagnose
from crosscheck.findings.known import KnownFinding
from crosscheck.findings.patterns import pattern
from crosscheck.findings.script import script_for
from crosscheck.findings.shrink import Shrinker, size
from crosscheck.fixtures.schema import TIERS
from crosscheck.runs.record import Finding, Result, Stale
from crosscheck.runs.trial import Trial
from crosscheck.targets.connection import Connection

# Unexplained failures of two checks are one finding when they fall on the same fixtures, to this share.
SAME_FIXTURES = 0.9


@dataclass
class Group:
    cause: Cause
    known: bool
    includes: Callable[[Trial], bool]  # whether a new failure of the leading check is of this kind
    trials: list[Trial] = field(default_factory=list)


def explain(
    connection: Connection, trials: Sequence[Trial], known: Sequence[KnownFinding]
) -> tuple[list[Result], list[Finding], list[Stale]]:
    results = {trial: trial.result(connection.target.name) for trial in trials}
    groups, stale = _known_groups(connection, results, known)
    listed = {trial for group in groups for trial in group.trials}
    relatives = [finding for finding in known if finding.cause and finding.cases_of(connection.target.name)]

    by_check = defaultdict(list)
    for trial in trials:
        if trial in listed:
            continue
        if results[trial].failed and (cause := by_likeness(trial, relatives) or by_symptom(trial)):
            _add(
                groups,
                cause,
                trial,
                lambda other, cause=cause: cause == (by_likeness(other, relatives) or by_symptom(other)),
            )  # type: ignore[misc]
        else:
            by_check[trial.check.id].append(trial)
    unexplained: list[Group] = []
    for own in by_check.values():
        if any(results[trial].failed for trial in own):
            _diagnose_check(own, groups, unexplained)
    groups += _merged(unexplained, trials)

    for group in groups:
        for trial in group.trials:
            results[trial].cause, results[trial].known = group.cause.id, group.known
    findings = sorted((_finding(connection, group, trials) for group in groups), key=Finding.rank)
    _make_names_unique(findings)
    return list(results.values()), findings, stale


def _known_groups(
    connection: Connection, results: dict[Trial, Result], known: Sequence[KnownFinding]
) -> tuple[list[Group], list[Stale]]:
    """A listed symptom names its cause in any version, but is accepted only in the versions listed."""
    name, groups, stale = connection.target.name, [], []
    waiting = {(trial.check.id, trial.fixture.id): trial for trial in results}
    for finding in sorted(known, key=lambda finding: not finding.holds_for(connection.version)):
        group, gone = Group(from_known(finding), finding.holds_for(connection.version), lambda _: False), []
        for key, case in finding.cases_of(name).items():
            if key in waiting and finding.has_symptom(case, results[waiting[key]]):
                group.trials.append(waiting.pop(key))
            elif key in waiting and results[waiting[key]].verdict != "inconclusive":
                gone.append(f"{case.check} on {case.fixture}")
        groups += [group] * bool(group.trials)
        if gone and group.known:
            stale.append(Stale(target=name, cause=finding.cause or "unexplained", cases=gone))
    return groups, stale


def _add(groups: list[Group], cause: Cause, trial: Trial, includes: Callable[[Trial], bool]) -> None:
    group = next((group for group in groups if group.cause.key == cause.key and not group.known), None)
    if not group:
        groups.append(group := Group(cause, False, includes))
    group.trials.append(trial)


def _diagnose_check(trials: list[Trial], groups: list[Group], unexplained: list[Group]) -> None:
    diagnosis = diagnose(trials)
    for trial in trials:
        if trial.failed:
            cause = by_diagnosis(trial, diagnosis)
            _add(
                groups if cause.id else unexplained,
                cause,
                trial,
                lambda t, key=cause.key: by_diagnosis(t, diagnosis).key == key,
            )  # type: ignore[misc]


def _merged(groups: list[Group], trials: Sequence[Trial]) -> list[Group]:
    ran: dict[str, set[str]] = defaultdict(set)
    for trial in trials:
        if trial.judgement.verdict != "unsupported":
            ran[trial.check.id].add(trial.fixture.id)

    def coincide(first: Group, second: Group) -> bool:
        leading = [group.trials[0] for group in (first, second)]
        both_ran = ran[leading[0].check.id] & ran[leading[1].check.id]
        one, other = ({t.fixture.id for t in group.trials} & both_ran for group in (first, second))
        alike = (
            all(trial.judgement.verdict == "wrong" for trial in leading) and leading[0].check is not leading[1].check
        )
        return alike and bool(one) and len(one & other) >= SAME_FIXTURES * len(one | other)

    merged: list[Group] = []
    for group in groups:
        if host := next((other for other in merged if coincide(other, group)), None):
            host.trials += group.trials
        else:
            merged.append(group)
    return merged


def _finding(connection: Connection, group: Group, trials: Sequence[Trial]) -> Finding:
    cause, verdict = group.cause, min((trial.judgement.verdict for trial in group.trials), key=VERDICTS.index)
    check = group.trials[0].check
    leading = [trial for trial in group.trials if trial.check is check]
    if cause.listed:
        example = min((trial for trial in group.trials if trial.judgement.verdict == verdict), key=_most_telling)
    else:
        example = Shrinker(connection, group.includes).shrink(leading)
    passing = [trial for trial in trials if trial.check is check and trial.judgement.verdict in ("pass", "convention")]
    fixture = example.fixture.changed(published=[], also=[], only=[example.check.id], slow=False)
    if all(example is not trial for trial in group.trials):
        fixture = fixture.changed(id=f"shrunk-{fixture.content_hash[:8]}", source="shrunk", catches=cause.title)
    name = connection.target.name if connection.target.library else example.check.id
    return Finding(
        target=connection.target.name,
        cause=cause.id,
        title=cause.title,
        explanation=cause.explanation,
        fix=cause.fix,
        evidence=cause.evidence if cause.id else f"{pattern(leading, passing)} {cause.evidence}".strip(),
        verdict=verdict,
        known=group.known,
        tiers=[tier for tier in TIERS if any(trial.fixture.tier == tier for trial in group.trials)],
        checks=Counter(trial.check.id for trial in group.trials),
        example=fixture.to_json(),
        example_check=example.check.id,
        message=example.judgement.message,
        traceback=example.worst.answer.traceback,
        script_name=safe_name(f"{name}-{cause.id or 'unexplained'}"),
        script=script_for(connection, example, cause.title),
    )


def _most_telling(trial: Trial) -> tuple[bool, bool, int, int]:
    """A plausible wrong number says more than a NaN, and a likelihood is the easiest to check by hand."""
    return trial.judgement.symptom != "value", trial.check.id != "log_likelihood", *size(trial)[1:]


def _make_names_unique(findings: list[Finding]) -> None:
    seen: Counter[str] = Counter()
    for finding in findings:
        seen[name := finding.script_name] += 1
        finding.script_name = f"{name}{f'-{seen[name]}' if seen[name] > 1 else ''}.py" if finding.script else ""
