"""dynamax with no option set: its model classes, in float32, with their own priors."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
from dynamax import hidden_markov_model as dynamax

if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import SimpleNamespace

    from crosscheck.targets.worker.model import AdapterModel, Inputs

jax.config.update("jax_enable_x64", False)  # its default, whatever the environment says
jax.config.update("jax_disable_most_optimizations", True)  # each shape is compiled for one call

FAMILIES = ["categorical", "gaussian", "gaussian_mixture", "poisson", "multinomial", "bernoulli", "gamma", "regression"]
DTYPE = "float32"
TIMEOUT = 60
PACKAGES = ["dynamax", "numpy", "jax", "jaxlib"]
BRIDGES = {
    "defaults": "dynamax-defaults runs one model class a family, in float32, with the class's own priors. "
    "Diagonal and spherical Gaussians take standard deviations.",
    "lags": "LinearAutoregressiveHMM, with the given steps as prev_emissions. Beside inputs, the earlier steps are "
    "further inputs of a LinearRegressionHMM.",
}

# For each family and covariance type: the class, and for each parameter its argument and its attribute.
MEANS = {"means": ("emission_means", "means")}
WEIGHTS = {"weights": ("emission_weights", "weights"), **MEANS}
PROBS = {"probs": ("emission_probs", "probs")}
MATRICES = {"covariances": ("emission_covariances", "covs")}
DEVIATIONS = {"covariances": ("emission_scale_diags", "scale_diags")}
CLASSES: dict[str, tuple[str, dict[str, tuple[str, str]]]] = {
    "categorical": ("CategoricalHMM", PROBS),
    "multinomial": ("MultinomialHMM", PROBS),
    "bernoulli": ("BernoulliHMM", PROBS),
    "poisson": ("PoissonHMM", {"rates": ("emission_rates", "rates")}),
    "gamma": (
        "GammaHMM",
        {"shapes": ("emission_concentrations", "concentration"), "rates": ("emission_rates", "rate")},
    ),
    "full gaussian": ("GaussianHMM", {**MEANS, **MATRICES}),
    "diag gaussian": ("DiagonalGaussianHMM", {**MEANS, **DEVIATIONS}),
    "spherical gaussian": ("SphericalGaussianHMM", {**MEANS, "covariances": ("emission_scales", "scales")}),
    "tied gaussian": ("SharedCovarianceGaussianHMM", {**MEANS, "covariances": ("emission_covariance", "cov")}),
    "full gaussian_mixture": ("GaussianMixtureHMM", {**WEIGHTS, **MATRICES}),
    "diag gaussian_mixture": ("DiagonalGaussianMixtureHMM", {**WEIGHTS, **DEVIATIONS}),
    "full regression": ("LinearRegressionHMM", {"intercepts": ("emission_biases", "biases"), **MATRICES}),
}


def kind_of(emission: SimpleNamespace) -> str:
    kind = f"{getattr(emission, 'covariance_type', '')} {emission.family}".strip()
    if kind not in CLASSES:
        raise NotImplementedError(f"no {kind} emissions")
    return kind


def build(model: AdapterModel, sequences: Sequence[np.ndarray], inputs: Inputs) -> tuple[Any, ...]:
    """The compiled score and step, the parameters with their properties, and the data and inputs in their form."""
    emission, data = model.emission, np.array(sequences)
    name, parameters = CLASSES[kind_of(emission)]
    tables = {argument: getattr(emission, parameter) for parameter, (argument, _) in parameters.items()}
    tables = {argument: np.sqrt(table) if "scale" in argument else table for argument, table in tables.items()}
    sizes = next(
        getattr(emission, table) for table in ("means", "intercepts", "rates", "probs") if table in parameters
    ).shape
    if emission.family in ("categorical", "multinomial"):  # these have an axis for several variables
        tables, sizes = {"emission_probs": emission.probs[:, None]}, (sizes[0], 1, sizes[1])
        data = np.expand_dims(data, 2)
    if emission.family == "multinomial":
        trials = np.unique(data.sum(axis=-1))
        if len(trials) > 1:
            raise NotImplementedError("no multinomial emissions whose number of trials varies")
        sizes = (*sizes, int(trials[0]))
    if emission.family == "gamma":
        if sizes[1] > 1:
            raise NotImplementedError("no gamma emissions of several features")
        tables, sizes, data = {argument: table[:, 0] for argument, table in tables.items()}, sizes[:1], data[..., 0]
    if emission.family == "regression":
        name, sizes, tables["emission_weights"], data, inputs = as_regression(emission, data, inputs)
    tables.update(initial_probs=model.start, transition_matrix=model.transition)
    hmm, score, step = compiled(name, sizes)
    return (score, step, *hmm.initialize(**jax.device_put(tables)), data, inputs)


def as_regression(emission: SimpleNamespace, data: np.ndarray, inputs: Inputs) -> tuple[Any, ...]:
    """The class and its sizes, one table of weights, the steps after the given ones, and what they are regressed on."""
    (states, features), lags = emission.intercepts.shape, len(getattr(emission, "lag_weights", [()])[0])
    weights, regressors = ([], []) if inputs is None else ([emission.weights], [np.array(inputs)[:, lags:]])
    if lags:
        lagged = compiled("LinearAutoregressiveHMM", (states, features, lags))[0].compute_inputs
        weights += list(emission.lag_weights.swapaxes(0, 1))
        regressors.append(np.array([lagged(steps[lags:], steps[:lags]) for steps in data]))
    if not weights:
        raise NotImplementedError("no regression on nothing")
    table = np.concatenate(weights, axis=-1)
    kind = "LinearRegressionHMM", (states, table.shape[-1], features)
    kind = ("LinearAutoregressiveHMM", (states, features, lags)) if inputs is None else kind
    return (*kind, table, data[:, lags:], np.concatenate(regressors, axis=-1))


@lru_cache(maxsize=32)
def compiled(name: str, sizes: tuple[int, ...]) -> tuple[Any, ...]:
    hmm = getattr(dynamax, name)(*sizes)
    return hmm, jax.jit(hmm.marginal_log_prob), jax.jit(partial(hmm.fit_em, num_iters=1, verbose=False))


def log_likelihood(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> float:
    score, _, parameters, _, data, inputs = build(model, [sequence], None if inputs is None else [inputs])
    return score(parameters, data[0], None if inputs is None else inputs[0])


def em_step(model: AdapterModel, sequences: Sequence[np.ndarray], inputs: Inputs = None) -> AdapterModel:
    emission, kind = model.emission, kind_of(model.emission)
    if kind == "spherical gaussian":
        raise NotImplementedError("no exact M-step for spherical Gaussians: it takes 50 steps of Adam, under a prior")
    if len(set(map(len, sequences))) > 1:
        raise NotImplementedError("no EM on sequences of unequal lengths")
    _, step, parameters, properties, data, inputs = build(model, sequences, inputs)
    fitted, _ = step(parameters, properties, data, inputs)
    model.start, model.transition = fitted.initial.probs, fitted.transitions.transition_matrix
    for parameter, (_, attribute) in CLASSES[kind][1].items():
        table = np.array(getattr(fitted.emissions, attribute), dtype=float).reshape(getattr(emission, parameter).shape)
        setattr(emission, parameter, table**2 if "scale" in attribute else table)
    if kind == "full regression":
        count = emission.weights.shape[-1] if hasattr(emission, "weights") else 0
        on_inputs, on_lags = np.split(np.array(fitted.emissions.weights), [count], axis=-1)
        if count:
            emission.weights = on_inputs
        if on_lags.size:
            emission.lag_weights = on_lags.reshape(*emission.intercepts.shape, -1, on_lags.shape[1]).swapaxes(1, 2)
    return model
