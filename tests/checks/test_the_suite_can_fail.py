"""Spoil ownimpl's right answers, one quantity at a time, and see that the matching check objects."""

import copy
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

from crosscheck.adapters.ownimpl import adapter as right
from crosscheck.checks import CHECKS
from crosscheck.execution.schedule import connected, run_trials
from crosscheck.targets.target import adapter_target
from crosscheck.targets.worker.wire import encode
from crosscheck.workflows.run import Suite

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@cache
def suite(check, fixture):
    return Suite.select([check], [fixture])


def verdicts(check, fixture, **replacements):
    adapter = SimpleNamespace(**{**vars(right), **replacements})
    with connected([adapter_target(adapter)]) as connections:
        (trials,) = run_trials(connections, suite(check, fixture).cases, [CHECKS[check]]).values()
    return {trial.judgement.verdict for trial in trials}


def spoiling(operation, keys, spoil):
    """The right operation, with `spoil` applied to the part of its answer that `keys` lead to."""

    def spoilt(*arguments, weights=None, known_states=None, priors=None, frozen=None, variance_floor=None):
        options = {
            "weights": weights,
            "known_states": known_states,
            "priors": priors,
            "frozen": frozen,
            "variance_floor": variance_floor,
        }
        holder = [encode(getattr(right, operation)(*arguments, **{k: v for k, v in options.items() if v is not None}))]
        *route, last = 0, *keys
        parent = holder
        for key in route:
            parent = parent[key]
        parent[last] = spoil(np.array(parent[last], dtype=float))
        return holder[0]

    return {operation: spoilt}


def with_last(change):
    def spoil(array):
        array.flat[-1] = change(array.flat[-1])
        return array

    return spoil


SPOILERS = {
    "off by 1e-6": with_last(lambda value: value + 1e-6),
    "NaN": with_last(lambda _: np.nan),
    "wrong shape": lambda array: np.stack([array, array]),
}
E = "emission"
# The check, a fixture, the operation, and where in its answer the quantity is.
QUANTITIES = [
    ("log_likelihood", "categorical-14", "log_likelihood", ()),
    ("log_likelihood", "earthquakes-2state-em", "log_likelihood", ()),
    ("alpha", "gaussian-full-1", "log_alpha", ()),
    ("beta", "gaussian-full-1", "log_beta", ()),
    ("posteriors", "gaussian-full-1", "posteriors", ()),
    ("posteriors", "steps-4200", "posteriors", ()),
    ("expected_transitions", "categorical-14", "expected_transitions", ()),
    ("viterbi", "categorical-14", "viterbi", (0,)),
    ("viterbi", "categorical-14", "viterbi", (1,)),
    ("posterior_decoding", "categorical-14", "posterior_decode", (0,)),
    ("decoding_score", "categorical-01", "posterior_decode", (1,)),
    *(
        ("em_step", "end-categorical-2", "em_step", keys)
        for keys in [("start",), ("transition",), ("end",), (E, "probs")]
    ),
    *(("em_step", "mixture-full-1", "em_step", (E, name)) for name in ("weights", "means", "covariances")),
    *(("em_step", f"gaussian-{kind}-1", "em_step", (E, "covariances")) for kind in ("spherical", "diag", "tied")),
    *(("em_step", "gamma-1", "em_step", (E, name)) for name in ("shapes", "rates")),
    ("em_step", "poisson-1", "em_step", (E, "rates")),
    ("fit", "categorical-04", "fit", ("transition",)),
    ("fit", "gaussian-diag-1", "fit", (E, "means")),
    ("default_fit", "poisson-1", "default_fit", (1,)),
    ("round_trip", "poisson-1", "round_trip", ("start",)),
    ("filter", "categorical-04", "filter", ()),
    ("fixed_lag", "categorical-04", "fixed_lag", ()),
    ("forecast", "categorical-04", "forecast", ()),
    ("forecast", "poisson-1", "forecast_log_density", ()),
    ("stationary", "categorical-04", "stationary", ()),
    ("stationary", "never-moves", "stationary", ()),
    ("n_best", "categorical-04", "n_best", (4, 1)),
    ("missing_data", "missing-gaussian", "em_step", (E, "means")),
    ("sequence_weights", "weights-with-frozen", "em_step", ("transition",)),
    ("known_states", "known-categorical", "log_likelihood", ()),
    ("supervised", "supervised-categorical", "supervised", (E, "probs")),
    ("viterbi_training", "categorical-04", "viterbi_step", ("transition",)),
    ("priors", "priors-full", "em_step", (E, "covariances")),
    ("frozen", "frozen-means", "em_step", (E, "means")),
    ("variance_floor", "floor-diag", "em_step", (E, "covariances")),
    *(("information_criteria", "categorical-04", "information_criteria", (n,)) for n in (0, 1)),
    ("variational", "variational-gaussian", "variational_step", (0, "scatters")),
    ("variational", "variational-gaussian", "variational_step", (1,)),
    ("gradient", "gaussian-full-1", "gradient", (E, "covariances")),
    ("discriminative", "discriminative-gaussian", "discriminative_step", (2, E, "means")),
    *(("higher_order", "order-2-categorical-9", "higher_order", (n,)) for n in (0, 1, 2)),
    ("higher_order", "order-2-categorical-9", "markov_chain", ()),
]


