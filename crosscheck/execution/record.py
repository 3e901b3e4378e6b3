"""run.json: everything that a report or a diff needs, with no library running."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_serializer

from crosscheck.errors import CannotRun
from crosscheck.execution.flaws import Flaws
from crosscheck.judging.verdicts import FAILURES, SUCCESSES, VERDICTS, Verdict
from crosscheck.spec.fixture import TIERS, Tier
from crosscheck.spec.tables import Dtype
from crosscheck.targets.protocol import Gap
from crosscheck.targets.worker.wire import encode

FORMAT = 1
CODE_PATH = "CODE_PATH"  # in an inferred adapter, until it is known where that is saved
YOURS = "yours"  # the target that is the user's own object
# Only a fault counts against a library: the others are its documented choice, and a rule of ours.
FindingKind = Literal["fault", "deliberate", "policy"]
# A fixture's JSON, unchecked, since it may be invalid on purpose. One that was too large is just an id.
SavedFixture = dict[str, Any]
Value = Annotated[Any, BeforeValidator(encode)]


class Record(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="strings", populate_by_name=True)


class Binding(Record):
    """How one function or method of plain code is called, and what is read from it."""

    routine: str
    checks: list[str]
    meanings: dict[str, str]  # of its parameters, and of the attributes and globals that are set for it
    remarks: list[str] = []
    guessed: list[str] = []  # what was assumed of it, and cannot be confirmed by any answer
    unconfirmed: list[str] = []  # the checks for which no probe showed that the binding is right


class Inference(Record):
    """What was made of plain code that has no adapter."""

    file: str
    adapter_name: str = ""
    bindings: list[Binding] = []
    conventions: list[str] = []  # not the textbook's, and plainly meant
    assumptions: list[str] = []  # under which it is right, though nothing shows that they are meant
    unjudged: dict[str, str] = {}  # routines that look like operations, with the reason
    spare: dict[str, str] = {}  # routines that are right on the probes and were not judged further, with the reason
    uncalled: list[str] = Field(default=[], exclude=True)  # other routines whose names suggest an answer
    adapter: str = Field(default="", exclude=True)  # its source
    path: str = Field(default="", exclude=True)


class TargetRecord(Record):
    name: str
    library: str | None = None
    version: str | None = None
    python: str | None = None
    packages: dict[str, str] = {}
    dtype: Dtype = "float64"
    families: list[str] = []
    operations: list[str] = []
    uncalled: list[str] = []  # an adapter's functions that are no operation, and were never judged
    untried: list[str] = []  # what it declares and no shipped fixture asks for, such as "sample() for multinomial"
    limits: list[str] = []
    bridges: dict[str, str] = {}
    is_default: bool = False  # the library as it runs when no option is set
    inference: Inference | None = None


class FixtureRecord(Record):
    id: str
    hash: str
    tier: Tier
    family: str
    states: int
    sequences: int
    steps: int
    longest: int = 0  # steps in one sequence
    symbols: int = 0
    features: int = 0
    largest_count: int = 0
    scale: list[float] = []  # the smallest and the largest parameter, zeros and means aside
    source: str = ""
    catches: str = ""
    stress: str = ""
    rung: str = ""  # the size that it is there to reach, such as "50,000 steps"
    transitions: str = "constant"


class Result(Record):
    target: str
    fixture: str
    check: str
    tier: Tier
    verdict: Verdict
    digits: float | None = None
    message: str = ""
    place: str = ""  # where the answer is furthest off; `expected` and `actual` are the values there
    expected: Value = None
    actual: Value = None
    symptom: str = ""
    error: Value = None  # signed and relative, at that place
    convention: str = ""
    effect: Value = None  # how far the convention moves the answer from the textbook's, relative to its size
    choice: str = ""  # identifies which of several right answers was given
    sketch: Value = None  # of a wrong answer: a few sums that move when any of its numbers does
    flaws: Flaws = {}  # of a failure: each place that is wrong, and how
    cause: str | None = None
    finding: int | None = None  # which of its target's findings, counted from 0
    known: bool = False

    @property
    def failed(self) -> bool:
        return self.verdict in FAILURES

    @property
    def gap(self) -> Gap | None:
        """Why there is no verdict. A run from before the reasons were recorded gets the most harmless one."""
        if self.verdict in (*FAILURES, *SUCCESSES):
            return None
        unrecorded = Gap.NOT_OFFERED if self.verdict == "unsupported" else Gap.PRECISION
        return next((gap for gap in Gap if gap == self.symptom), unrecorded)


class Location(Record):
    """A line of the user's code. A worker process of a pool may have none, and then the file is empty."""

    file: str = ""
    line: int = 0
    cell: int | None = None  # of a notebook, counted from 1

    @model_serializer
    def _cell_only_in_a_notebook(self) -> dict[str, object]:
        return {name: value for name, value in self if value is not None}

    def __str__(self) -> str:
        if not self.file:
            return "a worker process"
        return f"{self.file}, cell {self.cell}, line {self.line}" if self.cell else f"{self.file}:{self.line}"


