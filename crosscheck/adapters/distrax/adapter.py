"""distrax's HMM, with distrax's own distributions."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import distrax
import jax
import jax.numpy as jnp
import numpy as np

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from crosscheck.targets.worker.model import AdapterModel, Tables

jax.config.update("jax_disable_most_optimizations", True)  # each shape is compiled for a few calls

FAMILIES = ["categorical", "gaussian", "gaussian_mixture", "bernoulli", "gamma", "von_mises"]
DTYPE = "float64"
SAME_BY_DEFAULT = "filter scaled_beta posteriors viterbi batch_posteriors batch_log_likelihood sample"
TIMEOUT = 120
PACKAGES = ["distrax", "numpy", "jax", "jaxlib"]
BRIDGES = {
    "classes": "distrax.HMM under jit, with distrax's own distributions. Those of TensorFlow Probability, which it "
    "also takes, are not judged, nor is Multinomial, whose number of trials cannot change along a sequence.",
    "precision": "jax_enable_x64, except in distrax-defaults.",
    "tables": "forward() and backward() normalise each row, so they are judged as the filter and as a scaled beta.",
    "padding": "forward_backward() is mapped over the batch, with each sequence's length. viterbi() takes no length.",
}


def configure(dtype: str) -> None:
    global DTYPE
    DTYPE = dtype
    jax.config.update("jax_enable_x64", dtype == "float64")
    if dtype == "float32":  # the default, which is asked only for the likelihood
        globals().update(dict.fromkeys(SAME_BY_DEFAULT.split()))


def normal(covariance_type: str, means: jax.Array, covariances: jax.Array) -> Any:
    if covariance_type in ("full", "tied"):
        matrices = covariances[..., None, :, :] if covariance_type == "tied" else covariances
        return distrax.MultivariateNormalFullCovariance(
            means, jnp.broadcast_to(matrices, (*means.shape, means.shape[-1]))
        )
    variances = covariances[..., None] if covariance_type == "spherical" else covariances
    return distrax.MultivariateNormalDiag(means, jnp.broadcast_to(jnp.sqrt(variances), means.shape))


def emissions(family: str, covariance_type: str, tables: Tables) -> Any:
    if family == "categorical":
        return distrax.Categorical(probs=tables["probs"])
    if family == "bernoulli":
        return distrax.Independent(distrax.Bernoulli(probs=tables["probs"]), 1)
    if family == "gamma":
        return distrax.Independent(distrax.Gamma(tables["shapes"], tables["rates"]), 1)
    if family == "von_mises":
        return distrax.Independent(distrax.VonMises(tables["directions"], tables["concentrations"]), 1)
    normals = normal(covariance_type, tables["means"], tables["covariances"])
    if family == "gaussian":
        return normals
    return distrax.MixtureSameFamily(distrax.Categorical(probs=tables["weights"]), normals)


def build(kind: tuple[str, str], tables: Tables) -> distrax.HMM:
    start, moves = (distrax.Categorical(probs=tables[name]) for name in ("start", "transition"))
    return distrax.HMM(init_dist=start, trans_dist=moves, obs_dist=emissions(*kind, tables))


def split(model: AdapterModel) -> tuple[tuple[str, str], Tables]:
    """What a function is compiled for, and the numbers that it is then given."""
    tables = {name: value for name, value in vars(model.emission).items() if isinstance(value, np.ndarray)}
    kind = model.emission.family, getattr(model.emission, "covariance_type", "")
    return kind, {**tables, "start": model.start, "transition": model.transition}


@partial(jax.jit, static_argnums=(0, 1))
def call(method: str, kind: tuple[str, str], tables: Tables, sequence: np.ndarray) -> Any:
    return getattr(build(kind, tables), method)(sequence)


@partial(jax.jit, static_argnums=0)
def on_padded(kind: tuple[str, str], tables: Tables, batch: np.ndarray, lengths: np.ndarray) -> Any:
    return jax.vmap(build(kind, tables).forward_backward)(batch, lengths)


def filter(model: AdapterModel, sequence: np.ndarray) -> ArrayLike:
    return call("forward_backward", *split(model), sequence)[0]


def scaled_beta(model: AdapterModel, sequence: np.ndarray) -> ArrayLike:
    return call("forward_backward", *split(model), sequence)[1]


def posteriors(model: AdapterModel, sequence: np.ndarray) -> ArrayLike:
    return call("forward_backward", *split(model), sequence)[2]


def log_likelihood(model: AdapterModel, sequence: np.ndarray) -> float:
    return call("forward_backward", *split(model), sequence)[3]


def viterbi(model: AdapterModel, sequence: np.ndarray) -> ArrayLike:
    return call("viterbi", *split(model), sequence)


def batch_posteriors(model: AdapterModel, batch: np.ndarray, lengths: np.ndarray) -> ArrayLike:
    return on_padded(*split(model), batch, np.asarray(lengths))[2]


def batch_log_likelihood(model: AdapterModel, batch: np.ndarray, lengths: np.ndarray) -> ArrayLike:
    return on_padded(*split(model), batch, np.asarray(lengths))[3]


def sample(model: AdapterModel, length: int, count: int, seed: int) -> object:
    def draw(key: jax.Array) -> Any:
        return build(*split(model)).sample(seed=key, seq_len=length)

    paths, observations = jax.jit(jax.vmap(draw))(jax.random.split(jax.random.PRNGKey(seed), count))
    return list(zip(np.asarray(observations), np.asarray(paths)))
