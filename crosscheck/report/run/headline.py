"""The first thing that a reader is told: is it right, how far was it tried, and what was left out?"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum

from crosscheck.execution.record import YOURS, FixtureRecord, Result, Run, TargetRecord
from crosscheck.judging.verdicts import SUCCESSES
from crosscheck.report.run import code, own
from crosscheck.report.text import counted, listed
from crosscheck.spec.fixture import TIERS
from crosscheck.targets.protocol import Gap

MOST_NAMED = 4
LONGEST_REASON = 160
WITHOUT_DATA = ("sample", "stationary", "round_trip")  # checks that use a fixture's model alone
TIER_WORDS = {"core": "ordinary input", "edge": "edge cases", "extreme": "extreme input"}
# The names that tutorials give to what are operations here.
LIKELY_MEANT = {"forward": "log_alpha", "backward": "log_beta", "baum_welch": "em_step", "score": "log_likelihood"}


class Standing(Enum):
    RIGHT = "Right on all that was tried"
    FRAGILE = "Right on ordinary input, but fragile"
    WRONG = "Wrong on ordinary input"
    WRONG_ON_RARE = "Wrong on rare input"  # and ordinary input was not judged in full
    INCOMPLETE = "Incomplete"


GRAVITY = (Standing.RIGHT, Standing.INCOMPLETE, Standing.FRAGILE, Standing.WRONG_ON_RARE, Standing.WRONG)


def headline(run: Run) -> str:
    return "\n".join(" ".join(sentences) for sentences in paragraphs(run))


def paragraphs(run: Run) -> list[list[str]]:
    """Each is a list of sentences, and the very first is the answer."""
    if run.script:
        return [[line] for line in own.opening(run)]
    others = run.model_copy(update={"targets": [t for t in run.targets if t.name != YOURS or not run.calls]})
    others.results = [result for result in run.results if result.target != YOURS or not run.calls]
    notes = [] if run.calls else own.mattering(run)
    first = own.opening(run) if run.calls else [own.note_text(note) for note in notes if note.kind == "impossible"]
    causes = own.about_data(run) if run.selection.own_data else ()
    last = [*causes, *(own.note_text(note) for note in notes if note.kind != "impossible"), *_not_installed(run)]
    sentences = _sentences(others) if others.targets else []
    if run.calls and len(others.targets) == 1:
        sentences[0] = f"{others.targets[0].name}: {sentences[0]}"
    return [*([line] for line in first), *filter(None, [sentences]), *([line] for line in last)]


def _not_installed(run: Run) -> list[str]:
    return [f"{name} is not installed, and was left out. Add it with: {how}" for name, how in run.not_installed.items()]


def _sentences(run: Run) -> list[str]:
    if len(run.targets) == 1:
        return list(_about_one(run, run.targets[0]))
    gaps = [*_unselected(run), *_unjudged_checks(run, run.results)]
    for library, targets in _libraries(run).items():
        members = {target.name for target in targets}
        unjudged = [r for r in run.results if r.target in members and r.gap not in (None, Gap.NOT_OFFERED)]
        for reason, count in Counter(map(_reason, unjudged)).most_common(1):
            commonest = reason if count == len(unjudged) else f"most often: {reason}"
            gaps.append(f"{counted(len(unjudged), 'result')} of {library} ({commonest})")
        gaps += (phrase for target in targets for phrase in (*code.unjudged(target.inference), *_uncalled(target)))
    names: dict[Standing, list[str]] = defaultdict(list)
    for found, name, alike in _standings(run):
        names[found].append(name + _where(run, found, [fault for each in alike for fault in _faults(run, each)]))
    sentences = [f"{_label(run, each)}: {'; '.join(names[each])}." for each in Standing if each in names]
    return [" ".join(sentences), *_tried(run, run.results), *_not_judged(gaps)]


def standings(run: Run) -> dict[Standing, list[str]]:
    """The libraries of each standing, or their modes where those differ. A scoreboard's table says the rest."""
    found = list(_standings(run))
    return {each: names for each in Standing if (names := [name for own, name, _ in found if own is each])}


