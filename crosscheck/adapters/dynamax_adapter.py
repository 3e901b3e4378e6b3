"""dynamax."""

from __future__ import annotations

from typing import Any

import jax
import numpy as np
from dynamax import hidden_markov_model as dynamax

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_disable_most_optimizations", True)  # each shape is compiled for one call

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
TIMEOUT = 60
PACKAGES = ["dynamax", "numpy", "jax", "jaxlib"]
BRIDGES = {
    "classes": "The inference functions, which take a (steps, states) table of log densities. The table is "
    "crosscheck's own, so dynamax's emission models are judged only in CategoricalHMM's EM step.",
    "precision": "jax_enable_x64.",
    "priors": "Concentrations of 1 + 1e-15. The default is 1.1, and at exactly 1 the mode is undefined.",
    "fixed lag": "window_size is lag + 1, and each step is read from the last window that holds it.",
}
NEARLY_FLAT = 1 + 1e-15


def inputs(model: Any, sequence: Any) -> Any:
    return model.start, model.transition, model.log_densities(sequence)


def log_likelihood(model: Any, sequence: Any) -> Any:
    return dynamax.hmm_filter(*inputs(model, sequence)).marginal_loglik


def filter(model: Any, sequence: Any) -> Any:
    return dynamax.hmm_filter(*inputs(model, sequence)).filtered_probs


def posteriors(model: Any, sequence: Any) -> Any:
    return dynamax.hmm_smoother(*inputs(model, sequence)).smoothed_probs


def expected_transitions(model: Any, sequence: Any) -> Any:
    return dynamax.hmm_smoother(*inputs(model, sequence)).trans_probs


def viterbi(model: Any, sequence: Any) -> Any:
    return dynamax.hmm_posterior_mode(*inputs(model, sequence))


def fixed_lag(model: Any, sequence: Any, lag: int) -> Any:
    windows = np.asarray(dynamax.hmm_fixed_lag_smoother(*inputs(model, sequence), lag + 1).smoothed_probs)
    steps = np.arange(len(sequence))
    last = np.minimum(steps + lag, len(sequence) - 1)
    return windows[last, lag - (last - steps)]


def posterior_sample(model: Any, sequence: Any, count: int, seed: int) -> Any:
    keys = jax.random.split(jax.random.PRNGKey(seed), count)
    return jax.vmap(dynamax.hmm_posterior_sample, (0, None, None, None))(keys, *inputs(model, sequence))[1]


def em_step(model: Any, sequences: Any) -> Any:
    if model.emission.family != "categorical" or len({len(sequence) for sequence in sequences}) > 1:
        raise NotImplementedError("only CategoricalHMM is wired in, and it needs sequences of one length")
    states, symbols = model.emission.probs.shape
    names = "initial_probs_concentration", "transition_matrix_concentration", "emission_prior_concentration"
    hmm = dynamax.CategoricalHMM(states, 1, symbols, **dict.fromkeys(names, NEARLY_FLAT))
    parameters, properties = hmm.initialize(
        initial_probs=model.start, transition_matrix=model.transition, emission_probs=model.emission.probs[:, None]
    )
    fitted, _ = hmm.fit_em(parameters, properties, np.array(sequences)[..., None], num_iters=1, verbose=False)
    model.start, model.transition = fitted.initial.probs, fitted.transitions.transition_matrix
    model.emission.probs = fitted.emissions.probs[:, 0]
    return model
