"""Which of dynamax's calls are recorded, and what they mean. A call under jit or vmap has no values to record."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from dynamax.hidden_markov_model import HMM, HMMParameterSet

    from crosscheck.targets.recorder.recorder import Fields, Foreign

CALLS = ("marginal_log_prob", "filter", "smoother", "most_likely_states", "m_step")
STEP = ""

# For each class: the family, its covariance type, and each parameter's attribute.
MEANS, WEIGHTS = {"means": "means"}, {"weights": "weights", "means": "means"}
CLASSES: dict[str, tuple[str, str | None, dict[str, str]]] = {
    "CategoricalHMM": ("categorical", None, {"probs": "probs"}),
    "MultinomialHMM": ("multinomial", None, {"probs": "probs"}),
    "BernoulliHMM": ("bernoulli", None, {"probs": "probs"}),
    "PoissonHMM": ("poisson", None, {"rates": "rates"}),
    "GammaHMM": ("gamma", None, {"shapes": "concentration", "rates": "rate"}),
    "GaussianHMM": ("gaussian", "full", {**MEANS, "covariances": "covs"}),
    "DiagonalGaussianHMM": ("gaussian", "diag", {**MEANS, "covariances": "scale_diags"}),
    "SphericalGaussianHMM": ("gaussian", "spherical", {**MEANS, "covariances": "scales"}),
    "SharedCovarianceGaussianHMM": ("gaussian", "tied", {**MEANS, "covariances": "cov"}),
    "GaussianMixtureHMM": ("gaussian_mixture", "full", {**WEIGHTS, "covariances": "covs"}),
    "DiagonalGaussianMixtureHMM": ("gaussian_mixture", "diag", {**WEIGHTS, "covariances": "scale_diags"}),
    "LowRankGaussianHMM": ("gaussian", "full", MEANS),
    "LinearRegressionHMM": (
        "regression",
        "full",
        {"intercepts": "biases", "weights": "weights", "covariances": "covs"},
    ),
}
ALIASES = {"LinearAutoregressiveHMM": "LinearRegressionHMM"}  # it is given the earlier steps as its inputs


def owners() -> list[type]:
    base = getattr(sys.modules.get("dynamax.hidden_markov_model.models.abstractions"), "HMM", None)
    return [base] if base else []


def kind(hmm: HMM) -> object:
    return type(hmm).__name__, hmm.num_states


def class_name(parameters: HMMParameterSet) -> str:
    """The tuple of the emission's parameters says which class they are for."""
    name = type(getattr(parameters, "emissions", None)).__name__[len("Params") : -len("Emissions")]
    if name not in CLASSES:
        raise NotImplementedError(
            f"A {type(parameters).__name__} cannot be converted. Give the parameters of one of: {', '.join(CLASSES)}."
        )
    return name


def model_of(parameters: HMMParameterSet) -> Fields:
    family, kind, attributes = CLASSES[class_name(parameters)]
    tables = {}
    for name, attribute in attributes.items():
        table = np.array(getattr(parameters.emissions, attribute), dtype=float)
        if family in ("categorical", "multinomial") and table.shape[1] > 1:
            raise NotImplementedError(f"These {family} emissions have several variables, and ours have one.")
        if kind in ("full", "tied") and name == "covariances":
            table = (table + table.swapaxes(-1, -2)) / 2
        tables[name] = table**2 if "scale" in attribute else table if kind else table.reshape(len(table), -1)
    if family == "gaussian" and "covariances" not in tables:
        own = parameters.emissions
        diagonal, factors = np.array(own.cov_diag_factors, dtype=float), np.array(own.cov_low_rank_factors, dtype=float)
        tables["covariances"] = diagonal[..., None] * np.eye(diagonal.shape[1]) + factors @ factors.swapaxes(1, 2)
    return {
        "start": np.array(parameters.initial.probs, dtype=float),
        "transition": np.array(parameters.transitions.transition_matrix, dtype=float),
        "emission": {"family": family, **({"covariance_type": kind} if kind else {}), **tables},
    }


def describe(name: str, hmm: HMM, arguments: Fields, result: Foreign, has_raised: bool) -> Fields:
    import jax

    if name == "m_step":
        raise NotImplementedError("dynamax trains inside compiled code, where no step can be seen")
    parameters, given = arguments["params"], arguments["emissions"]
    leaves = jax.tree_util.tree_leaves((parameters, given, arguments["inputs"]))
    if any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
        raise NotImplementedError("it was called under jit or vmap, where there are no values yet")
    if ALIASES.get(type(hmm).__name__, type(hmm).__name__) != class_name(parameters):
        raise NotImplementedError(f"A {type(hmm).__name__} cannot be converted.")
    is_double = jax.numpy.zeros(1).dtype == np.float64 and all(np.asarray(leaf).dtype != np.float32 for leaf in leaves)
    values = np.asarray(given).reshape(len(given), -1)
    fields: Fields = {"values": values, "lengths": [len(values)], "model": model_of(parameters)}
    if fields["model"]["emission"]["family"] == "regression":
        fields["inputs"] = np.asarray(arguments["inputs"])
    answers = {
        "log_likelihood": result if name == "marginal_log_prob" else getattr(result, "marginal_loglik", None),
        "posteriors": getattr(result, "smoothed_probs", None),
        "filter": result.filtered_probs if name == "filter" and not has_raised else None,
        "viterbi": result if name == "most_likely_states" else None,
    }
    found = {check: np.asarray(answer) for check, answer in answers.items() if answer is not None}
    return {**fields, "dtype": "float64" if is_double else "float32", "answers": found}
