"""Sort failures by what is shown of them. Two are one finding only if something shows them to be one fault."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from crosscheck.diagnosis.causes import Cause, beside_known, by_diagnosis, from_known
from crosscheck.diagnosis.description import Ask, by_relation, differences, narrowed, relation_of, wrong_parts
from crosscheck.diagnosis.diagnose import FEWEST_ANSWERS, Diagnosis
from crosscheck.diagnosis.known import KnownFinding
from crosscheck.diagnosis.repair.cases import is_lost, is_small
from crosscheck.diagnosis.repair.faults import Fault
from crosscheck.diagnosis.repair.source import Patch
from crosscheck.execution.record import Result, Stale
from crosscheck.execution.trial import Trial
from crosscheck.judging.parameters import searched_parts
from crosscheck.spec.model import Model
from crosscheck.spec.operations import Operation, Returns
from crosscheck.targets.connection import Connection

Classify = Callable[[Trial], Cause | None]
CHAIN_BLOCKS = {"start": "start", "transition": "transition", "end": "transition"}  # the rest is the emission


@dataclass
class Group:
    cause: Cause
    classify: Classify = lambda _: None
    known: bool = False
    trials: list[Trial] = field(default_factory=list)  # of the run
    shown: list[Trial] = field(default_factory=list)  # the same cases with the `patch`, which mends other faults
    patch: Patch = ()
    parts: Sequence[str] = ()  # of the answer, where its other parts are other findings
    fault: Fault | None = None

    def includes(self, trial: Trial) -> bool:
        """Whether a new failure of the leading check is of this kind."""
        return (cause := self.classify(trial)) is not None and cause.key == self.cause.key


def add(groups: list[Group], like: Group, trial: Trial, shown: Trial | None = None) -> None:
    group = next((each for each in groups if each.cause.key == like.cause.key and not (each.known or each.fault)), None)
    if not group:
        groups.append(group := like)
    group.trials.append(trial)
    group.shown.append(shown or trial)


def broken_checks(results: Mapping[Trial, Result], listed: set[Trial]) -> set[str]:
    """Those that fail on most ordinary input, which no known fault does: replaying each would be in vain."""
    ran, failed = Counter[str](), Counter[str]()
    for trial, result in results.items():
        if result.tier == "core" and result.verdict != "unsupported" and trial not in listed:
            ran[result.check] += 1
            failed[result.check] += result.failed
    return {check for check in ran if ran[check] >= FEWEST_ANSWERS and 2 * failed[check] > ran[check]}


def known_groups(
    connection: Connection, results: Mapping[Trial, Result], known: Sequence[KnownFinding]
) -> tuple[list[Group], list[Stale], dict[Trial, Cause]]:
    """A listed case names its cause in any version, but is accepted only in the versions listed.

    The last value holds the listed cases that still show some of their listed flaws, and something else besides.
    """
    name, groups, stale, exceeded = connection.target.name, [], [], {}
    waiting = {(trial.check.id, trial.fixture.id): trial for trial in results}
    for finding in sorted(known, key=lambda finding: not finding.holds_for(connection.version)):
        group, gone = Group(from_known(finding), known=finding.holds_for(connection.version)), []
        for key, case in finding.cases_of(name).items():
            if not (trial := waiting.get(key)) or results[trial].gap:
                continue
            if finding.explains(case, results[trial]):
                group.trials.append(waiting.pop(key))
            elif group.known and (places := finding.leaves_unexplained(case, results[trial])):
                exceeded[trial] = beside_known(finding, places)
            else:
                gone.append(f"{case.check} on {case.fixture}")
        groups += [replace(group, shown=[*group.trials])] if group.trials else []
        if gone and group.known:
            stale.append(Stale(target=name, cause=finding.cause or "unexplained", cases=gone))
    return groups, stale, exceeded


def sort_check(
    groups: list[Group], failing: Mapping[Trial, Trial], diagnosis: Diagnosis, recognise: Classify, patch: Patch
) -> None:
    """Adds the failures of one check. Each maps to itself as it is with the patch."""

    def classify(trial: Trial) -> Cause:
        """A known fault comes first, or shrinking could drift to it from an unexplained one."""
        return recognise(trial) or by_diagnosis(trial, diagnosis)

    unexplained: dict[Trial, Trial] = {}
    for trial, shown in failing.items():
        if (cause := by_diagnosis(shown, diagnosis)).id or shown.judgement.verdict == "error":
            add(groups, Group(cause, classify, patch=patch), trial, shown)
        else:
            unexplained[trial] = shown
    for group in _by_symptom(unexplained, diagnosis):
        group = replace(group, classify=partial(_unless_named, classify, group.cause), patch=patch)
        if namesake := next(
            (
                each
                for each in groups
                if group.cause.id and each.cause.id == group.cause.id and not (each.known or each.fault)
            ),
            None,
        ):
            namesake.trials += group.trials
        else:
            groups.append(group)


def only_repeats_em_step(fits: Iterable[Trial], ask: Ask) -> bool:
    """Whether each of a few fits is just what that many calls of em_step give, so that its loop is not at fault."""
    small = [trial for trial in fits if is_small(trial) and not is_lost(trial)]
    calls = [trial.worst for trial in sorted(small, key=lambda trial: trial.judgement.symptom != "value")[:3]]
    for question, answer, _ in calls:
        model = question.call.model
        for _number in range(question.call.em_steps):
            step = ask(
                replace(
                    question.call,
                    operation=Operation.EM_STEP,
                    model=model,
                    arguments={"sequences": question.call.sequences},
                )
            )
            model = Model(step.value) if isinstance(step.value, dict) and "emission" in step.value else model
        is_same = (step.value, step.message) == (answer.value, answer.message)
        if not (is_same or question.expectation("float32").same(step.value, answer.value)):
            return False
    return bool(calls)


def _unless_named(classify: Classify, cause: Cause, trial: Trial) -> Cause | None:
    return other if (other := classify(trial)) and other.id else cause


def _by_symptom(failing: Mapping[Trial, Trial], diagnosis: Diagnosis) -> Iterator[Group]:
    """Rare input goes with ordinary input only where it fails in the same way."""
    kinds: dict[bool, dict[Trial, Trial]] = defaultdict(dict)
    ordinary = {shown.judgement.kind for shown in failing.values() if shown.fixture.tier == "core"}
    for trial, shown in failing.items():
        kinds[shown.judgement.kind in ordinary or (not ordinary and shown.judgement.kind in ("value", "path"))][
            trial
        ] = shown
    for own in kinds.values():
        first, core = next(iter(own.values())), [shown for shown in own.values() if shown.fixture.tier == "core"]
        cause, found = by_diagnosis(first, diagnosis), differences(core)
        is_model = first.worst.question.call.operation.returns is Returns.MODEL
        is_model &= not any(searched_parts(each.fixture.model) for each in own.values())  # those are judged together
        blocks = _blocks(wrong_parts(found), [name for name in found if relation_of(found[name])]) if is_model else []
        if len(blocks) < 2:
            yield Group(by_relation(found) or cause, trials=[*own], shown=[*own.values()])
        for parts in blocks if len(blocks) > 1 else ():
            narrow = _narrowed(own.values(), parts)
            chosen = {
                trial: shown for trial, shown in zip(own, narrow, strict=True) if shown.failed or parts is blocks[0]
            }
            title = f"wrong {' and '.join(parts)} in {first.check.id}"
            failed = [each for each in chosen.values() if each.failed]
            yield Group(replace(cause, title=title, kind=title), trials=[*chosen], shown=failed, parts=parts)


def _blocks(wrong: Sequence[str], related: Sequence[str]) -> list[list[str]]:
    """A fault in the passes spoils every update. Where one is right, or off by a plain rule, each has its own fault."""
    blocks = defaultdict(list)
    for name in wrong:
        blocks[CHAIN_BLOCKS.get(name.partition(".")[0])].append(name)
    return [*blocks.values()] if len(blocks) < 3 or related else [[*wrong]]


def _narrowed(trials: Iterable[Trial], parts: Sequence[str]) -> Iterator[Trial]:
    check = None
    for trial in trials:
        check = check or narrowed(trial.check, parts)
        narrow = Trial(trial.case, check, trial.declaration)
        narrow.answers = trial.answers
        yield narrow.judge()
