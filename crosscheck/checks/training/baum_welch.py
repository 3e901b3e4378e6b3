"""Baum-Welch: one step, a library's own loop, and the options that change a step."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce
from operator import attrgetter

import numpy as np

from crosscheck.checks.check import Asker, Check, Question, on_request, varied, with_option
from crosscheck.checks.training.ascents import judge_fit_by_likelihood, judge_step_by_objective
from crosscheck.judging.case import Case, NoRightAnswer
from crosscheck.judging.conventions import DECLARABLE, Convention, declared_for
from crosscheck.judging.expectation import Expectation
from crosscheck.judging.parameters import Estimates, Fitted, expect_model, read_model, searched_parts
from crosscheck.judging.tolerances import MOST_GROWTH
from crosscheck.referee import Problem
from crosscheck.referee.balls import to_floats
from crosscheck.referee.rules import Estimate, Rules
from crosscheck.spec.family import Role
from crosscheck.spec.fixture import Fixture
from crosscheck.spec.operations import Operation
from crosscheck.spec.options import FLOORS
from crosscheck.spec.tables import Dtype
from crosscheck.targets.protocol import Call, Declaration

FIT_STEPS = varied(5, 3)
NUDGE = 2.0**-30

EmStep = Callable[[Problem, Rules], dict[str, Estimate]]


# Variants that any target may follow.
COMMON = {
    "learns-end": Convention(
        "training gives a model without end probabilities a set of its own",
        lambda fixture, _: not fixture.model.has_end,
        lambda rules, _: replace(rules, learns_end=True),
        lambda _, new: "end" in new,
    ),
    "covariance-about-previous-mean": Convention(
        "a mixture's covariance is taken about the mean from before the step, which has the same fixed points",
        lambda fixture, _: fixture.family.has_axis("components"),
        lambda rules, _: replace(rules, about_previous_mean=True),
    ),
    "start-held-fixed": Convention(
        "training leaves the start probabilities as they were",
        lambda *_: True,
        lambda rules, _: replace(rules, frozen=rules.frozen | {"start"}),
        lambda old, new: np.allclose(old.start, np.array(new["start"], dtype=float)),
    ),
}
CONVENTIONS = COMMON | DECLARABLE


def _rules(case: Case, conventions: tuple[str, ...]) -> Rules:
    return reduce(lambda rules, name: CONVENTIONS[name].amend(rules, case.fixture), conventions, case.rules)


def _estimates(case: Case, steps: int, conventions: tuple[str, ...] = (), nudged: bool = False) -> Estimates:
    def step(problem: Problem, rules: Rules) -> dict[str, Estimate]:
        plain = problem.em_step(rules)
        estimates = {name: rules.regularised(name, new) for name, new in plain.items()}
        if steps > 1:  # after a collapse no precision is enough for the next step
            _require_determined(case.fixture, expect_model(case.fixture.model, to_floats(estimates), tolerance))
        return estimates

    def train(problem: Problem) -> dict[str, Estimate]:
        return _trained(_nudged(problem) if nudged else problem, _rules(case, conventions), steps, step)

    tolerance = case.tolerance("float64")
    estimates: Estimates = case.once(("train", steps, conventions, nudged), lambda: case.referee.ask(train))
    return estimates


def _trained(problem: Problem, rules: Rules, steps: int, step: EmStep) -> dict[str, Estimate]:
    """The estimates of the last step that is taken."""
    estimates = step(problem, rules)
    if steps == 1:
        return estimates
    following = problem.under(problem.model.updated({name: new.value for name, new in estimates.items()}))
    if rules.least_gain is not None:
        # A likelihood with end probabilities cannot be compared with one without, so that step is measured without.
        gains_end = following.model.has_end and not problem.model.has_end
        comparable = problem.after(1, replace(rules, learns_end=False)) if gains_end else following
        if comparable.log_likelihood() - problem.log_likelihood() < rules.least_gain:
            steps, rules = 1 + rules.steps_past_least_gain, replace(rules, least_gain=None)
    return estimates if steps == 1 else _trained(following, rules, steps - 1, step)


def _require_determined(fixture: Fixture, expectation: Expectation) -> None:
    """What the data leave open bears on the later steps, unless it belongs to a state that no path can reach."""
    reachable = fixture.model.start > 0
    moves = fixture.model.transition > 0
    while (more := reachable @ moves & ~reachable).any():
        reachable |= more
    tables = (part.open_entries() for part in expectation.parts.values())
    if any((table[reachable] if len(table) == len(reachable) else table).any() for table in tables):
        raise NoRightAnswer


def _nudged(problem: Problem) -> Problem:
    signs = np.random.default_rng(0)
    declared = problem.model.spec.parameters
    tables = {
        name: table for name, table in problem.model.parameters.items() if declared[name].role is not Role.VARIANCE
    }
    moved = {name: table * (1 + NUDGE * signs.choice([-1, 1], table.shape)) for name, table in tables.items()}
    return problem.under(problem.model.updated(moved))


def _expect_training(call: Call, case: Case, declared: tuple[str, ...], dtype: Dtype) -> Expectation:
    def expect(conventions: tuple[str, ...] = ()) -> Expectation:
        frozen, estimates = case.rules.frozen, _estimates(case, steps, conventions)
        expectation = expect_model(fixture.model, estimates, tolerance, frozen, growth)
        for convention in conventions:
            errors = CONVENTIONS[convention].inexact({name: value for name, (value, *_) in estimates.items()})
            if errors and steps > 1:  # the next step spreads them to every parameter
                errors = dict.fromkeys(estimates, growth * max(error.max() for error in errors.values()))
            for parameter, part in expectation.parts.items():
                if parameter in errors and parameter not in frozen and isinstance(part, Fitted):
                    part.allowed = part.allowed + errors[parameter] * part.unit
        rules, solved = _rules(case, conventions), {CONVENTIONS[name].solves for name in declared}
        if steps == 1:
            judge_step_by_objective(expectation, case, rules, tolerance, attrgetter("counts"), solved)
        else:
            judge_fit_by_likelihood(expectation, case, rules, tolerance, solved)
        return expectation

    def variants(answer: object) -> Iterator[tuple[str, Expectation]]:
        common = [name for name, convention in COMMON.items() if convention.concerns(fixture, call.operation)]
        possible = [
            name for name in (*common, *declared) if CONVENTIONS[name].may_show(fixture.model, read_model(answer))
        ]
        for size in range(1, len(possible) + 1):
            yield from ((" and ".join(names), expect(names)) for names in itertools.combinations(possible, size))

    case.require_possible()
    fixture, tolerance, growth, steps = case.fixture, case.tolerance(dtype), 1.0, call.em_steps
    if steps > 1:
        growth = steps * _growth(case, steps, expect())
    return replace(expect(), conventions=variants)


def _growth(case: Case, steps: int, expectation: Expectation) -> float:
    """How much the steps magnify a small change in the starting model."""
    parts = {name: part for name, part in expectation.parts.items() if isinstance(part, Fitted)}
    _require_determined(case.fixture, expectation)
    if searched_parts(case.fixture.model):
        return 1.0  # such a fit is judged by its likelihood
    moved = _estimates(case, steps, nudged=True)
    growth = max((abs(moved[name][0] - part.right) / part.unit).max() for name, part in parts.items()) / NUDGE
    if growth > MOST_GROWTH:
        raise NoRightAnswer
    return max(float(growth), 1.0)


def _ask_training(call_for: Callable[[Fixture], Call]) -> Asker:
    def ask(case: Case, declaration: Declaration) -> list[Question]:
        call = case.once(call_for, lambda: call_for(case.fixture).on(case.fixture))
        declared = declared_for(call.operation, case.fixture, declaration)
        return case.once(
            (call_for, declared), lambda: [Question(call, partial(_expect_training, call, case, declared))]
        )

    return ask


ask_em_step = _ask_training(
    lambda fixture: Call.of(Operation.EM_STEP, fixture.model, fixture.sequences, **fixture.options)
)

EM_STEP = Check("em_step", "One Baum-Welch step", ask_em_step)
FIT = Check(
    "fit",
    "A few steps of the library's own training loop",
    _ask_training(lambda fixture: Call.of(Operation.FIT, fixture.model, fixture.sequences, FIT_STEPS(fixture))),
    on_request,
)
SEQUENCE_WEIGHTS = Check(
    "sequence_weights", "A step with a weight on each sequence", ask_em_step, with_option("weights")
)
PRIORS = Check("priors", "A step with Dirichlet and Gaussian priors", ask_em_step, with_option("priors"))
FROZEN = Check("frozen", "A step with some parameters held fixed", ask_em_step, with_option("frozen"))
VARIANCE_FLOOR = Check("variance_floor", "A step with a floor on variances", ask_em_step, with_option(*FLOORS))
