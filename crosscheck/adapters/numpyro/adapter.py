"""An HMM written as a NumPyro model, with its states enumerated."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.contrib import funsor
from numpyro.contrib.control_flow import scan

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import ArrayLike

    from crosscheck.targets.worker.model import AdapterModel, Inputs, Tables

jax.config.update("jax_disable_most_optimizations", True)  # each shape is compiled for a few calls

FAMILIES = [
    "categorical",
    "gaussian",
    "poisson",
    "bernoulli",
    "exponential",
    "gamma",
    "lognormal",
    "student_t",
    "negative_binomial",
    "von_mises",
]
TRANSITIONS = ["constant", "logistic", "periodic"]
DTYPE = "float64"
CONVENTIONS = ["no-slope-at-zero"]
UNROLLED = {"max_steps": 12, "transitions": ["constant"]}
LIMITS = {
    "viterbi": UNROLLED,
    "posterior_sample": UNROLLED,
    "gradient": {"transitions": ["constant"]},
    "sample": {"transitions": ["constant"]},
}
TIMEOUT = 180
PACKAGES = ["numpyro", "funsor", "numpy", "jax", "jaxlib"]
BRIDGES = {
    "model": "NumPyro has no HMM class. The model is a scan over the steps, as in its example on enumeration, and "
    "every row of the first step's matrix is the start. The likelihood is contrib.funsor.log_density().",
    "families": "scan is documented as experimental, and as not taking every distribution. It raises on an "
    "enumerated MixtureSameFamily, and on a Multinomial whose number of trials changes, so those are not judged.",
    "paths": "infer_discrete() does not take scan, so it gets a loop over markov(), on short sequences.",
    "precision": "enable_x64(), except in numpyro-defaults.",
    "jit": "As in the samplers, the density is compiled. That skips the checks on parameters, so the likelihood of a "
    "sequence of up to 3 steps is not compiled.",
    "gradient": "jax.grad of the log density, in the model's own parameters.",
}


def configure(dtype: str) -> None:
    global DTYPE
    DTYPE = dtype
    numpyro.enable_x64(dtype == "float64")
    if dtype == "float32":  # the default, which is asked only for the likelihood
        globals().update(viterbi=None, posterior_sample=None, sample=None, gradient=None)


def emission(kind: tuple[str, str], tables: Tables, state: jax.Array) -> Any:
    family, covariance_type = kind
    own = {name: jnp.asarray(table)[state] for name, table in tables.items()}
    if family == "categorical":
        return dist.Categorical(own["probs"])
    if covariance_type in ("full", "tied"):
        return dist.MultivariateNormal(own["means"], (tables if covariance_type == "tied" else own)["covariances"])
    if covariance_type == "spherical":
        own["covariances"] = own["covariances"][..., None]
    features = {
        "gaussian": lambda t: dist.Normal(t["means"], jnp.sqrt(t["covariances"])),
        "poisson": lambda t: dist.Poisson(t["rates"]),
        "bernoulli": lambda t: dist.Bernoulli(t["probs"]),
        "exponential": lambda t: dist.Exponential(t["rates"]),
        "gamma": lambda t: dist.Gamma(t["shapes"], t["rates"]),
        "lognormal": lambda t: dist.LogNormal(t["log_means"], jnp.sqrt(t["log_variances"])),
        "student_t": lambda t: dist.StudentT(t["dofs"], t["locations"], t["scales"]),
        "negative_binomial": lambda t: dist.NegativeBinomial2(t["means"], t["sizes"]),
        "von_mises": lambda t: dist.VonMises(t["directions"], t["concentrations"]),
    }
    return features[family](own).to_event(1)


def split(model: AdapterModel) -> tuple[tuple[str, str], Tables]:
    """What a function is compiled for, and the emission's numbers."""
    tables = {name: value for name, value in vars(model.emission).items() if isinstance(value, np.ndarray)}
    return (model.emission.family, getattr(model.emission, "covariance_type", "")), tables


def scanned(kind: tuple[str, str], tables: Tables, start: Any, moves: Any, sequence: Any, steps: int) -> Any:
    def step(before: jax.Array, given: Any) -> Any:
        matrix, value = given
        state = numpyro.sample("state", dist.Categorical(matrix[before]))
        return state, (numpyro.sample("value", emission(kind, tables, state), obs=value), state)

    square = (len(start), len(start))
    matrices = jnp.concatenate([jnp.broadcast_to(start, (1, *square)), jnp.broadcast_to(moves, (steps - 1, *square))])
    return scan(step, 0, (matrices, sequence))[1]


def score(kind: tuple[str, str], tables: Tables, start: Any, moves: Any, sequence: Any) -> Any:
    enumerated = funsor.enum(funsor.config_enumerate(scanned), first_available_dim=-1)
    return funsor.log_density(enumerated, (kind, tables, start, moves, sequence, len(sequence)), {}, {})[0]


compiled_score = jax.jit(score, static_argnums=0)
compiled_slopes = jax.jit(jax.grad(score, argnums=(1, 2, 3)), static_argnums=0)


def log_likelihood(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> float:
    moves = model.transition if isinstance(model.transition, np.ndarray) else model.matrices(sequence, inputs)
    return (score if len(sequence) <= 3 else compiled_score)(*split(model), model.start, moves, sequence)


def gradient(model: AdapterModel, sequences: Sequence[np.ndarray]) -> AdapterModel:
    slopes = [compiled_slopes(*split(model), model.start, model.transition, sequence) for sequence in sequences]
    tables, model.start, model.transition = jax.tree.map(lambda *each: np.sum(each, axis=0), *slopes)
    vars(model.emission).update(tables)
    return model


def path(model: AdapterModel, sequence: np.ndarray, temperature: int, key: Any = None) -> jax.Array:
    def looped() -> list[jax.Array]:
        states: list[jax.Array] = []
        for t in funsor.markov(range(len(sequence))):
            row = jnp.asarray(model.transition)[states[-1]] if t else jnp.asarray(model.start)
            states.append(numpyro.sample(f"state_{t}", dist.Categorical(row)))
            numpyro.sample(f"value_{t}", emission(*split(model), states[-1]), obs=sequence[t])
        return states

    return jnp.stack(funsor.infer_discrete(funsor.config_enumerate(looped), -1, temperature, key)())


def viterbi(model: AdapterModel, sequence: np.ndarray) -> ArrayLike:
    return path(model, sequence, temperature=0)


def keys(seed: int, count: int) -> jax.Array:
    return jax.random.split(jax.random.PRNGKey(seed), count)


def posterior_sample(model: AdapterModel, sequence: np.ndarray, count: int, seed: int) -> ArrayLike:
    return jax.jit(jax.vmap(partial(path, model, sequence, 1)))(keys(seed, count))


def sample(model: AdapterModel, length: int, count: int, seed: int) -> object:
    def draw(key: jax.Array) -> Any:
        return numpyro.handlers.seed(scanned, key)(*split(model), model.start, model.transition, None, length)

    return list(zip(*map(np.asarray, jax.jit(jax.vmap(draw))(keys(seed, count)))))