def _libraries(run: Run) -> dict[str, list[TargetRecord]]:
    libraries = defaultdict(list)
    for target in run.targets:
        libraries[target.library or target.name].append(target)
    return libraries


def _standings(run: Run) -> Iterator[tuple[Standing, str, list[str]]]:
    """Each with a name, and the targets that it stands for."""
    for library, targets in _libraries(run).items():
        modes = _modes(run, targets)
        for found, alike in modes.items():
            yield found, listed(alike) if len(modes) > 1 or len(targets) == 1 else library, alike


def _where(run: Run, found: Standing, faults: Sequence[Result]) -> str:
    if found is Standing.WRONG:
        return f" (in {_some(result.check for result in faults if _is_ordinary(result))})"
    return f" (on {_stresses(run, faults)})" if found in (Standing.FRAGILE, Standing.WRONG_ON_RARE) else ""


def _modes(run: Run, targets: Sequence[TargetRecord]) -> dict[Standing, list[str]]:
    """A default mode is asked only what its defaults bear on, so it is named only where it does worse than the rest."""
    found = {target.name: standing(run, target.name) for target in targets}
    worst = max((GRAVITY.index(found[target.name]) for target in targets if not target.is_default), default=-1)
    modes = defaultdict(list)
    for target in targets:
        if not target.is_default or GRAVITY.index(found[target.name]) > worst:
            modes[found[target.name]].append(target.name)
    return modes


def standing(run: Run, target: str) -> Standing:
    results = [result for result in run.results if result.target == target]
    faults = _faults(run, target)
    if any(map(_is_ordinary, faults)):
        return Standing.WRONG
    is_whole = not (target in run.unchecked_targets or any(result.target == target for result in run.incomplete))
    is_whole &= not any(each.name == target and code.unjudged(each.inference) for each in run.targets)
    is_whole &= len(run.targets) > 1 or not run.unjudged_by_name
    if not (is_whole or any(map(run.decides, faults))):
        return Standing.INCOMPLETE
    if not faults:
        return Standing.RIGHT
    right_on_ordinary = {result.check for result in results if _is_ordinary(result) and result.verdict in SUCCESSES}
    is_fragile = right_on_ordinary and right_on_ordinary >= {result.check for result in faults} - {"invalid_input"}
    return Standing.FRAGILE if is_whole and is_fragile else Standing.WRONG_ON_RARE


def _is_ordinary(result: Result) -> bool:
    return result.tier == "core" and result.check != "invalid_input"


def _label(run: Run, found: Standing) -> str:
    return "Wrong on your data" if found is Standing.WRONG and run.selection.own_data else found.value


def _faults(run: Run, target: str) -> list[Result]:
    """What breaks only a rule of ours, or is a library's documented choice, counts only if it fails the run."""
    findings = [finding for finding in run.findings if finding.target == target]
    excused = {number for number, finding in enumerate(findings) if finding.kind != "fault"}
    failures = (result for result in run.results if result.target == target and result.failed)
    return [r for r in failures if run.decides(r) or (r.finding not in excused and r.check != "invalid_input")]


