"""ownimpl, through its public calls."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

import ownimpl

FAMILIES = [
    "categorical",
    "gaussian",
    "gaussian_mixture",
    "poisson",
    "multinomial",
    "bernoulli",
    "exponential",
    "gamma",
]
END = True
MISSING = True
TIMEOUT = 180  # the first calls after installing compile the kernels
PACKAGES = ["hmm-crosscheck", "numpy", "scipy", "numba"]


def build(model: Any) -> Any:
    return ownimpl.HMM.from_dict(model.to_dict())


def log_likelihood(model: Any, sequence: Any, known_states: Any = None) -> Any:
    return build(model).log_likelihood(sequence, known_states=known_states)


def log_alpha(model: Any, sequence: Any) -> Any:
    return build(model).log_alpha(sequence)


def log_beta(model: Any, sequence: Any) -> Any:
    return build(model).log_beta(sequence)


def posteriors(model: Any, sequence: Any, known_states: Any = None) -> Any:
    return build(model).posteriors(sequence, known_states=known_states)


def expected_transitions(model: Any, sequence: Any) -> Any:
    return build(model).expected_transitions(sequence)


def viterbi(model: Any, sequence: Any, known_states: Any = None) -> Any:
    best = build(model).viterbi(sequence, known_states=known_states)
    return best.path, best.log_probability


def posterior_decode(model: Any, sequence: Any) -> Any:
    best = build(model).posterior_decode(sequence)
    return best.path, best.log_probability


def em_step(
    model: Any,
    sequences: Any,
    weights: Any = None,
    known_states: Any = None,
    priors: Any = None,
    frozen: Any = (),
    variance_floor: Any = None,
) -> Any:
    return build(model).em_step(
        sequences,
        weights=weights,
        known_states=known_states,
        priors=priors and ownimpl.Priors(**priors),
        frozen=frozen,
        variance_floor=variance_floor,
    )


def fit(model: Any, sequences: Any, steps: int) -> Any:
    return build(model).fit(sequences, max_steps=steps, tol=None).model


def sample(model: Any, length: int, count: int, seed: int) -> Any:
    hmm = build(model)
    samples = [hmm.sample(length, seed=seed * count + n) for n in range(count)]
    return [(drawn.observations, drawn.path) for drawn in samples]


def filter(model: Any, sequence: Any) -> Any:
    return build(model).filter(sequence)


def fixed_lag(model: Any, sequence: Any, lag: int) -> Any:
    return build(model).fixed_lag(sequence, lag)


def forecast(model: Any, sequence: Any, horizon: int) -> Any:
    return build(model).forecast(sequence, horizon)


def forecast_log_density(model: Any, sequence: Any, values: Any, horizon: int) -> Any:
    return build(model).forecast_log_density(sequence, values, horizon)


def stationary(model: Any) -> Any:
    return build(model).stationary()


def posterior_sample(model: Any, sequence: Any, count: int, seed: int) -> Any:
    return build(model).sample_paths(sequence, count, seed=seed)


def n_best(model: Any, sequence: Any, n: int) -> Any:
    return [(found.path, found.log_probability) for found in build(model).n_best(sequence, n)]


def supervised(model: Any, sequences: Any, paths: Any, pseudocount: float) -> Any:
    return build(model).supervised(sequences, paths, pseudocount=pseudocount)


def viterbi_step(model: Any, sequences: Any, pseudocount: float) -> Any:
    return build(model).viterbi_step(sequences, pseudocount=pseudocount)


def information_criteria(model: Any, sequences: Any) -> Any:
    return build(model).aic(sequences), build(model).bic(sequences)


def variational_step(model: Any, sequences: Any, prior: Any, posterior: Any) -> Any:
    step = ownimpl.variational_step(ownimpl.Belief(**prior), ownimpl.Belief(**posterior), sequences)
    return step.posterior, step.bound


def gradient(model: Any, sequences: Any) -> Any:
    return build(model).gradient(sequences)


def discriminative_step(model: Any, sequences: Any, rivals: Any, labels: Any, damping: float) -> Any:
    return ownimpl.discriminative_step([build(each) for each in [model, *rivals]], sequences, labels, damping=damping)


def higher_order(model: Any, sequence: Any, transitions: Any) -> Any:
    hmm = ownimpl.HigherOrderHMM(model.start, transitions, build(model).emission)
    return hmm.log_likelihood(sequence), hmm.viterbi(sequence).path, hmm.posteriors(sequence)


def default_fit(model: Any, sequences: Any, seed: int) -> Any:
    shape = {name: value for name, value in vars(model.emission).items() if name in ("covariance_type", "symbols")}
    fitted = ownimpl.fit_from_data(sequences, len(model.start), model.emission.family, seed=seed, **shape)
    return fitted.model, fitted.history[-1]


def round_trip(model: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        build(model).save(Path(folder) / "model.json")
        return ownimpl.HMM.load(Path(folder) / "model.json")


def markov_chain(model: Any, path: Any, transitions: Any) -> Any:
    return ownimpl.MarkovChain(model.start, transitions).log_likelihood(path)


def prepare(operation: str, model: Any, sequences: Any) -> Any:
    method, batch = getattr(build(model), operation), ownimpl.Batch(sequences)
    return lambda: method(batch), lambda result: [best.path for best in result] if operation == "viterbi" else result