class WrongCell(Record):
    """The first wrong number in a table that the user's code fills, on the finding's example."""

    location: Location
    source: str  # that line's text
    variable: str  # none for a function's result
    keys: list[int | str]
    value: Value
    right: Value
    is_unset: bool = False  # the line fills the rest of the table, and leaves this cell as it was made
    is_relative: bool = False  # the row's scaling is not known, so `right` is given at the scale that the row has
    table: str = ""  # the textbook's name for it; none for the answer itself
    right_tables: list[str] = []


class Finding(Record):
    """One cause in one target."""

    target: str
    cause: str | None
    title: str
    explanation: str = ""
    fix: str = ""
    evidence: str = ""  # why this cause is named or, when none is, what the failures have in common
    verdict: Verdict
    known: bool = False
    kind: FindingKind = "fault"
    confirmed: bool = False  # its cause was shown by patching a scratch copy of the library
    tiers: list[Tier]
    checks: dict[str, int]  # how many fixtures fail each check
    example: SavedFixture
    example_check: str
    message: str  # what goes wrong on the example
    traceback: str = ""
    script_name: str = ""
    script: str = ""
    location: Location | None = None
    source: str = ""  # the text of that line
    cell: WrongCell | None = None
    after: list[Location] = []  # other faults, which are mended in the example's numbers
    edit: str = ""  # the lines that the repair removes and adds for this fault, each behind its - or +
    repair: str | None = None  # a unified diff of the file, which holds any other edit that this one needs
    repair_cases: int = 0  # the ordinary cases that pass with it

    @property
    def is_limit(self) -> bool:
        return self.tiers == ["extreme"]

    def rank(self) -> tuple[bool, int, int, int]:
        """Sorts new before known, silently wrong before raising, and ordinary input before rare."""
        return self.known, VERDICTS.index(self.verdict), TIERS.index(self.tiers[0]), -sum(self.checks.values())


NoteKind = Literal["broken", "impossible", "option", "improper", "collapsed", "unvisited", "fell", "unfinished", "tie"]


class Note(Record):
    """Something true of the user's model, data or fit that is no library's fault."""

    kind: NoteKind
    text: str = ""
    fix: str = ""
    matters: bool = True
    location: Location | None = None
    calls: int = 1  # how many of the judged calls from there it is true of


class CallSite(Record):
    """The calls of one method from one line."""

    target: str
    method: str
    location: Location | None = None
    calls: int = 0
    judged: int = 0
    steps: int = 0  # of the fits that were judged
    steps_judged: int = 0
    verdict: Verdict
    findings: list[int] = []  # among the run's
    reason: str = ""  # why some of it was not judged
    is_optional: bool = False  # a sampler, or a call that the library refused

    @property
    def is_incomplete(self) -> bool:
        return not (self.judged or self.is_optional)


class Script(Record):
    name: str
    status: int = 0
    error: str = ""  # the last line of its traceback


