"""Training by counting along paths, given or decoded."""

from collections.abc import Sequence

from crosscheck.checks.check import Check, on_request, whole_fixture, with_option
from crosscheck.checks.decoding import has_clear_winner, ranked_paths
from crosscheck.checks.training.ascents import judge_step_by_objective
from crosscheck.judging.case import Case, NoRightAnswer
from crosscheck.judging.expectation import Expectation
from crosscheck.judging.parameters import expect_model
from crosscheck.referee import Problem
from crosscheck.referee.rules import Rules
from crosscheck.referee.training import Counts, maximise, observed_counts
from crosscheck.spec.fixture import Fixture
from crosscheck.spec.operations import Operation
from crosscheck.spec.paths import CHAIN
from crosscheck.spec.tables import Dtype
from crosscheck.spec.transitions import MATRICES
from crosscheck.targets.protocol import Call


def _pseudocount(fixture: Fixture) -> float:
    """Logistic transitions have no counts to add one to."""
    return float(fixture.options.get("pseudocount", 0.0 if fixture.model.kind == "logistic" else 0.5))


def _expect_counted(case: Case, paths: Sequence[Sequence[int]], dtype: Dtype) -> Expectation:
    def counts(problem: Problem) -> Counts:
        return observed_counts(problem.data, problem.observations, problem.model, paths)

    rules = Rules(pseudocounts=dict.fromkeys((*CHAIN, MATRICES.name, "probs"), _pseudocount(case.fixture)))
    estimates = case.referee.ask(lambda problem: maximise(problem.model, counts(problem), rules))
    expectation = expect_model(case.fixture.model, estimates, case.tolerance(dtype))
    judge_step_by_objective(expectation, case, rules, case.tolerance(dtype), counts)
    return expectation


def _expect_viterbi_step(case: Case, dtype: Dtype) -> Expectation:
    case.require_possible()
    indices = range(len(case.fixture.sequences))
    if not all(has_clear_winner(case, index, dtype) for index in indices):
        raise NoRightAnswer
    return _expect_counted(case, [ranked_paths(case, index, 2)[0] for index in indices], dtype)


SUPERVISED = Check(
    "supervised",
    "Counting along known paths, with smoothing",
    whole_fixture(
        lambda f: Call.of(Operation.SUPERVISED, f.model, f.sequences, f.options["paths"], _pseudocount(f)),
        lambda case, dtype: _expect_counted(case, case.fixture.options["paths"], dtype),
    ),
    with_option("paths"),
)
VITERBI_TRAINING = Check(
    "viterbi_training",
    "Counting along the Viterbi paths",
    whole_fixture(
        lambda f: Call.of(Operation.VITERBI_STEP, f.model, f.sequences, _pseudocount(f)), _expect_viterbi_step
    ),
    on_request,
)
