"""Pure functions from an answer and the truth to a verdict."""

from collections.abc import Iterable

from crosscheck.checks import decoding, sampling
from crosscheck.checks.behaviour import calls, defaults, input_forms
from crosscheck.checks.check import Check
from crosscheck.checks.inference import forecasts, higher_order, likelihood, residuals, tables
from crosscheck.checks.training import baum_welch, counting, objectives, uncertainty
from crosscheck.errors import InputError
from crosscheck.judging import objective

CHECKS: dict[str, Check] = {
    check.id: check
    for check in (
        likelihood.LOG_LIKELIHOOD,
        tables.ALPHA,
        tables.BETA,
        tables.POSTERIORS,
        tables.EXPECTED_TRANSITIONS,
        decoding.VITERBI,
        decoding.POSTERIOR_DECODING,
        decoding.DECODING_SCORE,
        baum_welch.EM_STEP,
        baum_welch.FIT,
        sampling.SAMPLE,
        calls.INVALID_INPUT,
        calls.ARGUMENTS,
        calls.REPEATABLE,
        defaults.ROUND_TRIP,
        defaults.DEFAULT_FIT,
        tables.FILTER,
        tables.FIXED_LAG,
        forecasts.FORECAST,
        forecasts.STATIONARY,
        sampling.POSTERIOR_SAMPLE,
        decoding.N_BEST_PATHS,
        input_forms.PADDED_BATCH,
        input_forms.MISSING_DATA,
        baum_welch.SEQUENCE_WEIGHTS,
        input_forms.KNOWN_STATES,
        counting.SUPERVISED,
        counting.VITERBI_TRAINING,
        baum_welch.PRIORS,
        baum_welch.FROZEN,
        baum_welch.VARIANCE_FLOOR,
        likelihood.INFORMATION_CRITERIA,
        objectives.VARIATIONAL,
        objectives.GRADIENT,
        objectives.DISCRIMINATIVE,
        higher_order.HIGHER_ORDER,
        uncertainty.STANDARD_ERRORS,
        residuals.PSEUDO_RESIDUALS,
    )
}

# What each named convention means.
CONVENTIONS = {name: convention.meaning for name, convention in baum_welch.CONVENTIONS.items()} | {
    objectives.BOUND_WITHOUT_CONSTANT: "the Gaussian variational bound leaves out its constant, N D log(2 pi) / 2",
    **objective.MEANINGS,
}


def select_checks(names: Iterable[str] = ()) -> list[Check]:
    wanted = set(names)
    if unknown := sorted(wanted - set(CHECKS)):
        raise InputError(f"There is no check {unknown[0]!r}. Choose from {', '.join(CHECKS)}.")
    return [check for check in CHECKS.values() if check.id in wanted or not wanted]