@pytest.mark.parametrize("spoiler", SPOILERS)
@pytest.mark.parametrize(("check", "fixture", "operation", "keys"), QUANTITIES, ids=str)
def test_a_spoilt_quantity_is_wrong(check, fixture, operation, keys, spoiler):
    if (check, fixture) == ("stationary", "never-moves"):
        replacement = {operation: lambda model: SPOILERS[spoiler](np.array([0.5, 0.5]))}
    else:
        assert verdicts(check, fixture, **spoiling(operation, keys, lambda array: array)) == {"pass"}
        replacement = spoiling(operation, keys, SPOILERS[spoiler])
    # A gamma step has no closed form, so one that ends just short of the maximum is a partial step.
    is_partial = (fixture, spoiler) == ("gamma-1", "off by 1e-6")
    assert verdicts(check, fixture, **replacement) == {"convention" if is_partial else "wrong"}


def edited(model, **emission):
    model = copy.deepcopy(model)
    vars(model.emission).update(emission)
    return model


def deviations(model):
    return edited(model, covariances=np.sqrt(model.emission.covariances))


def observed(sequence):
    return sequence.compressed() if np.ma.is_masked(sequence) else sequence


def independent_draws(model, sequence, count, seed):
    rng = np.random.default_rng(seed)
    return np.transpose([rng.choice(len(row), count, p=row) for row in right.posteriors(model, sequence)])


def unfrozen_variance(model, sequences, frozen=()):
    return edited(model, covariances=right.em_step(model, sequences).emission.covariances)


