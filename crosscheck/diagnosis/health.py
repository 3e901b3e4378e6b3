"""What is amiss in a model on some data, though every answer about it may be right."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from crosscheck.checks.decoding import exact_path
from crosscheck.checks.inference.likelihood import exact_log_likelihood
from crosscheck.execution.record import Note
from crosscheck.execution.trial import Trial
from crosscheck.judging.case import Case, NoRightAnswer
from crosscheck.referee import Undecided
from crosscheck.referee.decoding import runner_up
from crosscheck.referee.impossible import dead_end
from crosscheck.referee.rules import Rules
from crosscheck.spec.family import Parameter, Role
from crosscheck.spec.fixture import Fixture
from crosscheck.spec.sequences import joined
from crosscheck.spec.tables import Floats
from crosscheck.user_data.broken import named_states

TIED = 1 - 1e-12
UNVISITED = 1e-3  # expected steps
NARROW = 1e-4  # of the widest state's variance


def own_notes(case: Case, trials: Sequence[Trial]) -> list[Note]:
    decodings = [trial for trial in trials if trial.check.id == "viterbi"]
    return [*impossible(case), *starved(case), *(ties(case, decodings) if decodings else ())]


def impossible(case: Case) -> Iterator[Note]:
    with suppress(Undecided):
        count = len(case.fixture.sequences)
        if found := [n for n in range(count) if exact_log_likelihood(case, n) == -np.inf]:
            step, before, able = case.about(found[0], dead_end, dead_end)
            others = f" So {'is 1' if len(found) == 2 else f'are {len(found) - 1}'} more." if found[1:] else ""
            text = f"Sequence {found[0]} is impossible under this model, and so has no path and no posteriors."
            yield Note(
                kind="impossible",
                text=f"{text}{others} {_zero(case.fixture, found[0], step, before, able)}",
                fix="Check the data there. If such data can occur, make that number positive, as a pseudocount does.",
            )


def _zero(fixture: Fixture, sequence: int, step: int, before: Sequence[int], able: Sequence[int]) -> str:
    model, steps, step = fixture.model, fixture.sequences[sequence], step + fixture.shape.lags
    if step == len(steps):
        return f"At its last step, {step - 1}, it can only be in {named_states(model, before)}, where end is 0."
    value, symbols = steps[step], model.emission.symbols
    shown = f"{value!s:.60}"
    if isinstance(value, int):
        shown = (
            f"the symbol {symbols[value]!r:.60}"
            if symbols and not symbols[value].isdigit()
            else f"the symbol {symbols[value] if symbols else value}"
        )
    if not able:
        return f"Step {step} is {shown}, which has the probability 0 in every state."
    only = f"Step {step} is {shown}, which only {named_states(model, able)} can give"
    if step == model.lags:
        return f"{only}, and start[{able[0]}] is 0."
    also = ", like every other such move" if len(before) * len(able) > 1 else ""
    zero = f"transition[{before[0]}][{able[0]}] is 0{'' if model.kind == 'constant' else ' there'}{also}"
    return f"{only}. The step before can only be in {named_states(model, before)}, and {zero}."


def starved(case: Case) -> Iterator[Note]:
    """States that get no data, or data with no spread."""
    with suppress(Undecided, NoRightAnswer):
        case.require_possible()
        model, shape = case.fixture.model, case.fixture.shape
        occupancy = np.sum([each.occupancy for each in case.tolerance("float64").sequences], axis=0)
        if shape.steps >= 2 * shape.states and len(unvisited := np.flatnonzero(occupancy < UNVISITED)):
            visited = np.flatnonzero(occupancy >= UNVISITED)
            ways_in = model.start[unvisited].sum() + model.transition[np.ix_(visited, unvisited)].sum()
            cause = "no start or move leads there" if ways_in < 1e-12 else "other states suit every step far better"
            yield Note(
                kind="unvisited",
                text=f"These data never visit {named_states(model, unvisited)}: {cause}.",
                fix="Training can tell nothing about such a state. Use fewer states, or fit from another start.",
            )
        yield from _collapsed(case)


def _collapsed(case: Case) -> Iterator[Note]:
    """A state whose data are far narrower than another's, and nearly all one value."""
    model = case.fixture.model
    if (
        not (variance := model.emission.with_role(Role.VARIANCE))
        or model.emission.covariance_type == "tied"
        or not model.family.is_plain
    ):
        return
    new = case.referee.ask(lambda problem: problem.em_step(Rules()))
    means, counts, *_ = new[model.family.location.name]
    own, of_data = (
        _by_feature(table, variance, means) for table in (model.tables[variance.name], new[variance.name][0])
    )
    widest = np.maximum(own, of_data).max(axis=tuple(range(means.ndim - 1)))
    for place in map(tuple, np.argwhere((of_data <= NARROW * widest) & (counts > 0.5))):
        values = joined(model, case.fixture.sequences)[:, place[-1]]
        value = values[np.nanargmin(abs((np.log(values) if model.family.takes_logs else values) - means[place]))]
        # One or two steps are always narrow, and say nothing unless the model has followed them.
        if (repeats := int((values == value).sum())) >= 0.8 * counts[place] and (
            repeats > 2 or own[place] <= 100 * NARROW * widest[place[-1]]
        ):
            which = ("a component of " if means.ndim > 2 else "") + named_states(model, place[:1])
            feature = f" of {case.fixture.features[place[-1]]!r}" if case.fixture.features else ""
            yield Note(
                kind="collapsed",
                text=f"The variance collapses in {which}. It is fitted to one value{feature}, {value:.6g}, which "
                f"occurs at {repeats:,} of the steps. So its variance of {own[place]:.3g} is not the data's.",
                fix="The likely cause is repeated or filled-in values, or an outlier with a state to itself. "
                "Take those out, or use fewer states.",
            )
            return


def _by_feature(table: Floats, variance: Parameter, means: Floats) -> Floats:
    variances = np.diagonal(table, axis1=-2, axis2=-1) if variance.is_matrix else table
    return np.broadcast_to(variances.reshape(*means.shape[:-1], -1), means.shape)


def ties(case: Case, decodings: Sequence[Trial]) -> Iterator[Note]:
    with suppress(Undecided):
        possible = [n for n in range(len(case.fixture.sequences)) if exact_log_likelihood(case, n) > -np.inf]
        tied = [n for n in possible if case.about(n, runner_up, runner_up) >= TIED]
        differing = max((_differing_steps(case, trial) for trial in decodings), default=0)
        if tied or differing:
            text = (
                "Some paths are tied to within rounding"
                if not tied
                else f"The best path of sequence {tied[0]} is tied with another"
            )
            more = f", as in {len(tied) - 1:,} more" if tied[1:] else ""
            apart = (
                f" Right answers here differ at up to {differing:,} step{'' if differing == 1 else 's'}."
                if differing
                else ""
            )
            fix = "Any tied path is right, and another library or release may give another."
            yield Note(kind="tie", text=f"{text}{more}.{apart}", fix=fix, matters=False)


def _differing_steps(case: Case, trial: Trial) -> int:
    numbers = {id(question): n for n, question in enumerate(trial.questions[: len(case.fixture.sequences)])}
    return sum(
        int((question.expectation(trial.declaration.dtype).fields(answer.value)["path"] != exact_path(case, n)).sum())
        for question, answer, judgement in trial.exchanges
        if judgement.verdict == "pass" and answer.outcome == "returned" and (n := numbers.get(id(question))) is not None
    )
