"""Baum-Welch: one step, a library's own loop, and the options that change a step."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from crosscheck.checks.case import Case, NoRightAnswer
from crosscheck.checks.check import Check, on_request, whole_fixture, with_option
from crosscheck.checks.expectation import Expectation
from crosscheck.checks.parameters import Estimates, Parameter, expect_model
from crosscheck.checks.tolerances import MOST_GROWTH
from crosscheck.fixtures.schema import Fixture, Json
from crosscheck.referee import Problem
from crosscheck.referee.balls import balls
from crosscheck.referee.model import CHAIN, parameters_of
from crosscheck.referee.rules import Rules
from crosscheck.targets.protocol import Call

FIT_STEPS = 5
NUDGE = 2.0**-30


class Convention(NamedTuple):
    """A legitimate departure from the textbook M-step."""

    meaning: str
    may_show: Callable[[Json, Json], bool]  # given the model before and after; spares the referee hopeless variants
    amend: Callable[[Rules], Rules]


CONVENTIONS = {
    "learns-end": Convention(
        "training gives a model without end probabilities a set of its own",
        lambda old, new: "end" in new and "end" not in old,
        lambda rules: replace(rules, learns_end=True),
    ),
    "covariance-about-previous-mean": Convention(
        "a mixture's covariance is taken about the mean from before the step, which has the same fixed points",
        lambda old, _: old["emission"]["family"] == "gaussian_mixture",
        lambda rules: replace(rules, about_previous_mean=True),
    ),
    "start-held-fixed": Convention(
        "training leaves the start probabilities as they were",
        lambda old, new: np.allclose(old["start"], np.array(new["start"], dtype=float)),
        lambda rules: replace(rules, frozen=rules.frozen | {"start"}),
    ),
}


def rules_of(fixture: Fixture) -> Rules:
    tables, options = parameters_of(fixture.model), fixture.options
    groups = {"transition": ["transition", "end"], "emission": [name for name in tables if name not in CHAIN]}
    frozen = frozenset(name for group in options.get("frozen", ()) for name in groups.get(group, [group]))
    priors = options.get("priors", {})
    concentrations = {**priors, "end": priors.get("transition")}
    pseudocounts = {
        # A forbidden move stays forbidden.
        name: balls((np.array(concentrations[name]) - 1) * (name == "probs" or np.array(tables[name]) > 0))
        for name in (*CHAIN, "probs")
        if name in tables and concentrations.get(name) is not None
    }
    gaussian = {
        name: balls(priors[name]) for name in ("mean", "mean_weight", "scatter", "scatter_weight") if name in priors
    }
    return Rules(frozen, pseudocounts, variance_floor=options.get("variance_floor", 0.0), **gaussian)  # type: ignore[arg-type]


def _estimates(case: Case, steps: int, conventions: tuple[str, ...] = (), nudged: bool = False) -> Estimates:
    rules = rules_of(case.fixture)
    for name in conventions:
        rules = CONVENTIONS[name].amend(rules)

    def train(problem: Problem) -> Any:
        first = _nudged(problem) if nudged else problem
        return first.after(steps - 1, rules).em_step(rules, case.fixture.options.get("weights"))

    estimates: Estimates = case.once(("train", steps, conventions, nudged), lambda: case.referee.ask(train))
    return estimates


def _nudged(problem: Problem) -> Problem:
    signs = np.random.default_rng(0)
    tables = {name: table for name, table in problem.model.parameters.items() if name != "covariances"}
    moved = {name: table * (1 + NUDGE * signs.choice([-1, 1], table.shape)) for name, table in tables.items()}
    return problem.under(problem.model.updated(moved))


def _expect_training(steps: int, case: Case, dtype: str) -> Expectation:
    def expect(conventions: tuple[str, ...] = ()) -> Expectation:
        frozen = rules_of(fixture).frozen
        return expect_model(fixture.model, _estimates(case, steps, conventions), tolerance, frozen, growth)

    def variants(answer: Json) -> Iterator[tuple[str, Expectation]]:
        possible = [name for name, convention in CONVENTIONS.items() if convention.may_show(fixture.model, answer)]
        for size in range(1, len(possible) + 1):
            yield from ((" and ".join(names), expect(names)) for names in itertools.combinations(possible, size))

    case.require_possible()
    fixture, tolerance, growth = case.fixture, case.tolerance(dtype), 1.0
    if steps > 1:
        growth = steps * _growth(case, steps, expect())
    return replace(expect(), conventions=variants)


def _growth(case: Case, steps: int, expectation: Expectation) -> float:
    """How much the steps magnify a small change in the starting model."""
    parts = {name: part for name, part in expectation.parts.items() if isinstance(part, Parameter)}
    if any(np.any(part.free) for part in parts.values()):
        raise NoRightAnswer
    moved = _estimates(case, steps, nudged=True)
    growth = max((abs(moved[name][0] - part.right) / part.unit).max() for name, part in parts.items()) / NUDGE
    if growth > MOST_GROWTH:
        raise NoRightAnswer
    return max(float(growth), 1.0)


ask_em_step = whole_fixture(
    lambda fixture: Call.of("em_step", fixture.model, fixture.sequences, **fixture.options),
    partial(_expect_training, 1),
)

EM_STEP = Check("em_step", "One Baum-Welch step", ask_em_step)
FIT = Check(
    "fit",
    f"{FIT_STEPS} steps of the library's own training loop",
    whole_fixture(
        lambda fixture: Call.of("fit", fixture.model, fixture.sequences, FIT_STEPS),
        partial(_expect_training, FIT_STEPS),
    ),
    on_request,
)
SEQUENCE_WEIGHTS = Check(
    "sequence_weights", "A step with a weight on each sequence", ask_em_step, with_option("weights")
)
PRIORS = Check("priors", "A step with Dirichlet and Gaussian priors", ask_em_step, with_option("priors"))
FROZEN = Check("frozen", "A step with some parameters held fixed", ask_em_step, with_option("frozen"))
VARIANCE_FLOOR = Check("variance_floor", "A step with a floor on variances", ask_em_step, with_option("variance_floor"))
