"""From targets and a selection to a finished run."""

import platform
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

from crosscheck.checks import CHECKS, CONVENTIONS, select_checks
from crosscheck.checks.case import Case
from crosscheck.checks.check import Check
from crosscheck.checks.requests import verify_requests
from crosscheck.errors import CannotRun
from crosscheck.findings.explain import explain
from crosscheck.findings.known import KnownFinding, shipped_known
from crosscheck.findings.smoke import smoke_test
from crosscheck.fixtures.load import read_fixtures, select_fixtures, shipped_fixtures
from crosscheck.fixtures.schema import Fixture
from crosscheck.runs.agreement import pairwise_agreement
from crosscheck.runs.exhibits import gather_exhibits
from crosscheck.runs.record import FORMAT, FixtureRecord, Run, Selection, TargetRecord
from crosscheck.runs.slim import slim
from crosscheck.runs.trials import Progress, Trials, connected, run_trials, silent
from crosscheck.targets.connection import Connection
from crosscheck.targets.registry import Target


@dataclass(frozen=True)
class Suite:
    """What to run."""

    fixtures: Sequence[Fixture]
    checks: Sequence[Check]
    selection: Selection
    allowance: float | None = None  # seconds for all of a target's calls, in place of a limit on each

    @cached_property
    def cases(self) -> list[Case]:
        """Kept, so that running the suite again reuses the referee's work."""
        return [Case(fixture) for fixture in self.fixtures]

    @classmethod
    def select(
        cls,
        checks: Iterable[str] = (),
        fixtures: Iterable[str] = (),
        tiers: Iterable[str] = (),
        full: bool = False,
        source: Path | None = None,
    ) -> "Suite":
        """From the shipped fixtures, or from those in the file or folder `source`."""
        selection = Selection(checks=[*checks], fixtures=[*fixtures], tiers=[*tiers], full=full)
        selection.sources = [source.resolve().name] if source else []
        available = read_fixtures(source) if source else shipped_fixtures()
        for fixture in available if source else ():
            verify_requests(fixture)
        chosen = select_fixtures(available, selection.fixtures, selection.tiers, full)
        return cls(chosen, select_checks(selection.checks), selection)


def run_suite(
    targets: Sequence[Target],
    suite: Suite,
    known: Sequence[KnownFinding] = (),
    timeout: float | None = None,
    progress: Progress = silent,
    **fields: Any,
) -> Run:
    """`known` adds to the shipped known findings. `fields` go into the record."""
    if not any(check.applies_to(fixture) for check in suite.checks for fixture in suite.fixtures):
        raise CannotRun(
            f"Nothing to compare: no check applies to any fixture in this selection ({suite.selection.describe()})."
        )
    progress("Starting", 0, 1)
    with connected(targets, timeout) as connections:
        smoke_test(connections)
        allowance = suite.allowance and (timeout or suite.allowance)
        trials = run_trials(connections, suite.cases, suite.checks, progress, allowance)
        return record(trials, suite, known, progress, **fields)


def run_validation(
    target: Target,
    suite: Suite,
    strict: bool = False,
    known: Sequence[KnownFinding] = (),
    timeout: float | None = None,
    progress: Progress = silent,
) -> Run:
    return run_suite([target], suite, known, timeout, progress, kind="validate", strict=strict)


def record(
    trials: Trials, suite: Suite, known: Sequence[KnownFinding] = (), progress: Progress = silent, **fields: Any
) -> Run:
    """Explain the failures, which needs the workers still running, and write it all down."""
    asked = {trial.fixture.id for own in trials.values() for trial in own}
    run = new_run(
        trials,
        selection=suite.selection,
        fixtures=[_fixture_record(fixture) for fixture in suite.fixtures if fixture.id in asked],
        agreement=pairwise_agreement(trials),
        exhibits=gather_exhibits(trials, suite.fixtures, suite.selection),
        **fields,
    )
    for done, (connection, own) in enumerate(trials.items()):
        progress("Explaining", done, len(trials))
        results, findings, stale = explain(connection, own, [*shipped_known(), *known])
        run.results += results
        run.findings += findings
        run.stale += stale
    ran = {result.check for result in run.results}
    run.checks = {name: check.title for name, check in CHECKS.items() if name in ran}
    seen = {name for result in run.results for name in result.convention.split(" and ")}
    run.conventions = {name: meaning for name, meaning in CONVENTIONS.items() if name in seen}
    if suite.selection.own_data:
        slim(run)
    return run


def new_run(connections: Iterable[Connection], **fields: Any) -> Run:
    return Run(
        format=FORMAT,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        crosscheck=metadata.version("hmm-crosscheck"),
        platform=f"{platform.system()} {platform.machine()}",
        targets=[_target_record(connection) for connection in connections],
        results=[],
        findings=[],
        **fields,
    )


def _target_record(connection: Connection) -> TargetRecord:
    target, declared = connection.target, connection.declaration
    return TargetRecord(
        name=target.name,
        library=target.library,
        version=connection.version,
        python=declared.python,
        packages=declared.packages,
        dtype=declared.dtype,
        families=[*declared.families],
        operations=[*declared.operations],
        limits=[*declared.limits.phrases().values()],
        bridges=declared.bridges,
    )


def _fixture_record(fixture: Fixture) -> FixtureRecord:
    shape = fixture.shape
    return FixtureRecord(
        id=fixture.id,
        hash=fixture.content_hash,
        tier=fixture.tier,
        family=fixture.family,
        states=shape.states,
        sequences=shape.sequences,
        steps=shape.steps,
        source=fixture.source,
        catches=fixture.catches,
    )
