"""The summary in a terminal. Everything that a user or a library wrote goes through `Text`, never through markup."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from pathlib import Path

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from crosscheck.diagnosis.causes import RECOGNISED
from crosscheck.execution.record import Finding, Inference, Result, Run, TargetRecord, tally
from crosscheck.report.run import code, own
from crosscheck.report.run.headline import headline
from crosscheck.report.run.likelihoods import likelihood_lines
from crosscheck.report.run.speed import NOT_TIMED, Speed
from crosscheck.report.text import by_cause, cells, conclusion, counted, describe_input, listed, printable, with_version
from crosscheck.targets.protocol import Gap

STYLES = {
    "pass": "green",
    "convention": "cyan",
    "known": "yellow",
    "incomplete": "yellow",
    "wrong": "bold red",
    "error": "bold red",
}
LEGEND = "ok N: all N pass   ~ N: by a named convention   n/N: n fail (! new)   -: not offered"
KNOWN_KINDS = {
    "fault": "Known faults, silently wrong ones first",
    "deliberate": "Deliberate, and not counted as faults",
    "policy": "Against our policy, and not counted as faults",
}
TRACEBACK_LINES = 9
DECLARE_LIMITS = (
    "Finish the function, delete it, or declare what it takes, "
    'as in LIMITS = {"max_states": 2, "em_step": {"max_sequences": 1}}.'
)


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def summary(run: Run, out: Path | None = None) -> RenderableType:
    body = {"run": _comparison, "validate": _validation, "bench": _timings, "audit": _audit}[run.kind](run, out)
    if run.kind != "bench":
        body = chain([plain(f"{headline(run)}\n", "bold")], body)
    return Group(*body, *_own_data(run), *_minor_notes(run), *_closing(run, out))


def _timings(run: Run, _: Path | None) -> Iterator[RenderableType]:
    assert run.benchmark
    speed = Speed(run.benchmark, run.targets)
    yield plain(
        f"Median time of a call, on {counted(run.benchmark.cores, 'core')} of {run.benchmark.processor}", "bold"
    )
    table = _target_columns(run.targets)
    table.add_column("limit", justify="right", style="dim")
    for workload in run.benchmark.workloads:
        times = [speed.time(target.name, workload.id) for target in run.targets]
        shown = (plain("-" if t.median == NOT_TIMED else t.median, "green" if t.is_fastest else "") for t in times)
        table.add_row(workload.id, *shown, speed.limit(workload))
    yield table
    for timing in run.benchmark.timings:
        if timing.note and not timing.note.startswith(("unsupported", "outpaced")):
            what = timing.target if timing.seconds else f"No time for {timing.target}"
            yield plain(f"{what} on {timing.workload}, {timing.note}", "yellow")
    yield from map(plain, [speed.limits, *speed.leads])


def _target_columns(targets: Sequence[TargetRecord]) -> Table:
    table = Table(box=None, pad_edge=False, padding=(0, 0, 0, 1), header_style="bold")
    table.add_column("", no_wrap=True)
    for previous, target in zip([None, *targets], targets, strict=False):
        # A library is named over its first column only, which keeps six targets within 80 characters.
        library, _, variant = target.name.partition("-") if target.library else (target.name, "", "")
        heading = "" if previous and target.library and previous.library == target.library else library
        table.add_column(plain(f"{heading}\n{variant}"), justify="right", min_width=8, overflow="ellipsis")
    return table


def _own_data(run: Run) -> Iterator[RenderableType]:
    if not run.selection.own_data or run.script or not run.fixtures:
        return
    yield plain(f"\nRead {run.fixtures[0].source}.")
    for found in run.plots.likelihoods:
        table = Table("", box=None, pad_edge=False, header_style="bold")
        for heading in (("total " if run.fixtures[0].sequences > 1 else "") + "log-likelihood", "off by"):
            table.add_column(heading, justify="right", no_wrap=True)
        for line in likelihood_lines(run, found):
            verdict = plain(": ".join(filter(None, (line.verdict, line.remark))), STYLES.get(line.verdict, ""))
            table.add_row(plain(line.name), line.value, line.difference, verdict)
        yield table
    unsure = (result for result in run.results if result.verdict == "inconclusive")
    for (name, reason), results in groupby(unsure, lambda result: (result.target, result.message)):
        yield plain(f"Not judged in {name}: {', '.join(r.check for r in results)}; {reason}.", "yellow")


def _audit(run: Run, _: Path | None) -> Iterator[RenderableType]:
    if not run.calls:
        return
    yield plain(", ".join(map(with_version, run.targets)) + f", on Python {run.targets[0].python}", "bold")
    table = Table("line", "call", "verdict", "judged", box=None, pad_edge=False, header_style="bold")
    for site in run.calls:
        verdict = plain(site.verdict if site.judged else "not judged", STYLES.get(site.verdict, "yellow"))
        table.add_row(plain(str(site.location)), plain(site.method), verdict, own.coverage(site))
    yield table
    if own.is_sampled(run):
        yield plain(own.SAMPLING, "dim")
    for finding in run.findings:
        yield plain(f"\n{finding.verdict.upper()} at {finding.location}: {finding.message}", STYLES[finding.verdict])
        lines = [
            f"Known fault: {finding.title}. {finding.evidence}",
            finding.explanation,
            finding.fix and f"Fix: {finding.fix}",
        ]
        yield from (plain(f"  {line}") for line in lines if line and finding.cause)


def _minor_notes(run: Run) -> Iterator[RenderableType]:
    if notes := [note for note in run.notes if not note.matters]:
        yield plain("")
        yield from (plain(own.note_text(note), STYLES["convention"]) for note in notes)


def _comparison(run: Run, out: Path | None) -> Iterator[RenderableType]:
    libraries = ", ".join(dict.fromkeys(map(with_version, run.targets)))
    yield plain(f"{libraries} on {counted(len(run.fixtures), 'fixture')} ({run.selection.describe()})", "bold")
    yield from _matrix(run)
    groups, width = by_cause(run), max(len(target.name) for target in run.targets)
    for kind, title in KNOWN_KINDS.items():
        if known := [group for group in groups if group[0].known and group[0].kind == kind]:
            yield plain(f"\n{title} ({len(known)}):", "bold")
        for first, *others in known:
            library = first.target if not others else first.target.partition("-")[0]
            yield plain(f"  {library:<{width}} ") + plain(f"{first.verdict}  ", STYLES["known"]) + plain(first.title)
    for first, *others in (group for group in groups if not group[0].known):
        names = ", ".join(dict.fromkeys(finding.target for finding in (first, *others)))
        yield plain(
            f"\n{'' if run.selection.own_data else 'NEW  '}{names}: {first.verdict} in {_affected(first)}",
            STYLES[first.verdict],
        )
        yield plain(describe_finding(first, out, "cause"))


def _matrix(run: Run) -> Iterator[RenderableType]:
    # A default mode is asked only a few checks, and gets a line where a column would not fit.
    columns = [target for target in run.targets if not target.is_default] or run.targets
    grouped, names = cells(run.results), [target.name for target in columns]
    table = _target_columns(columns)
    alone: dict[str, list[str]] = {}
    for check in run.checks:
        offered = [name for name in names if (check, name) in grouped]
        all_pass = all(result.verdict == "pass" for name in offered for result in grouped[check, name])
        if len(offered) == 1 < len(names) and all_pass:
            alone.setdefault(offered[0], []).append(check)
        elif offered:
            table.add_row(check, *(_cell(grouped.get((check, name), []), run.selection.own_data) for name in names))
    yield table
    yield plain(LEGEND.replace(" (! new)", "") if run.selection.own_data else LEGEND, "dim")
    for name in (target.name for target in run.targets if target not in columns):
        asked = (plain(f"{check} ") + _cell(grouped[check, name]) for check in run.checks if (check, name) in grouped)
        yield plain(f"{name}: ") + (plain(", ").join(asked) or plain("-"))
    for name, checks in alone.items():
        yield plain(f"Only {name} offers, and passes: {', '.join(checks)}.")


def _cell(results: list[Result], is_own_data: bool = False) -> Text:
    counts = tally(results)
    judged = len(results) - counts["inconclusive"]
    if failures := [result for result in results if result.failed]:
        new = not all(result.known for result in failures)
        return plain(
            f"{'!' if new and not is_own_data else ''}{len(failures)}/{judged}", STYLES["wrong" if new else "known"]
        )
    if not judged:
        return plain("?" if results else "-", "dim")
    return plain(f"~ {judged}", STYLES["convention"]) if counts["convention"] else plain(f"ok {judged}", STYLES["pass"])


def _validation(run: Run, out: Path | None) -> Iterator[RenderableType]:
    (target,) = run.targets
    traits = [", ".join(target.families), target.dtype, *(f"declared limit: {limit}" for limit in target.limits)]
    deciding = [finding for finding in run.findings if run.strict or not finding.is_limit]
    for finding in deciding:
        place = f" at {finding.location}," if finding.location else ""
        style = STYLES["known" if finding.known else finding.verdict]
        yield plain(f"{finding.verdict.upper()}{place} in {_affected(finding)}", style)
        yield _coloured(describe_finding(finding, out) + "\n")
    if out and run.repair:
        yield plain(f"Your files were not changed. To make these edits: patch -p1 < {out / run.repair_name}\n")
    yield from _inference(target.inference, out) if target.inference else ()
    yield plain(f"{target.name} ({'; '.join(traits)})", "bold")
    yield plain(f"Selection: {run.selection.describe()}\n", "dim")
    incomplete, unjudged = {result.check for result in run.incomplete}, run.unjudged_checks
    grouped = defaultdict(list)
    for result in (result for result in run.results if run.strict or result.tier != "extreme"):
        if result.gap not in (Gap.NOT_OFFERED, Gap.LIMIT):
            grouped[result.check].append(result)
    for check in (check for check in run.checks if check in grouped and check not in unjudged):
        yield from _check_line(run, check, grouped[check], check in incomplete)
    for check, reason in unjudged.items():
        yield plain(f"{check:<21}not checked: {reason}", "yellow")
    sound = {check: results for check, results in grouped.items() if not any(result.failed for result in results)}
    for name, meaning in run.conventions.items():
        if checks := [check for check, results in sound.items() if any(name in each.convention for each in results)]:
            yield plain(f"Convention {name}: {meaning}. It shows in {listed(checks)}.", STYLES["convention"])
    if limits := [finding for finding in run.findings if finding not in deciding]:
        yield plain("\nLimits, on extreme input only (they fail under --strict):", "bold")
        for finding in limits:
            yield plain(f"  {_affected(finding)}: {finding.title}")
    if any(result.gap == Gap.DECLINED for result in run.incomplete):
        yield plain(f"\n{DECLARE_LIMITS}", "yellow")


def _inference(inference: Inference, out: Path | None) -> Iterator[Text]:
    sentences = [*code.inference_sentences(inference)]
    yield plain(f"{inference.file} has no adapter{', so it was called like this:' if sentences else '.'}", "bold")
    yield from (plain(f"  {sentence}") for sentence in sentences)
    yield plain(f"  To call it otherwise, edit and validate {out / inference.adapter_name}\n" if out else "")


def _coloured(description: str) -> Text:
    text = plain(description)
    text.highlight_regex(r"(?m)^    - .*", "red")
    text.highlight_regex(r"(?m)^    \+ .*", "green")
    return text


def _check_line(run: Run, check: str, results: list[Result], is_incomplete: bool) -> Iterator[Text]:
    counts = tally(results)
    unjudged, failing = counts["inconclusive"] + counts["unsupported"], counts["wrong"] + counts["error"]
    judged, verdict = len(results) - unjudged, "wrong" if counts["wrong"] else "error"
    if not any(map(run.decides, results)):
        verdict = "incomplete" if is_incomplete or not judged else "known" if failing else "pass"
    word = verdict.upper() if verdict in ("wrong", "error") else verdict
    rest = f", and {unjudged} not judged" if unjudged else ""
    yield Text.assemble(f"{check:<21}", (f"{word:<6}", STYLES[verdict]), f"{failing or judged:>4} of {judged}{rest}")


def _affected(finding: Finding) -> str:
    return ", ".join(f"{check} ({count})" for check, count in finding.checks.items())


def describe_finding(finding: Finding, out: Path | None = None, noun: str = "mistake") -> str:
    lines = [*_in_the_source(finding)]
    if finding.cause or finding.known:
        is_known = finding.known or finding.evidence in RECOGNISED
        evidence = f" ({finding.evidence[0].lower()}{finding.evidence[1:].rstrip('.')})" if finding.evidence else ""
        lines += [f"{'Known' if is_known else 'Likely'} {noun}: {finding.title}{evidence}.", finding.explanation]
    else:
        title = "" if finding.edit or finding.cell else f"Unexplained: {finding.title.rstrip('.')}."
        lines.append(f"{title} {finding.evidence}".strip())
    lines.append("" if finding.edit else finding.fix and f"Fix: {finding.fix}")
    case = f"Smallest case: {describe_input(finding.example)}" if "model" in finding.example else "On your data"
    lines.append(f"{case}: {finding.message}. {code.after_sentence(finding)}".rstrip())
    lines += finding.traceback.rstrip().splitlines()[-TRACEBACK_LINES:]
    if out and finding.script:
        lines.append(f"Reproduce: python {out / 'findings' / finding.script_name}")
    return "\n".join(f"  {line}" for line in lines if line)


def _in_the_source(finding: Finding) -> Iterator[str]:
    if finding.source and finding.location:
        yield f"{finding.location.line} | {finding.source}"
    if finding.cell:
        yield code.cell_sentence(finding.cell)
    if finding.edit:
        yield code.repair_sentence(finding)
        yield from (f"  {line}" for line in finding.edit.split("\n"))


def _closing(run: Run, out: Path | None) -> Iterator[RenderableType]:
    yield plain("")
    for stale in run.stale:
        cases = ", ".join(stale.cases[:3]) + (", ..." if len(stale.cases) > 3 else "")
        yield plain(f"Stale: {stale.cause} no longer shows in {stale.target} as listed ({cases}).", "yellow")
    for name in run.unchecked_targets if run.kind == "run" or not (run.findings or run.script) else ():
        yield plain(f"Nothing was checked for {name}: none of this selection could be judged.", "yellow")
    yield plain(conclusion(run), STYLES["wrong" if run.exit_status else "pass"])
    if out:
        yield plain(f"Report: {out / 'report.html'}")