class Agreement(Record):
    """Two targets against each other, with no referee, on one check."""

    targets: tuple[str, str]
    check: str
    compared: int
    differing: list[str] = []


class Stale(Record):
    """A known finding that did not show where it is listed."""

    target: str
    cause: str
    cases: list[str]


class Selection(Record):
    checks: list[str] = []
    fixtures: list[str] = []
    tiers: list[str] = []
    sources: list[str] = []  # names of the user's own fixture files, when they replace the shipped ones
    full: bool = False
    own_data: bool = False  # the one fixture is the user's model and data

    @property
    def is_narrowed(self) -> bool:
        return bool(self.checks or self.fixtures or self.tiers)

    def describe(self) -> str:
        named = {"checks": self.checks, "fixtures": self.fixtures, "tiers": self.tiers, "from": self.sources}
        phrases = [f"{name} {', '.join(values)}" for name, values in named.items() if values]
        slow = "" if self.sources else ", slow ones included" if self.full else ", without the slow ones"
        return ("; ".join(phrases) or "all checks and fixtures") + slow


Group = Literal["grid", "fit", "left-to-right", "tiny", "first-fit", "tenth", "memory", "other"]


class Workload(Record):
    """One cell of the benchmark."""

    id: str
    name: str  # the data set, shared by its operations
    operation: str
    family: str
    states: int
    sequences: int
    steps: int  # in all
    in_grid: bool
    group: Group = "other"
    tenth_of: str = ""  # the workload that has ten times its steps or sequences
    limit: float | None = None  # the seconds that the machine's arithmetic or memory would need


class Timing(Record):
    """Seconds for one call. With no `seconds`, the note says why: a wrong answer earns no time."""

    target: str
    workload: str
    seconds: float | None = None  # the median
    fastest: float | None = None
    slowest: float | None = None
    rounds: int = 0  # with none, the call was too slow to repeat, and `seconds` is its first call
    first_call: float | None = None
    peak_memory: int | None = None  # bytes above what the worker held before the call
    note: str = ""


class Benchmark(Record):
    processor: str
    cores: int
    arithmetic: float | None = None  # multiply-adds a second
    bandwidth: float | None = None  # bytes a second
    workloads: list[Workload]
    timings: list[Timing]

    def speedups(self, target: str, rivals: Iterable[str]) -> dict[str, float]:
        """For each workload, how many times as fast the target is as the fastest of the rivals."""
        seconds = {(timing.target, timing.workload): timing.seconds for timing in self.timings if timing.seconds}
        rivals = list(rivals)
        return {
            workload.id: min(theirs) / seconds[target, workload.id]
            for workload in self.workloads
            if (target, workload.id) in seconds
            if (theirs := [seconds[rival, workload.id] for rival in rivals if (rival, workload.id) in seconds])
        }


class Likelihoods(Record):
    """Of all of a fixture's sequences together. Here and below, `answers` are by target."""

    fixture: str
    exact: Value
    answers: dict[str, Value]


class Training(Record):
    """The exact log-likelihood before training, and after each EM step."""

    fixture: str
    exact: list[float]
    answers: dict[str, list[float]]
    steps: list[int] = []  # of a script's fit: those at which `exact` scores the library's own models


class Decoding(Record):
    """A stretch of a sequence, with its exact posteriors, its best path and each target's."""

    fixture: str
    quantity: str
    first_year: int | None = None
    sequence: int = 0
    first_step: int = 0
    are_symbols: bool = False
    other_quantities: dict[str, list[float | None]] = {}
    states: list[str]
    observations: list[float | None]
    posteriors: list[list[float]]
    exact: list[int]
    answers: dict[str, list[int]]


class Published(Record):
    fixture: str
    quantity: str
    printed: Value
    exact: Value
    matches: bool
    erratum: str = ""


class PlotData(Record):
    """What the report shows besides verdicts."""

    likelihoods: list[Likelihoods] = []
    trainings: list[Training] = []
    decodings: list[Decoding] = []
    published: list[Published] = []


