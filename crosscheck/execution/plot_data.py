"""What the report shows besides verdicts. It is gathered while the workers are running, mostly from their answers."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import takewhile
from typing import TypeVar

import numpy as np

from crosscheck.checks.check import Exchange
from crosscheck.checks.decoding import exact_path
from crosscheck.checks.inference.likelihood import exact_log_likelihood
from crosscheck.checks.inference.tables import exact_posteriors
from crosscheck.execution.record import Decoding, Likelihoods, PlotData, Published, Selection, Training
from crosscheck.execution.schedule import Trials
from crosscheck.execution.trial import Trial
from crosscheck.judging.case import Case
from crosscheck.judging.expectation import Malformed
from crosscheck.judging.parameters import fitted_model
from crosscheck.referee import Undecided
from crosscheck.referee.published import matches_print, referee_value
from crosscheck.referee.rules import Rules
from crosscheck.spec.fixture import Figure, Fixture
from crosscheck.spec.model import Model
from crosscheck.spec.operations import Operation
from crosscheck.spec.tables import Floats
from crosscheck.targets.connection import Connection
from crosscheck.targets.protocol import Answer, Call

# Real data, with what it counts and the year of its first step.
SERIES = {
    "earthquakes-3state-stationary": ("major earthquakes", 1900),
    "nile-regimes": ("flow of the Nile (1e8 m³)", 1871),
}
TRAINED = "earthquakes-2state-em"
TRAINING_STEPS = 10
QUICK_EM_STEPS = 50  # a published figure that takes more of them is among the slow cases
TRAINING_WORK, MOST_STEPS_TRAINED, MOST_STEPS_IN_BALLS = 20_000_000, 6_000, 300
FEW_STATES = 7
MOST_STEPS_SHOWN, MOST_STEPS_OF_MANY_STATES = 6_000, 200
MOST_FEATURES_SHOWN = 3

S = TypeVar("S")
T = TypeVar("T")
Answered = dict[Connection, Trial]


def gather_plot_data(trials: Trials, fixtures: Sequence[Fixture], selection: Selection) -> PlotData:
    def answered(check: str, fixture: str) -> Answered:
        found = ((c, t) for c, own in trials.items() for t in own if (t.check.id, t.fixture.id) == (check, fixture))
        return {connection: trial for connection, trial in found if trial.judgement.verdict != "unsupported"}

    own = [fixture.id for fixture in fixtures] if selection.own_data else []
    used = {trial.fixture.id for each in trials.values() for trial in each if trial.answers and _has_values(trial)}
    figures = [
        (fixture, figure)
        for fixture in fixtures
        for figure in fixture.published
        if fixture.id in used
        and figure.printed is not None
        and (selection.full or figure.after_steps <= QUICK_EM_STEPS)
    ]
    return PlotData(
        likelihoods=_decided(_likelihoods, (answered("log_likelihood", fixture) for fixture in own)),
        trainings=_decided(_training, (answered("em_step", fixture) for fixture in own or [TRAINED])),
        decodings=_decided(_decoding, (answered("viterbi", fixture) for fixture in own or SERIES)),
        published=_decided(lambda pair: _published(*pair), figures),
    )


def _decided(make: Callable[[S], T | None], sources: Iterable[S]) -> list[T]:
    """What the referee cannot decide is not shown. The results say why."""
    made = []
    for source in filter(None, sources):
        with suppress(Undecided):
            made.append(make(source))
    return [each for each in made if each]


def _has_values(trial: Trial) -> bool:
    return trial.answers[0][0].outcome == "returned"


def _part(trial: Trial, exchange: Exchange, name: str) -> Floats | None:
    """One part of an answer, as it was judged; None where there is none that can be read."""
    if exchange.answer.outcome != "returned" or exchange.judgement.verdict in ("inconclusive", "unsupported"):
        return None
    try:
        return exchange.question.expectation(trial.declaration.dtype).fields(exchange.answer.value).get(name)
    except Malformed:
        return None


def _case(answered: Answered) -> Case:
    return next(iter(answered.values())).case


def _likelihoods(answered: Answered) -> Likelihoods:
    count = len(_case(answered).fixture.sequences)

    def total(trial: Trial) -> float | None:
        parts = [_part(trial, exchange, "log_likelihood") for exchange in trial.exchanges[:count]]
        scores = [float(part) for part in parts if part is not None]
        return _sum(scores) if len(scores) == count else None

    return likelihoods_of(_case(answered), {c.target.name: total(trial) for c, trial in answered.items()})


def likelihoods_of(case: Case, answers: dict[str, float | None]) -> Likelihoods:
    exact = _sum([exact_log_likelihood(case, index) for index in range(len(case.fixture.sequences))])
    return Likelihoods(fixture=case.fixture.id, exact=exact, answers=answers)


def _sum(numbers: Sequence[float]) -> float:
    return math.fsum(numbers) if all(abs(number) < 1e300 for number in numbers) else sum(numbers)


def _decoding(answered: Answered) -> Decoding | None:
    def paths(trial: Trial) -> list[np.ndarray | None]:
        found = {id(exchange.question): _part(trial, exchange, "path") for exchange in trial.exchanges}
        return [found.get(id(question)) for question in trial.questions]

    return decoding_of(_case(answered), {c.target.name: paths(trial) for c, trial in answered.items()})


def decoding_of(case: Case, paths: Mapping[str, Sequence[np.ndarray | None]]) -> Decoding | None:
    """The stretch in which a path first leaves the exact one, or else the start of the longest sequence."""
    fixture, states = case.fixture, case.fixture.shape.states
    if not (possible := [n for n in range(len(fixture.sequences)) if exact_log_likelihood(case, n) > -np.inf]):
        return None
    partings = (
        (n, int(apart[0]))
        for n in possible
        for own in paths.values()
        if (path := own[n]) is not None and len(apart := np.flatnonzero(path != exact_path(case, n)))
    )
    number, step = next(partings, (max(possible, key=lambda n: len(fixture.sequences[n])), 0))
    width = MOST_STEPS_SHOWN if states <= FEW_STATES else MOST_STEPS_OF_MANY_STATES
    first = 0 if step < width else step - width // 2
    shown = slice(first, first + width)
    steps = fixture.sequences[number][first + fixture.shape.lags :][:width]
    names = fixture.features or (
        ["symbol"] if fixture.family.is_categorical else [f"feature {d}" for d in range(fixture.shape.features)]
    )
    columns: list[list[float | None]] = [
        [step[d] if isinstance(step, list) else step for step in steps] for d in range(len(names[:MOST_FEATURES_SHOWN]))
    ]
    quantity, first_year = SERIES.get(fixture.id, (names[0], None))
    stretches = {name: path[shown] for name, own in paths.items() if (path := own[number]) is not None}
    return Decoding(
        fixture=fixture.id,
        quantity=quantity,
        first_year=first_year,
        sequence=number,
        first_step=first + fixture.shape.lags,
        are_symbols=fixture.family.is_categorical,
        states=fixture.model.state_labels or [f"state {k}" for k in range(states)],
        observations=columns[0],
        other_quantities=dict(zip(names[1:], columns[1:], strict=False)),
        posteriors=exact_posteriors(case, number)[shown].round(3).tolist() if states <= FEW_STATES else [],
        exact=list(exact_path(case, number)[shown]),
        answers={
            name: path.astype(int).tolist() for name, path in stretches.items() if np.isin(path, range(states)).all()
        },
    )


def training_steps(fixture: Fixture) -> int:
    """How many to draw. The referee scores each target's model after each."""
    shape = fixture.shape
    work = shape.work + 10 * shape.steps * shape.states * shape.features + 100 * len(fixture.model.parameter_sizes)
    return min(TRAINING_WORK // work, TRAINING_STEPS) if shape.steps <= MOST_STEPS_TRAINED else 0


def _training(answered: Answered) -> Training | None:
    """Each target steps on from its own last model. The referee scores them all, so that only the steps differ."""
    fixture = _case(answered).fixture
    if (steps := training_steps(fixture)) < 2:
        return None

    def under(model: Model) -> Case:
        return Case(fixture.changed(model=model), fixture.shape.steps > MOST_STEPS_IN_BALLS)

    def curve(cases: Iterable[Case]) -> list[float]:
        scores = []
        with suppress(Undecided):
            for case in cases:
                scores.append(case.referee.ask(lambda problem: problem.log_likelihood()))
        return list(takewhile(math.isfinite, scores))

    def exact_walk() -> Iterator[Case]:
        yield (case := under(fixture.model))
        for _ in range(steps):
            new = case.referee.ask(lambda problem: problem.em_step(Rules()))
            if not (
                model := _as_model(fixture.model.with_tables(**{name: new[name][0] for name in new}).json, fixture)
            ):
                return
            yield (case := under(model))

    with ThreadPoolExecutor(len(answered)) as pool:
        walks = list(pool.map(lambda c: list(_walk(answered[c], c.ask, steps)), answered))
    exact = curve(exact_walk())
    curves = {c.target.name: curve(map(under, walk[: len(exact)])) for c, walk in zip(answered, walks, strict=True)}
    answers = {name: own for name, own in curves.items() if len(own) > 1}
    return Training(fixture=fixture.id, exact=exact, answers=answers) if answers else None


def _walk(trial: Trial, ask: Callable[[Call], Answer], steps: int) -> Iterator[Model]:
    """The starting model and those that follow, for as long as they are models."""
    fixture, answer = trial.fixture, trial.exchanges[0].answer
    yield fixture.model
    for step in range(1, steps + 1):
        if not (model := _as_model(answer.value, fixture)):
            return
        yield model
        if step < steps:
            answer = ask(Call.of(Operation.EM_STEP, model, fixture.sequences).on(fixture))


def _as_model(answer: object, fixture: Fixture) -> Model | None:
    try:
        return fitted_model(answer, fixture.model)
    except Malformed:
        return None


def _published(fixture: Fixture, figure: Figure) -> Published:
    exact = referee_value(fixture, figure)
    details = [
        f"of path {figure.path}" if figure.path else "",
        f"of sequence {figure.sequence}" if len(fixture.sequences) > 1 else "",
        f"after EM step {figure.after_steps}" if figure.after_steps else "",
    ]
    return Published(
        fixture=fixture.id,
        quantity=" ".join([figure.quantity.replace("_", " "), *filter(None, details)]),
        printed=figure.printed,
        exact=exact,
        matches=matches_print(figure.printed, exact),
        erratum=figure.erratum or "",
    )
