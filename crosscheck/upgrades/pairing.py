"""Which results of two runs are like each other, and why the rest cannot be compared."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product

from crosscheck.diagnosis.known import shipped_known
from crosscheck.execution.record import Result, Run, TargetRecord
from crosscheck.targets.registry import SHIPPED
from crosscheck.upgrades.movement import movement
from crosscheck.upgrades.record import Pair

Results = dict[tuple[str, str], Result]


def library_of(target: TargetRecord) -> str:
    return target.library or target.name


def paired_targets(old: Run, new: Run) -> Iterator[tuple[TargetRecord, TargetRecord]]:
    """By name, except that the one target for a library's earlier API meets each target of the later one."""
    earlier = {target.name for target in SHIPPED if target.is_earlier_api}
    for before, after in product(old.targets, new.targets):
        migrates = before.library == after.library and len(earlier & {before.name, after.name}) == 1
        if before.name == after.name or migrates:
            yield before, after


def paired_results(old: Run, new: Run) -> tuple[list[Pair], Counter[str]]:
    """The pairs, and how many results have no partner, by reason. What neither side offers is in neither."""
    rounding = {finding.cause for finding in shipped_known() if finding.rounding and finding.cause}
    hashes = [{fixture.id: fixture.hash for fixture in run.fixtures} for run in (old, new)]
    families = {fixture.id: fixture.family for fixture in new.fixtures}
    same_rules = (old.crosscheck, old.format) == (new.crosscheck, new.format)
    befores, afters, targets = _by_target(old), _by_target(new), list(paired_targets(old, new))
    pairs, uncompared = [], Counter[str]()
    for index, (side, results) in enumerate((("old", befores), ("new", afters))):
        for name in (name for name in results if all(name != both[index].name for both in targets)):
            uncompared[f"only the {side} run has the target {name}"] = sum(map(_is_offered, results[name].values()))
    for first, second in targets:
        dtype = min(first.dtype, second.dtype)  # "float32" sorts first
        for key in befores[first.name] | afters[second.name]:
            before, after = befores[first.name].get(key), afters[second.name].get(key)
            if not (_is_offered(before) or _is_offered(after)):
                continue
            if not (before and after):
                uncompared[_why_alone(*key, *(("old", new) if before else ("new", old)))] += 1
            elif hashes[0].get(before.fixture) != hashes[1].get(after.fixture):
                uncompared["the fixture's content differs between the runs"] += 1
            elif asked_otherwise(first, second, before.check, families.get(before.fixture, "")):
                uncompared["the two versions of crosscheck ask this in different ways"] += 1
            elif judged_otherwise(before, after, same_rules):
                uncompared["the two versions of crosscheck judge the same answer differently"] += 1
            elif moved := movement(before, after, dtype, rounding):
                pairs.append(Pair(library_of(second), before, after, *moved))
            else:
                uncompared["inconclusive on at least one side"] += 1
    return pairs, +uncompared


def _by_target(run: Run) -> dict[str, Results]:
    grouped: dict[str, Results] = defaultdict(dict)
    for result in run.results:
        grouped[result.target][result.check, result.fixture] = result
    return grouped


def _is_offered(result: Result | None) -> bool:
    return result is not None and result.verdict != "unsupported"


def _why_alone(check: str, fixture: str, side: str, other: Run) -> str:
    if check not in other.checks:
        return f"only the {side} run has the check"
    if all(fixture != known.id for known in other.fixtures):
        return f"only the {side} run has the fixture"
    return f"only the {side} run has a verdict"


TRAINING = ("em_step", "fit", "missing_data", "known_states", "sequence_weights", "priors", "frozen")


def asked_otherwise(first: TargetRecord, second: TargetRecord, check: str, family: str) -> bool:
    """crosscheck 0.1.0 gave pomegranate's Gamma tol=0, and started from the data under a float64 default."""
    if first.library != "pomegranate" or ("gamma" in first.bridges) == ("gamma" in second.bridges):
        return False
    return (family == "gamma" and check in TRAINING) or (second.name, check) == ("pomegranate-dense", "default_fit")


def judged_otherwise(old: Result, new: Result, same_rules: bool) -> bool:
    """Whether one answer has two verdicts: a cause has become a convention, or a tolerance has moved."""
    if old.failed == new.failed or "error" in (old.verdict, new.verdict):
        return False
    wrong, right = (old, new) if old.failed else (new, old)
    if wrong.cause in right.convention.split(" and "):
        return True
    is_as_accurate = old.digits == new.digits and (old.digits is not None or old.choice == new.choice)
    return not same_rules and right.verdict in ("pass", "convention") and is_as_accurate
