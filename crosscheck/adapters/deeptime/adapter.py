"""deeptime.markov.hmm, with its discrete and Gaussian output models."""

from __future__ import annotations

import copy
import pickle
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from deeptime.markov import hmm
from deeptime.markov.hmm._hmm_bindings import util

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from numpy.typing import ArrayLike

    from crosscheck.targets.worker.model import AdapterModel, Prepared

FAMILIES = ["categorical", "gaussian"]
TRAINED = {"covariance_types": ["spherical", "diag", "full"]}  # it cannot tie variances
LIMITS = {"max_features": 1, "em_step": TRAINED, "fit": TRAINED, "default_fit": TRAINED}
TIMEOUT = 60
PACKAGES = ["deeptime", "numpy", "scipy"]
BRIDGES = {
    "variances": "It takes and gives standard deviations.",
    "training": "lagtime=1 and reversible=False. By default it fits another model, whose chain has detailed balance.",
    "exactly k steps": "maxit=k and accuracy=-inf.",
    "path": "compute_viterbi_paths() for symbols. It takes only integers, so Gaussian data go to viterbi().",
    "posteriors": "Only a fit returns them. They come from its private E-step, as do the filter, beta and the "
    "expected transitions.",
    "samples": "simulate() starts from the stationary distribution or a given state, so the adapter draws the first "
    "state. It takes no seed.",
    "posterior samples": "From the private sampler that BayesianHMM calls.",
    "saving": "pickle.",
}


class Pass(NamedTuple):
    alpha: np.ndarray
    beta: np.ndarray
    gamma: np.ndarray
    counts: np.ndarray


def build(model: AdapterModel) -> hmm.HiddenMarkovModel:
    emission, states = model.emission, len(model.start)
    if emission.family == "categorical":
        output = hmm.DiscreteOutputModel(emission.probs)
    else:
        sigmas = np.sqrt(np.broadcast_to(np.ravel(emission.covariances), states))
        output = hmm.GaussianOutputModel(states, np.ravel(emission.means), sigmas)
    return hmm.HiddenMarkovModel(model.transition, output, model.start)


def read_back(built: hmm.HiddenMarkovModel, model: AdapterModel) -> AdapterModel:
    emission, output = model.emission, built.output_model
    model.start, model.transition = built.initial_distribution, built.transition_model.transition_matrix
    if emission.family == "categorical":
        emission.probs = output.output_probabilities
    else:
        emission.means = output.means[:, None]
        emission.covariances = np.resize(output.sigmas**2, emission.covariances.shape)
    return model


def flat(sequence: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(sequence[:, 0] if sequence.shape[1:] == (1,) else sequence)


def decode(built: hmm.HiddenMarkovModel, steps: np.ndarray) -> ArrayLike:
    if isinstance(built.output_model, hmm.DiscreteOutputModel):
        return built.compute_viterbi_paths([steps])[0]
    table = built.output_model.to_state_probability_trajectory(steps)
    return hmm.viterbi(built.transition_model.transition_matrix, table, built.initial_distribution)


def e_step(built: hmm.HiddenMarkovModel, steps: np.ndarray) -> Pass:
    estimator, states = hmm.MaximumLikelihoodHMM, built.n_hidden_states
    held = estimator._HMMModelStorage(
        built.transition_model.transition_matrix, built.output_model, built.initial_distribution
    )
    tables = Pass(*(np.zeros((rows, states)) for rows in (len(steps), len(steps), len(steps), states)))
    estimator._forward_backward(held, steps, *tables)
    return tables


def train(built: hmm.HiddenMarkovModel, data: list[np.ndarray], steps: int) -> hmm.HiddenMarkovModel:
    estimator = hmm.MaximumLikelihoodHMM(built, lagtime=1, reversible=False, accuracy=-np.inf, maxit=steps)
    return estimator.fit(data).fetch_model()


def log_likelihood(model: AdapterModel, sequence: np.ndarray) -> float:
    return build(model).compute_observation_likelihood(flat(sequence))


def viterbi(model: AdapterModel, sequence: np.ndarray) -> ArrayLike:
    return decode(build(model), flat(sequence))


def filter(model: AdapterModel, sequence: np.ndarray) -> ArrayLike:
    return e_step(build(model), flat(sequence)).alpha


def scaled_beta(model: AdapterModel, sequence: np.ndarray) -> ArrayLike:
    return e_step(build(model), flat(sequence)).beta


def posteriors(model: AdapterModel, sequence: np.ndarray) -> ArrayLike:
    return e_step(build(model), flat(sequence)).gamma


def expected_transitions(model: AdapterModel, sequence: np.ndarray) -> ArrayLike:
    return e_step(build(model), flat(sequence)).counts


def fit(model: AdapterModel, sequences: Sequence[np.ndarray], steps: int) -> AdapterModel:
    return read_back(train(build(model), [*map(flat, sequences)], steps), model)


def em_step(model: AdapterModel, sequences: Sequence[np.ndarray]) -> AdapterModel:
    return fit(model, sequences, 1)


def sample(model: AdapterModel, length: int, count: int, seed: int) -> list[tuple[ArrayLike, ArrayLike]]:
    built, firsts = build(model), np.random.default_rng(seed).choice(len(model.start), count, p=model.start)
    return [built.simulate(length, start=first)[::-1] for first in firsts]


def posterior_sample(model: AdapterModel, sequence: np.ndarray, count: int, seed: int) -> ArrayLike:
    alpha = e_step(build(model), flat(sequence)).alpha
    seeds = np.random.default_rng(seed).integers(2**31, size=count).tolist()
    return [util.sample_path(alpha, model.transition, T=len(alpha), seed=each) for each in seeds]


def stationary(model: AdapterModel) -> ArrayLike:
    return build(model).transition_model.stationary_distribution


def default_fit(model: AdapterModel, sequences: Sequence[np.ndarray], seed: int) -> tuple[AdapterModel, float]:
    data, states = [*map(flat, sequences)], len(model.start)
    if model.emission.family == "categorical":
        guess = hmm.init.discrete.random_guess(model.emission.probs.shape[1], states, seed=seed)
    else:
        np.random.seed(seed)  # noqa: NPY002 - its mixture draws from the global generator
        guess = hmm.init.gaussian.from_data(data, states, reversible=True)
    built = hmm.MaximumLikelihoodHMM(guess, lagtime=1).fit(data).fetch_model()
    return read_back(built, model), built.compute_observation_likelihood(data)


def round_trip(model: AdapterModel) -> AdapterModel:
    return read_back(pickle.loads(pickle.dumps(build(model))), model)


def prepare(operation: str, model: AdapterModel, sequences: Sequence[np.ndarray], steps: int = 1) -> Prepared:
    calls: dict[str, Callable[[hmm.HiddenMarkovModel, list[np.ndarray]], object]] = {
        "log_likelihood": lambda built, data: built.compute_observation_likelihood(data),
        "viterbi": lambda built, data: [decode(built, each) for each in data],
        "posteriors": lambda built, data: [e_step(built, each).gamma for each in data],
        "em_step": lambda built, data: train(built, data, 1),
        "fit": lambda built, data: train(built, data, steps),  # which ends by decoding
    }

    def read(result: Any) -> object:
        if operation == "fit":
            return read_back(result, copy.deepcopy(model)), result.hidden_state_trajectories
        return read_back(result, copy.deepcopy(model)) if operation == "em_step" else result

    return lambda: calls[operation](build(model), [*map(flat, sequences)]), read
