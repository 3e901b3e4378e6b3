"""Bring the shipped known findings up to date with a run: `python -m tests.adapters.relist reports/latest/run.json`.

A failure is listed under the cause whose repair makes it pass. A library with an environment of its own cannot be
repaired in this process, so there it is listed under the cause that the run recognised, or that `symptoms/` gives for
what it raised. One that nothing explains is printed, and not listed.
"""

import logging
import sys
import tomllib
from collections import defaultdict
from pathlib import Path

from crosscheck.checks import CHECKS
from crosscheck.diagnosis.known import KnownCase, known_json, shipped_known
from crosscheck.execution.flaws import beyond
from crosscheck.execution.reading import read_run
from crosscheck.judging.verdicts import SUCCESSES
from crosscheck.targets.registry import ADAPTERS, select_targets
from crosscheck.targets.target import KNOWN
from crosscheck.workflows.run import Suite
from tests.adapters.repairs.scratch import repaired, repairs_of

CASES = {case.fixture.id: case for case in Suite.select(full=True).cases}
# What a library does on purpose has no repair, and says so itself.
BY_SYMPTOM = {
    "accepts invalid input": "invalid-input-accepted",
    "raises ValueError: forward pass failed with underflow": "scaling-raises",
    "raises ValueError: Parameter probs must have a m": "bernoulli-boundary-refused",
}


def judged(target, causes, keys):
    """The result for each (check, fixture), once these causes are repaired."""
    if not keys:
        return {}
    with repaired(target, causes) as judge:
        return {(check, name): judge(CASES[name], CHECKS[check]).result(target.name) for check, name in keys}


def mended(target, causes, keys):
    return [key for key, result in judged(target, causes, keys).items() if result.verdict in SUCCESSES]


def recognised(target, failures):
    file = Path(__file__).with_name("symptoms") / f"{target.library}.toml"
    by_words = tomllib.loads(file.read_text()) if file.exists() else {}
    found = {key: [result.cause] for key, result in failures.items() if result.cause and "+" not in result.cause}
    return found | {
        key: [cause] for key, r in failures.items() for words, cause in by_words.items() if words in r.symptom
    }


def causes_of(target, failures):
    """For each failure, the one repair that is enough or else, of all of them, those that cannot be spared."""
    found = {key: [cause] for key, r in failures.items() for words, cause in BY_SYMPTOM.items() if words in r.symptom}
    if target.has_own_environment:
        return recognised(target, failures) | found
    every = [*repairs_of(target.library)]
    for cause in every:
        found |= {key: [cause] for key in mended(target, [cause], [key for key in failures if key not in found])}
    needed = dict.fromkeys(mended(target, every, [key for key in failures if key not in found]), tuple(every))
    for cause in reversed(every):
        groups = defaultdict(list)
        for key, causes in needed.items():
            groups[tuple(other for other in causes if other != cause)].append(key)
        needed |= {key: causes for causes, keys in groups.items() for key in mended(target, causes, keys)}
    # The cause that leads is the broadest whose repair alone changes the failure.
    for cause in every:
        for key, result in judged(target, [cause], [key for key in needed if cause in needed[key]]).items():
            if beyond(result.flaws, failures[key].flaws):
                needed[key] = (cause, *(other for other in needed[key] if other != cause))
    return found | needed


def relist(run, findings):
    """Gives the failures that are left unexplained."""
    unexplained = []
    for target in select_targets(record.name for record in run.targets if record.library != "ownimpl"):
        own = {finding.cause: finding for finding in findings if finding.library == target.library}
        failures = {(r.check, r.fixture): r for r in run.results if r.target == target.name}
        for finding in own.values():
            for key, case in finding.cases_of(target.name).items():
                if key in failures and case.flaws and finding.explains(case, failures[key]):
                    del failures[key]
                elif key in failures or key[1] not in CASES:
                    case.targets.remove(target.name)
        failures = {key: result for key, result in failures.items() if result.failed}
        causes = {key: names for key, names in causes_of(target, failures).items() if names[0] in own}
        unexplained += [result for key, result in failures.items() if key not in causes]
        for key, (first, *others) in causes.items():
            _add(own[first], KnownCase.of(failures[key]).model_copy(update={"also": others}))
    for finding in findings:
        finding.cases = sorted((c for c in finding.cases if c.targets), key=lambda c: (c.fixture, c.check, c.targets))
    return unexplained


def _add(finding, new):
    for case in finding.cases:
        if case.model_dump(exclude={"targets"}) == new.model_dump(exclude={"targets"}):
            case.targets = sorted([*case.targets, *new.targets])
            return
    finding.cases.append(new)


if __name__ == "__main__":
    logging.disable()
    findings = shipped_known()
    left = relist(run := read_run(Path(sys.argv[1])), findings)
    for library in {target.library for target in run.targets} - {"ownimpl", None}:
        (ADAPTERS / library / KNOWN).write_text(known_json([each for each in findings if each.library == library]))
    for result in left:
        print(f"Unexplained: {result.target}, {result.check} on {result.fixture}: {result.message}")
    sys.exit(bool(left))