def _about_one(run: Run, target: TargetRecord) -> Iterator[str]:
    found, faults = standing(run, target.name), _faults(run, target.name)
    if (inference := target.inference) and inference.assumptions and found is not Standing.WRONG:
        yield f"Right on ordinary input only if {listed(inference.assumptions)}."
        yield "Nothing in the file shows that this is meant. If it is not, the code is wrong."
    undone = [*code.unjudged(inference), *_reasons(run.incomplete), *_unjudged_checks(run, run.results, by_name=True)]
    if found is Standing.WRONG:
        yield f"{_label(run, found)}, in {_some(result.check for result in faults if _is_ordinary(result))}."
    elif found is Standing.INCOMPLETE:
        yield f"Incomplete: {'; '.join(undone) or 'nothing passed that decides a run'}."
    elif found is Standing.RIGHT and inference and inference.assumptions:
        yield from _tried(run, run.results)
    elif found is Standing.RIGHT:
        yield f"{found.value}{''.join(f': {reach}' for reach in _reach(run, run.results))}."
    else:
        yield f"{found.value}{' on' if found is Standing.FRAGILE else ':'} {_stresses(run, faults)}."
    if inference and (taken := [*inference.conventions, *(inference.assumptions if found is Standing.WRONG else ())]):
        yield f"It was judged by its own convention: {listed(taken)}."
    if faults and all(result.known for result in faults):
        yield "All of that is known already."
    elif faults and not any(map(run.decides, faults)):
        yield "That input is extreme, and fails the run only under --strict."
    if found is Standing.FRAGILE:
        yield from _tried(run, run.results)
    if any(result.symptom == "accepts invalid input" for result in run.results):
        yield "It accepts some invalid input."
    said = {(result.check, result.gap) for result in run.incomplete}
    said |= {(check, Gap.LIMIT) for check in run.unjudged_checks}
    # On the shipped fixtures, the limits themselves say what they left out.
    unsaid = (None, Gap.NOT_OFFERED) if run.selection.sources else (None, Gap.NOT_OFFERED, Gap.LIMIT)
    gaps = (result for result in run.results if result.gap not in unsaid)
    left_out = [result for result in gaps if (result.check, result.gap) not in said]
    yield from _not_judged(
        [
            *(undone if found is not Standing.INCOMPLETE else ()),
            *_uncalled(target),
            *_unselected(run),
            *_unjudged_checks(run, run.results, by_name=False),
            *_left_out(run, left_out),
            *([f"input beyond its declared limits ({', '.join(target.limits)})"] if target.limits else ()),
        ]
    )


