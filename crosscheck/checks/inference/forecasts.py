"""Where the chain goes after the data, and where it settles."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from crosscheck.checks.check import Check, Question, each_sequence, on_request, together, varied, whole_fixture
from crosscheck.checks.inference.tables import expect_probabilities
from crosscheck.judging.case import Case, NoRightAnswer
from crosscheck.judging.expectation import Expectation
from crosscheck.judging.parts import Fields, Numbers, Part
from crosscheck.judging.tolerances import Tolerance
from crosscheck.judging.verdicts import Judgement, malformed
from crosscheck.referee.balls import Table, log, total
from crosscheck.referee.inference import Lattice
from crosscheck.referee.stationary import stationary
from crosscheck.spec.fixture import Fixture
from crosscheck.spec.operations import Operation
from crosscheck.spec.sequences import ObservedSequence, Shape, Step
from crosscheck.spec.tables import Dtype, Floats
from crosscheck.targets.protocol import Call, Declaration

HORIZON = varied(4, 2)
CANDIDATES = 3


def _horizon(fixture: Fixture) -> int:
    """With lags, only the next observation has a density in closed form."""
    return 1 if fixture.model.lags else HORIZON(fixture)


def _ask_observations(case: Case, _: Declaration) -> list[Question]:
    """The candidates are the sequence's own first observations."""
    fixture, horizon = case.fixture, _horizon(case.fixture)
    return [
        Question(
            Call.of(Operation.FORECAST_LOG_DENSITY, fixture.model, steps, steps[:CANDIDATES], horizon).on(
                fixture, n, horizon
            ),
            partial(_expect_observations, case, n),
        )
        for n, steps in enumerate(fixture.sequences)
    ]


def _expect_observations(case: Case, index: int, dtype: Dtype) -> Expectation:
    def predicted(lattice: Lattice) -> Table:
        emission = lattice.model.emission
        return [
            [log(total(states * np.array(emission.densities(emission.read(step))))) for step in own]
            for states, own in zip(np.array(lattice.forecast(horizon)), candidates, strict=True)
        ]

    def in_context(ahead: int, candidate: Step) -> Step:
        rows = None if inputs is None else inputs[len(steps) + ahead - model.lags :][: model.lags + 1]
        return ObservedSequence.of(model, [*steps[len(steps) - model.lags :], candidate], inputs=rows).steps[0]

    model, steps, horizon = case.fixture.model, case.fixture.sequences[index], _horizon(case.fixture)
    inputs = case.fixture.inputs_for(index, len(steps) + horizon)
    if model.lags and Shape.of(model, [steps[-model.lags :]]).has_missing:
        raise NoRightAnswer
    candidates = [[in_context(ahead, each) for each in steps[:CANDIDATES]] for ahead in range(horizon)]
    case.require_possible(index)
    right = case.about(index, "forecast_log_density", predicted)
    unit = np.maximum(np.nan_to_num(abs(right), posinf=1), 1)
    return Expectation.of("forecast_log_density", Numbers(right, case.tolerance(dtype, index).log_table(right), unit))


@dataclass
class AnyStationary(Part):
    right: Floats
    allowed: float
    transition: Floats

    def judge(self, name: str, fields: Fields) -> Judgement:
        shares = fields[name]
        if max(abs(shares @ self.transition - shares).max(), abs(shares.sum() - 1), -shares.min()) <= self.allowed:
            return Judgement("pass", "one of several stationary distributions", choice=str(shares.round(4).tolist()))
        return malformed("not stationary", f"{shares.tolist()} is not a stationary distribution", name)

    def same(self, first: Floats, second: Floats) -> bool:
        return not any(self.judge("stationary", {"stationary": shares}).failed for shares in (first, second))


def _expect_stationary(case: Case, dtype: Dtype) -> Expectation:
    if case.fixture.model.has_end or case.fixture.model.kind != "constant":
        raise NoRightAnswer
    tolerance, transition = Tolerance(dtype, []), case.fixture.model.transition
    right = case.referee.ask(lambda problem: stationary(problem.model))
    if right is None:
        # Staying put half the time makes the powers converge, and keeps the stationary distributions.
        one_of_them = np.linalg.matrix_power((transition + np.eye(len(transition))) / 2, 2**12)[0]
        part = AnyStationary(one_of_them, tolerance.base, transition)
        return Expectation({"stationary": part}, lambda value: {"stationary": value}, may_raise=True)
    condition_number = np.linalg.cond(np.eye(len(right)) - transition + right)
    return Expectation.of("stationary", Numbers(right, tolerance.stationary(condition_number)))


FORECAST = Check(
    "forecast",
    "States and observations a few steps ahead",
    together(
        each_sequence(
            Operation.FORECAST, expect_probabilities("forecast", Lattice.forecast, HORIZON), HORIZON, ahead=HORIZON
        ),
        _ask_observations,
    ),
    on_request,
)
STATIONARY = Check(
    "stationary",
    "The distribution that the chain settles into",
    whole_fixture(lambda fixture: Call.of(Operation.STATIONARY, fixture.model), _expect_stationary),
    on_request,
)
