"""dynamax."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
from dynamax import hidden_markov_model as dynamax

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from numpy.typing import ArrayLike

    from crosscheck.targets.worker.model import AdapterModel, Inputs, Prepared, Tables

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
    "lognormal",
    "regression",
]
TRANSITIONS = ["constant", "logistic", "periodic"]
LIMITS = {"em_step": {"families": ["categorical"], "transitions": ["constant"]}}
TIMEOUT = 60
PACKAGES = ["dynamax", "numpy", "jax", "jaxlib"]
BRIDGES = {
    "classes": "The inference functions, which take a (steps, states) table of log densities. The table is "
    "crosscheck's own, so dynamax's emission models are judged in CategoricalHMM's EM step, and by dynamax-defaults.",
    "changing transitions": "The (steps - 1, states, states) matrices that the inference functions take. No class "
    "trains them.",
    "precision": "jax_enable_x64.",
    "priors": "EM always has a Dirichlet prior, 1.1 by default, so it is judged only under given priors.",
    "fixed lag": "window_size is lag + 1, and each step is read from the last window that holds it.",
}


def tables(model: AdapterModel, sequence: np.ndarray, inputs: Inputs) -> tuple[np.ndarray, ...]:
    moves = model.transition if isinstance(model.transition, np.ndarray) else model.matrices(sequence, inputs)
    if not len(moves):
        raise NotImplementedError("a sequence of one step has no matrices to give")
    return model.start, moves, model.log_densities(sequence, inputs)


def log_likelihood(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> float:
    return dynamax.hmm_filter(*tables(model, sequence, inputs)).marginal_loglik


def filter(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> ArrayLike:
    return dynamax.hmm_filter(*tables(model, sequence, inputs)).filtered_probs


def posteriors(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> ArrayLike:
    return dynamax.hmm_smoother(*tables(model, sequence, inputs)).smoothed_probs


def expected_transitions(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> ArrayLike:
    pairs = dynamax.hmm_smoother(*tables(model, sequence, inputs)).trans_probs
    return pairs if pairs.ndim == 2 else pairs.sum(axis=0)


def viterbi(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> object:
    return dynamax.hmm_posterior_mode(*tables(model, sequence, inputs))


def fixed_lag(model: AdapterModel, sequence: np.ndarray, lag: int, inputs: Inputs = None) -> ArrayLike:
    windows = np.asarray(dynamax.hmm_fixed_lag_smoother(*tables(model, sequence, inputs), lag + 1).smoothed_probs)
    steps = np.arange(len(windows))
    last = np.minimum(steps + lag, len(windows) - 1)
    return windows[last, lag - (last - steps)]


def posterior_sample(
    model: AdapterModel, sequence: np.ndarray, count: int, seed: int, inputs: Inputs = None
) -> ArrayLike:
    keys = jax.random.split(jax.random.PRNGKey(seed), count)
    return jax.vmap(dynamax.hmm_posterior_sample, (0, None, None, None))(keys, *tables(model, sequence, inputs))[1]


def em_step(model: AdapterModel, sequences: Sequence[np.ndarray], priors: Tables | None = None) -> AdapterModel:
    names = {
        "start": "initial_probs_concentration",
        "transition": "transition_matrix_concentration",
        "probs": "emission_prior_concentration",
    }
    if not priors or set(priors) != set(names) or not model.transition.all() or len(set(map(len, sequences))) > 1:
        raise NotImplementedError("EM needs a Dirichlet prior on every entry, and sequences of one length")
    states, symbols = model.emission.probs.shape
    hmm = dynamax.CategoricalHMM(states, 1, symbols, **{names[name]: value for name, value in priors.items()})
    parameters, properties = hmm.initialize(
        initial_probs=model.start, transition_matrix=model.transition, emission_probs=model.emission.probs[:, None]
    )
    fitted, _ = hmm.fit_em(parameters, properties, np.array(sequences)[..., None], num_iters=1, verbose=False)
    model.start, model.transition = fitted.initial.probs, fitted.transitions.transition_matrix
    model.emission.probs = fitted.emissions.probs[:, 0]
    return model


def prepare(
    operation: str, model: AdapterModel, sequences: Sequence[np.ndarray], inputs: Inputs = None, steps: int = 1
) -> Prepared:
    """Densities and inference in one compiled function, mapped over the sequences."""
    jax.config.update("jax_disable_most_optimizations", False)
    if inputs or model.emission.family == "regression":
        return prepare_series(operation, model, sequences[0], inputs and inputs[0])
    emission, lengths = model.emission, np.array([len(sequence) for sequence in sequences])
    categorical, ragged = emission.family == "categorical", lengths.min() < lengths.max()
    if not categorical and (emission.family, emission.covariance_type) != ("gaussian", "diag"):
        raise NotImplementedError("timed with categorical and diagonal Gaussian emissions only")
    if ragged and operation in ("viterbi", "em_step", "fit"):
        raise NotImplementedError("padding would change the answer")

    def padded() -> np.ndarray:
        if not ragged:
            return np.stack(sequences) if len(sequences) > 1 else sequences[0][None]
        rows = np.zeros((len(sequences), lengths.max(), *sequences[0].shape[1:]), sequences[0].dtype)
        for row, sequence in zip(rows, sequences):
            row[: len(sequence)] = sequence
        return rows

    def table(tables: dict[str, jax.Array], x: jax.Array, length: jax.Array) -> jax.Array:
        if categorical:
            logs = jnp.log(tables["probs"]).T[x]
        else:
            variances = tables["covariances"]
            logs = -0.5 * ((x[:, None] - tables["means"]) ** 2 / variances + jnp.log(2 * np.pi * variances)).sum(-1)
        return jnp.where(jnp.arange(len(x))[:, None] < length, logs, 0) if ragged else logs

    def run(start: jax.Array, transition: jax.Array, tables: dict[str, jax.Array], data: jax.Array) -> object:
        def each(infer: Callable[..., object], at: Any) -> Any:
            chain = at["start"], at["transition"]
            return jax.vmap(lambda x, length: infer(*chain, table(at["emission"], x, length)))(data, lengths)

        def step(at: Any) -> object:
            return maximised(each(dynamax.hmm_smoother, at), tables, data)

        def fit_and_decode(at: Any) -> object:
            fitted = jax.lax.fori_loop(0, steps, lambda _, old: step(old), at)
            return fitted, each(dynamax.hmm_posterior_mode, fitted)

        operations: dict[str, Callable[[Any], object]] = {
            "log_likelihood": lambda at: each(dynamax.hmm_filter, at).marginal_loglik,
            "viterbi": lambda at: each(dynamax.hmm_posterior_mode, at),
            "posteriors": lambda at: each(dynamax.hmm_smoother, at).smoothed_probs,
            "em_step": step,
            "fit": fit_and_decode,
        }
        return operations[operation]({"start": start, "transition": transition, "emission": tables})

    tables = {name: value for name, value in vars(emission).items() if isinstance(value, np.ndarray)}
    compiled = jax.jit(run)

    def read(result: Any) -> object:
        if operation in ("viterbi", "posteriors"):
            return [rows[:length] for rows, length in zip(np.asarray(result), lengths)]
        return result

    return lambda: jax.block_until_ready(compiled(model.start, model.transition, tables, padded())), read


def prepare_series(operation: str, model: AdapterModel, sequence: np.ndarray, inputs: Inputs) -> Prepared:
    """One sequence of one feature, under a regression or logistic transitions."""
    emission, chain, x = model.emission, model.transition, sequence[:, 0]
    lags = len(getattr(emission, "lag_weights", [()])[0])
    names = [name for name in ("means", "intercepts", "weights", "lag_weights") if hasattr(emission, name)]
    slopes = [getattr(emission, name).reshape(len(model.start), -1) for name in names]

    def design() -> np.ndarray:
        columns = [np.ones(len(x) - lags), *[inputs] * hasattr(emission, "weights")]
        return np.column_stack([*columns, *(x[lags - lag : -lag] for lag in range(1, lags + 1))])

    def run(start: jax.Array, moves: Any, slopes: jax.Array, variances: jax.Array, *data: jax.Array) -> object:
        x, design, inputs = data
        logs = -0.5 * ((x[:, None] - design @ slopes.T) ** 2 / variances + jnp.log(2 * np.pi * variances))
        if isinstance(moves, tuple):
            moves = jax.nn.softmax(moves[0] + jnp.einsum("ijc,tc->tij", moves[1], inputs[1:]))
        if operation == "log_likelihood":
            return dynamax.hmm_filter(start, moves, logs).marginal_loglik
        if operation == "viterbi":
            return dynamax.hmm_posterior_mode(start, moves, logs)
        found = dynamax.hmm_smoother(start, moves, logs)
        if operation == "posteriors":
            return found.smoothed_probs
        weights = found.smoothed_probs.T
        new = jax.vmap(lambda own: jnp.linalg.solve(design.T * own @ design, design.T * own @ x))(weights)
        variances = (weights * (x - new @ design.T) ** 2).sum(1) / weights.sum(1)
        return found.initial_probs, found.trans_probs / found.trans_probs.sum(1)[:, None], new, variances

    def read(result: Any) -> object:
        if operation != "em_step":
            return [result]
        model.start, model.transition, new, variances = map(np.asarray, result)
        parts = np.split(new, np.cumsum([table.shape[1] for table in slopes])[:-1], axis=1)
        for name, table in zip([*names, "covariances"], [*parts, variances]):
            setattr(emission, name, table.reshape(getattr(emission, name).shape))
        return model

    moves = chain if isinstance(chain, np.ndarray) else (chain.intercepts, chain.weights)
    given = model.start, moves, np.hstack(slopes), emission.covariances.ravel(), x[lags:]
    compiled = jax.jit(run)
    return lambda: jax.block_until_ready(compiled(*given, design(), inputs)), read


def maximised(posterior: dynamax.HMMPosterior, tables: dict[str, jax.Array], data: jax.Array) -> object:
    """A maximum-likelihood M-step, for timing only: dynamax's own always has a prior."""
    weights = posterior.smoothed_probs.reshape(-1, posterior.smoothed_probs.shape[-1])
    mass, moves = weights.sum(0)[:, None], posterior.trans_probs.sum(0)
    if "probs" in tables:
        emission = {"probs": jax.ops.segment_sum(weights, data.ravel(), tables["probs"].shape[1]).T / mass}
    else:
        x = data.reshape(len(weights), -1)
        means = weights.T @ x / mass
        emission = {"means": means, "covariances": weights.T @ x**2 / mass - means**2}
    return {"start": posterior.initial_probs.mean(0), "transition": moves / moves.sum(1)[:, None], "emission": emission}