def _some(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = len(distinct) - MOST_NAMED
    return listed([*distinct[:MOST_NAMED], f"{more} more"] if more > 1 else distinct)


def _stresses(run: Run, results: Sequence[Result]) -> str:
    """The commonest first, and edge cases before extreme ones."""
    words = {fixture.id: fixture.stress or f"the fixture {fixture.id}" for fixture in run.fixtures}
    words |= {result.fixture: "invalid input" for result in results if result.check == "invalid_input"}
    counts = Counter((TIERS.index(result.tier), words.get(result.fixture, result.fixture)) for result in results)
    return _some(stress for _, stress in sorted(counts, key=lambda key: (key[0], -counts[key])))


def _tried(run: Run, results: Iterable[Result]) -> Iterator[str]:
    return (f"Tried {reach}." for reach in _reach(run, results))


def _reach(run: Run, results: Iterable[Result]) -> Iterator[str]:
    """The largest of each size that some check was judged on."""
    judged = [result for result in results if result.gap is None and result.check != "invalid_input"]
    names, read = {r.fixture for r in judged}, {r.fixture for r in judged if r.check not in WITHOUT_DATA}
    fixtures = [fixture for fixture in run.fixtures if fixture.id in names]
    data = [fixture for fixture in fixtures if fixture.id in read]
    if not fixtures:
        return
    sizes = {
        "step": max((fixture.longest or fixture.steps for fixture in data), default=0),
        "sequence": max((fixture.sequences for fixture in data), default=0),
        "state": max(fixture.states for fixture in fixtures),
        "symbol": max(fixture.symbols for fixture in fixtures),
        "feature": max(fixture.features for fixture in fixtures),
    }
    phrases = [counted(n, noun) for noun, n in sizes.items() if n > 1 or (n and noun in ("step", "state"))]
    if shorter := _shorter(run, judged, sizes["step"]):
        phrases[0] += f" (fewer in {_some(shorter)})"
    if (count := max((fixture.largest_count for fixture in data), default=0)) > 1:
        phrases.append(f"counts of {count:,}")
    yield f"up to {listed(phrases)}{_scale(fixtures)}"


def _shorter(run: Run, judged: Sequence[Result], steps: int) -> list[str]:
    """The checks that never met the longest sequence. Those that ran out of time are named with what was not judged."""
    longest = {fixture.id for fixture in run.fixtures if (fixture.longest or fixture.steps) >= steps}
    reached = {r.check for r in run.results if r.fixture in longest and r.gap in (None, Gap.OUT_OF_REACH)}
    others = (*reached, *WITHOUT_DATA, "arguments", "repeatable")
    return [result.check for result in judged if result.check not in others] if len(run.targets) == 1 else []


def _scale(fixtures: Sequence[FixtureRecord]) -> str:
    sizes = [size for fixture in fixtures for size in fixture.scale]
    return f", with parameters from {min(sizes):.2g} to {max(sizes):.2g}" if sizes else ""


def _not_judged(gaps: Sequence[str]) -> Iterator[str]:
    if gaps:
        yield f"Not judged: {'; '.join(gaps)}."


def _reason(result: Result) -> str:
    if result.gap == Gap.PRECISION:
        return result.message.partition(": ")[0]  # without the numbers that follow
    reason = " ".join(result.message.split())[:LONGEST_REASON].rstrip(".")
    return f"it raised NotImplementedError: {reason}" if result.gap == Gap.DECLINED else reason


def _reasons(results: Iterable[Result]) -> Iterator[str]:
    groups = defaultdict(list)
    for result in results:
        groups[result.gap, _reason(result) if result.gap in (Gap.LIMIT, Gap.PRECISION) else ""].append(result)
    for group in groups.values():
        yield f"{_some(r.check for r in group)} on {counted(len(group), 'case')} ({_reason(group[0])})"


def _left_out(run: Run, results: Sequence[Result]) -> Iterator[str]:
    """A rung that was out of reach is named by its size."""
    fixtures = {fixture.id: fixture for fixture in run.fixtures}
    cut = defaultdict(list)
    for result in (result for result in results if result.gap == Gap.OUT_OF_REACH):
        cut[fixtures[result.fixture].rung or "the longest inputs", result.message].append(result)
    for (size, reason), group in cut.items():
        families = _some(fixtures[result.fixture].family for result in group)
        yield f"{size} in {_some(result.check for result in group)}, for {families} ({reason})"
    yield from _reasons(result for result in results if result.gap != Gap.OUT_OF_REACH)


def _uncalled(target: TargetRecord) -> Iterator[str]:
    if target.uncalled:
        hints = [f"{LIKELY_MEANT[name]} for {name}" for name in target.uncalled if name in LIKELY_MEANT]
        hint = f" (did you mean {listed(hints)}?)" if hints else ""
        yield f"{listed(f'{name}()' for name in target.uncalled)}, which no operation calls{hint}"
    if target.untried:
        yield f"{_some(target.untried)}, which no input here asks for"


def _unselected(run: Run) -> Iterator[str]:
    selection = run.selection
    if selection.tiers and (skipped := [TIER_WORDS[tier] for tier in TIERS if tier not in selection.tiers]):
        yield f"{listed(skipped)}, which --tier left out"
    if selection.fixtures:
        yield "the fixtures that --fixture left out"
    if selection.checks:
        yield "the checks that --check left out"


def _unjudged_checks(run: Run, results: Sequence[Result], by_name: bool = True) -> Iterator[str]:
    """Those that were asked for by name, or else those that declared limits left with no case."""
    limited = {result.check for result in results if result.gap == Gap.LIMIT}
    explained = {result.check for result in run.incomplete}
    checks = defaultdict(list)
    for check, reason in run.unjudged_checks.items():
        if check not in explained and (check in run.selection.checks) == by_name and (by_name or check in limited):
            checks[reason].append(check)
    return (f"{_some(names)} on any case ({reason})" for reason, names in checks.items())
