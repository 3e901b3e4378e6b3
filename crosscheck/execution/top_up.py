"""A pass on four cases says little. Where limits or a family leave a check with few, more are generated."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from crosscheck.checks.check import Check, plain
from crosscheck.execution.trial import Trial
from crosscheck.fixtures.fitted import FITTED, Size, can_lose_features, fitting, ordinary_cases, variants_of
from crosscheck.fixtures.generators.variants import Variant
from crosscheck.judging.case import Case, NoRightAnswer
from crosscheck.referee import Undecided
from crosscheck.spec.fixture import Fixture
from crosscheck.targets.protocol import Declaration

FEWEST_CASES = 50
MOST_DRAWS = 1_000
# The others need more than a model and sequences, or ask an operation of these again.
TOPPED_UP = (
    "log_likelihood", "alpha", "beta", "posteriors", "expected_transitions", "viterbi", "posterior_decoding", "em_step",
    "fit", "sample", "round_trip", "filter", "fixed_lag", "forecast", "stationary", "posterior_sample", "n_best",
    "padded_batch", "viterbi_training", "information_criteria", "gradient", "pseudo_residuals",
)  # fmt: skip

CaseOf = Callable[[Fixture], Case]


def top_up(planned: Sequence[Trial], case_of: CaseOf) -> list[Trial]:
    """The further trials that give each check enough ordinary cases, and the hard ones in fewer features."""
    added = [*_in_fewer_features(planned, case_of)]
    planned = [*planned, *added]
    for check in dict.fromkeys(trial.check for trial in planned if trial.check.id in TOPPED_UP):
        own = [trial for trial in planned if trial.check is check and trial.fixture.tier == "core"]
        if own and own[0].has_function:
            lacking = FEWEST_CASES - sum(1 for _ in islice(filter(can_be_judged, own), FEWEST_CASES))
            added += islice(generated(check, own[0].declaration, case_of), lacking)
    return added


def _in_fewer_features(planned: Sequence[Trial], case_of: CaseOf) -> Iterator[Trial]:
    """Code for a single series would otherwise meet almost no hard input."""
    made: dict[str, Case] = {}
    for trial in planned:
        fixture, most = trial.fixture, trial.declaration.limits.max_features
        if most and trial.is_declared and plain(fixture) and can_lose_features(fixture, most):
            if fixture.id not in made:
                fewer = fixture.with_features(range(most))
                made[fixture.id] = case_of(fewer.changed(id=f"{fixture.id}-in-{most}d", published=[]))
            yield Trial(made[fixture.id], trial.check, trial.declaration)


def generated(
    check: Check, declaration: Declaration, case_of: CaseOf, series: str = FITTED, variants: Sequence[Variant] = ()
) -> Iterator[Trial]:
    if operation := _operation(check, declaration, case_of):
        fixtures = islice(ordinary_cases(declaration, operation, series, variants), MOST_DRAWS)
        yield from filter(can_be_judged, (Trial(case_of(fixture), check, declaration) for fixture in fixtures))


def of_size(
    check: Check, declaration: Declaration, case_of: CaseOf, series: str, number: int, variant: Variant, size: Size
) -> Trial | None:
    """Or as near to that size as the limits allow."""
    if operation := _operation(check, declaration, case_of):
        return Trial(case_of(fitting(declaration, operation, series, number, variant, size)), check, declaration)
    return None


def _operation(check: Check, declaration: Declaration, case_of: CaseOf) -> str | None:
    """The one whose limits hold for this check."""
    if check.id not in TOPPED_UP or not variants_of(declaration):
        return None
    questions = check.questions(case_of(next(ordinary_cases(declaration, ""))), declaration)
    return next((each.call.operation for each in questions if each.call.operation in declaration.operations), None)


def can_be_judged(trial: Trial) -> bool:
    declaration = trial.declaration
    offered = [question for question in trial.questions if question.call.operation in declaration.operations]
    if not offered or any(declaration.objection(question.call) for question in offered):
        return False
    try:
        return bool(offered[0].expectation(declaration.dtype))
    except (NoRightAnswer, Undecided):
        return False