# For each check: a fixture, and a mistake that someone might really make.
MISTAKES = {
    "log_likelihood": ("gaussian-diag-1", {"log_likelihood": lambda m, x: right.log_likelihood(deviations(m), x)}),
    "sample": ("sample-variance-9", {"sample": lambda m, *rest: right.sample(deviations(m), *rest)}),
    "filter": ("categorical-04", {"filter": right.posteriors}),
    "fixed_lag": ("categorical-04", {"fixed_lag": lambda m, x, lag: right.fixed_lag(m, x, lag - 1)}),
    "forecast": ("categorical-04", {"forecast": lambda m, x, h: right.forecast(m, x, h + 1)[1:]}),
    "stationary": ("categorical-04", {"stationary": lambda m: m.transition.mean(axis=0)}),
    "posterior_sample": ("categorical-02", {"posterior_sample": independent_draws}),
    "n_best": ("categorical-04", {"n_best": lambda m, x, n: [path for path, _ in right.n_best(m, x, n + 1)[1:]]}),
    "missing_data": ("missing-categorical", {"log_likelihood": lambda m, x: right.log_likelihood(m, observed(x))}),
    "sequence_weights": ("weights-categorical", {"em_step": lambda m, xs, weights=None: right.em_step(m, xs)}),
    "known_states": ("known-categorical", {"posteriors": lambda m, x, known_states=None: right.posteriors(m, x)}),
    "supervised": (
        "supervised-categorical",
        {"supervised": lambda m, xs, ps, c: right.supervised(m, [np.concatenate(xs)], [np.concatenate(ps)], c)},
    ),
    "viterbi_training": ("categorical-04", {"viterbi_step": lambda m, xs, c: right.em_step(m, xs)}),
    "priors": (
        "priors-symbols-only",
        {"em_step": lambda m, xs, priors=None: right.em_step(m, xs, priors={"probs": priors["probs"] + 1})},
    ),
    "frozen": ("frozen-means", {"em_step": unfrozen_variance}),
    "variance_floor": ("floor-diag", {"em_step": lambda m, xs, variance_floor=None: right.em_step(m, xs)}),
    "information_criteria": (
        "categorical-04",
        {"information_criteria": lambda m, xs: np.add(right.information_criteria(m, xs), 2)},
    ),
    "variational": (
        "variational-categorical",
        {"variational_step": lambda m, xs, prior, q: right.variational_step(m, xs, q, q)},
    ),
    "gradient": ("categorical-04", {"gradient": lambda m, xs: right.gradient(m, xs[:1])}),
    "discriminative": (
        "discriminative-categorical",
        {"discriminative_step": lambda m, xs, r, y, d: right.discriminative_step(m, xs, r, y[::-1], d)},
    ),
    "higher_order": (
        "order-2-categorical-9",
        {"higher_order": lambda m, x, ts: right.higher_order(m, x, [ts[0], ts[1].swapaxes(0, 1)])},
    ),
    "invalid_input": ("invalid-symbol-minus-1", {"log_likelihood": lambda m, x: right.log_likelihood(m, x % 3)}),
    "arguments": ("categorical-01", {"viterbi": lambda m, x: x.sort() or right.viterbi(m, x)}),
    "repeatable": ("categorical-01", {"log_likelihood": lambda m, x, seen=[]: seen.append(1) or -len(seen)}),
}


@pytest.mark.parametrize("check", MISTAKES)
def test_a_likely_mistake_is_caught(check):
    fixture, replacements = MISTAKES[check]
    assert verdicts(check, fixture) == {"pass"}
    assert verdicts(check, fixture, **replacements) == {"wrong"}


def test_any_tied_path_passes_and_any_valid_row_where_there_are_no_counts():
    assert verdicts("viterbi", "all-paths-tie", viterbi=lambda m, x: [1, 0, 1]) == {"pass"}
    for row, verdict in [([0.2, 0.8], "pass"), ([0, 0], "wrong"), ([1.5, -0.5], "wrong")]:
        replacement = spoiling("em_step", ("transition", 1), lambda _, row=row: row)
        assert verdicts("em_step", "unreachable-categorical", **replacement) == {verdict}


def test_an_impossible_sequence_must_score_minus_infinity():
    assert verdicts("log_likelihood", "impossible-last", log_likelihood=lambda m, x: -1e300) == {"wrong"}


def test_float32_cannot_be_judged_on_data_that_it_cannot_hold():
    assert verdicts("posteriors", "gaussian-diag-near-1e8", DTYPE="float32") == {"inconclusive"}
    assert verdicts("posteriors", "gaussian-diag-near-1e8") == {"pass"}


def test_a_right_sampler_passes_with_any_seed():
    for seed in range(1, 6):
        assert verdicts(
            "sample", "gaussian-full-2", sample=lambda m, length, count, _, s=seed: right.sample(m, length, count, s)
        ) == {"pass"}
