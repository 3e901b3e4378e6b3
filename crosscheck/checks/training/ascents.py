"""What a step with no closed form must climb."""

from collections.abc import Callable
from functools import partial

import numpy as np

from crosscheck.judging.case import Case, NoRightAnswer
from crosscheck.judging.expectation import Expectation
from crosscheck.judging.objective import Ascent, Height, Solved, by_objective, iterative_parts, paths_at
from crosscheck.judging.tolerances import Tolerance
from crosscheck.referee import Problem
from crosscheck.referee.model import ExactModel
from crosscheck.referee.objective import MOVES, objective
from crosscheck.referee.rules import Rules
from crosscheck.referee.training import Counts
from crosscheck.spec.fixture import Fixture
from crosscheck.spec.model import Model
from crosscheck.spec.transitions import MATRICES, TRANSITION

# Solvers stop at different places, and later steps spread that. A fit with all but this share of the gain is whole.
SHARE_LEFT = 0.01


def judge_step_by_objective(
    expectation: Expectation,
    case: Case,
    rules: Rules,
    tolerance: Tolerance,
    counts: Callable[[Problem], Counts],
    solved: Solved = (),
) -> None:
    def height(prefix: str, model: Model) -> Height:
        return Height(*case.referee.ask(lambda problem: objective(ExactModel.of(model), counts(problem), prefix)))

    model = case.fixture.model
    for prefix, is_exact in iterative_parts(case.fixture, solved).items():
        paths = set(paths_at(prefix, model)) - rules.frozen
        if prefix == MOVES or not rules.pulls_on(paths):
            ascent = partial(Ascent, model, height=partial(height, prefix), tolerance=tolerance, is_exact=is_exact)
            by_objective(expectation, paths, ascent)
        elif not is_exact:
            raise NoRightAnswer  # its objective is not the likelihood's, and the referee's values are only a witness


def judge_fit_by_likelihood(
    expectation: Expectation, case: Case, rules: Rules, tolerance: Tolerance, solved: Solved
) -> None:
    """After a partial step every parameter goes its own way, so the whole model is judged by its likelihood."""

    def height(model: Model) -> Height:
        total = case.referee.ask(lambda problem: problem.under(ExactModel.of(model)).log_likelihood())
        return Height(np.array([total / fixture.shape.steps]), np.ones(1))

    fixture, parts = case.fixture, iterative_parts(case.fixture, solved)
    if parts and not rules.pulls_on(fixture.model.parameters):
        old = _with_even_end(fixture) if rules.learns_end and not fixture.model.has_end else fixture.model
        settings = {"objective": "the log-likelihood", "share_left": SHARE_LEFT, "is_exact": all(parts.values())}
        ascent = partial(Ascent, old, height=height, tolerance=tolerance, **settings)  # type: ignore[arg-type]
        by_objective(expectation, set(old.parameters) - rules.frozen, ascent)
    elif not all(parts.values()):
        raise NoRightAnswer


def _with_even_end(fixture: Fixture) -> Model:
    """It has the same posteriors, so a fit that learns end probabilities starts from it, and must not fall below it."""
    model, chance = fixture.model, fixture.shape.sequences / fixture.shape.steps
    moves = {
        path: table * (1 - chance) for path, table in model.tables.items() if path in (TRANSITION.name, MATRICES.name)
    }
    return model.with_tables(end=np.full(model.states, chance), **moves)