class Run(Record):
    format: int
    kind: Literal["run", "validate", "bench", "audit"] = "run"
    strict: bool = True  # whether the extreme tier decides the exit status
    created: str = ""
    crosscheck: str = ""
    platform: str = ""
    selection: Selection = Selection()
    targets: list[TargetRecord]
    not_installed: dict[str, str] = {}  # the libraries that would have run, each with the command that adds it
    checks: dict[str, str] = {}  # titles, by id
    conventions: dict[str, str] = {}  # meanings, by name
    fixtures: list[FixtureRecord] = []
    findings: list[Finding]
    stale: list[Stale] = []
    agreement: list[Agreement] = []
    benchmark: Benchmark | None = None
    script: Script | None = None
    calls: list[CallSite] = []  # of a script, or of the user's own object
    notes: list[Note] = []
    repair: str = ""  # every repair that is offered, as one diff
    repair_name: str = ""  # of its file
    plots: PlotData = Field(default=PlotData(), validation_alias="exhibits", serialization_alias="exhibits")
    results: list[Result]

    def decides(self, result: Result) -> bool:
        """Whether this result makes the run fail."""
        return result.failed and not result.known and (self.strict or result.tier != "extreme")

    @property
    def unchecked_targets(self) -> list[str]:
        counted = (r for r in self.results if r.verdict in SUCCESSES or self.decides(r) or r.known)
        checked = {result.target for result in counted}
        checked |= {timing.target for timing in self.benchmark.timings if timing.seconds} if self.benchmark else set()
        return [target.name for target in self.targets if target.name not in checked]

    @property
    def unjudged_checks(self) -> dict[str, str]:
        """The checks that were asked for by name, or whose function is there, with why they judged nothing."""
        judged = {result.check for result in self.results if result.gap is None}
        reasons = {result.check: result.message for result in reversed(self.results)}
        named = {check: reasons.get(check, "no fixture has it") for check in self.selection.checks}
        offered = {r.check: r.message for r in reversed(self.results) if r.gap not in (None, Gap.NOT_OFFERED)}
        return {check: reason for check, reason in (named | offered).items() if check not in judged}

    @property
    def unjudged_by_name(self) -> list[str]:
        return [check for check in self.unjudged_checks if check in self.selection.checks]

    @property
    def incomplete(self) -> list[Result]:
        """What a target offers and was not judged on: ordinary input within its limits, or any input at all."""
        judged = {(result.target, result.check) for result in self.results if result.gap is None}
        # That float32 cannot hold some data says nothing about a library's other targets, which can.
        own = {target.name for target in self.targets if not target.library}
        return [
            result
            for result in self.results
            if result.gap in (Gap.DECLINED, Gap.UNFINISHED) or (result.gap == Gap.PRECISION and result.target in own)
            if result.tier == "core" or (result.tier == "edge" and (result.target, result.check) not in judged)
        ]

    @property
    def compared_nothing(self) -> bool:
        return len(self.unchecked_targets) == len(self.targets)

    @property
    def exit_status(self) -> int:
        if any(map(self.decides, self.results)):
            return 1
        is_cut_short = (self.script and self.script.status) or any(site.is_incomplete for site in self.calls)
        is_in_doubt = any(t.inference and (t.inference.assumptions or t.inference.unjudged) for t in self.targets)
        is_unjudged = self.compared_nothing or self.unjudged_by_name or self.incomplete or is_in_doubt
        return CannotRun.exit_status if is_cut_short or is_unjudged else 0

    def to_json(self) -> str:
        """One result a line, with only the fields that say something."""
        head = self.model_dump_json(exclude={"results"}, by_alias=True).removesuffix("}")
        results = ",\n".join(result.model_dump_json(exclude_defaults=True) for result in self.results)
        return f'{head},"results":[\n{results}\n]}}\n'


def tally(results: Iterable[Result]) -> Counter[Verdict]:
    return Counter(result.verdict for result in results)
