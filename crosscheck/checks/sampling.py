"""Samplers, judged by distribution: how often each event happened, against its exact probability."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from crosscheck.checks.check import Check, each_sequence, on_request, varied, whole_fixture
from crosscheck.checks.inference.tables import exact_posteriors
from crosscheck.judging.case import Case, NoRightAnswer
from crosscheck.judging.expectation import Expectation, Malformed, as_array
from crosscheck.judging.parts import digest
from crosscheck.judging.tolerances import FALSE_ALARM_RATE
from crosscheck.judging.verdicts import Judgement, malformed
from crosscheck.spec.distributions import Region
from crosscheck.spec.fixture import Fixture
from crosscheck.spec.operations import Operation
from crosscheck.spec.sequences import in_context
from crosscheck.spec.tables import Bools, Dtype, Ints
from crosscheck.targets.protocol import Call

LENGTH, COUNT, SEED = varied(8, 11), varied(300, 220), varied(0, 1)
NOWHERE = -1  # before the first step, and after the last
FEW = 7  # with more states, too few draws fall on a pair of events to judge it

# What happened, for which of the draws, and how probable it is.
Event = tuple[str, Bools, float]


def log_evidence(hits: int, trials: int, probability: float) -> float:
    """The log Bayes factor of "any other probability" against this one.

    By Ville's inequality a true probability reaches a factor of B with chance at most 1 / B. That holds even though
    the number of trials, such as the visits to a state, depends on the draws.
    """
    counted = ((hits, probability), (trials - hits, 1 - probability))
    if any(count and chance <= 0 for count, chance in counted):
        return math.inf
    any_other = math.lgamma(hits + 1) + math.lgamma(trials - hits + 1) - math.lgamma(trials + 2)
    return any_other - sum(count * math.log(chance) for count, chance in counted if count)


@dataclass
class Frequencies(Expectation):
    events: Callable[[object], Iterable[Event]] = field(kw_only=True)

    def judge_value(self, value: object) -> Judgement:
        try:
            tallies = [(name, int(hits.sum()), len(hits), float(p)) for name, hits, p in self.events(value)]
        except Malformed as fault:
            return malformed(fault.symptom, str(fault))
        name, hits, trials, probability = max(tallies, key=lambda tally: log_evidence(*tally[1:]))
        excess = log_evidence(hits, trials, probability) / math.log(len(tallies) / FALSE_ALARM_RATE)
        found = Judgement("pass", excess=max(excess, 0), field=name, expected=probability, actual=hits / max(trials, 1))
        if excess <= 1:
            return replace(found, choice=digest([tally[1] for tally in tallies]))
        message = f"{name}: {hits} of {trials} draws, where the probability is {probability:.3g}"
        return replace(found, verdict="wrong", message=message, symptom="distribution")

    def same(self, first: object, second: object) -> bool:
        return first == second or not (self.judge_value(first).failed or self.judge_value(second).failed)


def _as_states(value: object, shape: tuple[int, ...] | None, states: int) -> Ints:
    paths = as_array(value, "path", shape)
    if not set(paths.ravel().tolist()) <= set(range(states)):
        raise Malformed(f"a path holds something other than the states 0 to {states - 1}", "not a state")
    return paths.astype(int)


def _sample_events(case: Case, regions: list[list[Region]], value: object) -> Iterator[Event]:
    model, shape, lags = case.fixture.model, case.fixture.shape, case.fixture.model.lags
    length, count = LENGTH(case.fixture), COUNT(case.fixture)
    inputs = case.fixture.inputs_for(0, length)
    if not (isinstance(value, list) and len(value) == count and all(type(v) is list and len(v) == 2 for v in value)):
        raise Malformed(f"expected a list of {count} pairs (observations, path), not {value!r:.80}")
    paths = [_as_states(path, None, shape.states) for _, path in value]
    draws = [as_array(observations, "observations", None) for observations, _ in value]
    for path, drawn in zip(paths, draws, strict=True):
        lengths = range(1 if model.has_end else length - lags, length - lags + 1)
        if path.ndim != 1 or len(path) not in lengths or drawn.size != (lags + len(path)) * shape.features:
            raise Malformed(f"asked for {length} steps, got a path {path.shape} and observations {drawn.shape}")
    observations = np.concatenate([drawn.reshape(-1, shape.features)[lags:] for drawn in draws])
    if not np.isfinite(observations).all():
        raise Malformed("an observation is not finite", "NaN in observations")
    # No region tells a count of 2.4 from one of 3.
    is_possible = np.transpose([each.holds(x) for each, x in zip(model.emission.supports, observations.T, strict=True)])
    if len(strays := observations[~is_possible]):
        raise Malformed(f"drew {strays[0]:g}, which {case.fixture.family} emissions never give", "outside the support")
    states, steps = np.concatenate(paths), np.concatenate([lags + np.arange(len(path)) for path in paths])
    if lags or model.emission.input_count:
        rows = np.concatenate(
            [in_context(model.emission, drawn.reshape(-1, shape.features), inputs) for drawn in draws]
        )
        observations = observations - np.array(list(map(model.emission.trend, states, rows)))
    # A path that stops early has moved to the end, which counts as one more state.
    following = np.concatenate([[*path[1:], shape.states if lags + len(path) < length else NOWHERE] for path in paths])
    preceding = np.concatenate([[NOWHERE, *path[:-1]] for path in paths])
    inside = [np.array([region.holds(observations) for region in own]) for own in regions]

    def emissions(k: int, among: Bools | bool, given: str = "") -> Iterator[Event]:
        for region, holds in zip(regions[k], inside[k][:, among & (states == k)], strict=True):
            yield f"{region.name} in state {k}{given}", holds, region.probability

    def departures(k: int, among: Bools | bool, given: str = "") -> Iterator[Event]:
        for when, (is_then, exits) in moments.items():
            went = following[among & is_then & (states == k) & (following != NOWHERE)]
            for j, probability in enumerate(exits[k]):
                yield (
                    f"move from state {k} to {j if j < shape.states else 'the end'}{when}{given}",
                    went == j,
                    probability,
                )

    moments = (
        {
            f" into step {t}": (steps == t - 1, model.with_end(model.transitions.into(t, inputs)))
            for t in range(lags + 1, length)
        }
        if model.kind != "constant"
        else {"": (steps >= 0, model.exits)}
    )
    for k in range(shape.states):
        yield f"start in state {k}", states[preceding == NOWHERE] == k, model.start[k]
        yield from departures(k, True)
        yield from emissions(k, True)
        if shape.states > FEW or len(regions[k]) > FEW**2:
            continue
        # Given the state, nothing earlier may matter. A random number that is used twice shows here.
        yield from emissions(k, preceding == NOWHERE, ", at the first step")
        for j in range(shape.states):
            yield from emissions(j, preceding == k, f", after state {k}")
            yield from departures(j, preceding == k, f", after state {k}")
        for region, holds in zip(regions[k], inside[k], strict=True):
            yield from departures(k, holds, f", after {region.name}")
            yield from emissions(k, (preceding == k) & np.roll(holds, 1), f", after {region.name} there")


def _expect_sample(case: Case, dtype: Dtype) -> Expectation:
    model = case.fixture.model
    regions = [list(model.emission.in_state(k).regions()) for k in range(model.states)]
    is_zeroed_later = any(node.family.holds == "base" and node.input_count for node in model.emission.nodes.values())
    if is_zeroed_later or not any(regions):
        raise NoRightAnswer
    return Frequencies({}, lambda _: {}, events=partial(_sample_events, case, regions))


def _path_count(fixture: Fixture) -> int:
    """Fewer of a long sequence's paths, which are costly to send."""
    return min(varied(2000, 1500)(fixture), max(200_000 // fixture.shape.longest, 20))


def _path_events(case: Case, index: int, value: object) -> Iterator[Event]:
    posteriors = exact_posteriors(case, index)
    steps, states = posteriors.shape
    pairs = case.about(index, "pairs", lambda lattice: [lattice.pair_posteriors(t) for t in range(steps - 1)])
    paths = _as_states(value, (_path_count(case.fixture), steps), states)
    for t, i in np.ndindex(steps, states):
        yield f"state {i} at step {t}", paths[:, t] == i, float(posteriors[t, i])
    for t, i, j in np.ndindex(steps - 1, states, states):
        yield f"states {i} then {j} from step {t}", (paths[:, t] == i) & (paths[:, t + 1] == j), pairs[t, i, j]


def _expect_paths(case: Case, index: int, dtype: Dtype) -> Expectation:
    case.require_possible(index)
    return Frequencies({}, lambda _: {}, events=partial(_path_events, case, index))


def _call_to_sample(fixture: Fixture) -> Call:
    call = Call.of(Operation.SAMPLE, fixture.model, LENGTH(fixture), COUNT(fixture), SEED(fixture))
    return replace(call, inputs=fixture.inputs_for(0, LENGTH(fixture)))


SAMPLE = Check("sample", "Sequences drawn from the model", whole_fixture(_call_to_sample, _expect_sample), on_request)
POSTERIOR_SAMPLE = Check(
    "posterior_sample",
    "Paths drawn from the posterior",
    each_sequence(Operation.POSTERIOR_SAMPLE, _expect_paths, _path_count, SEED),
    on_request,
)
