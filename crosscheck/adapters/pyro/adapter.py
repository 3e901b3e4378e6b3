"""Pyro's DiscreteHMM."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pyro.distributions as dist
import torch

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import ArrayLike

    from crosscheck.targets.worker.model import AdapterModel, Tables

torch.set_num_threads(1)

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
    "student_t",
    "negative_binomial",
    "von_mises",
]
DTYPE = "float64"
CONVENTIONS = ["transition-before-first-emission", "gradient-of-normalised-rows", "no-slope-at-zero"]
LIMITS = {"filter": {"max_steps": 250}}
TIMEOUT = 120
PACKAGES = ["pyro-ppl", "numpy", "torch"]
BRIDGES = {
    "classes": "DiscreteHMM. Its sample() gives no path, so it is not judged.",
    "logits": "DiscreteHMM takes logits, and the emissions get logits too: torch keeps probs an epsilon from 0 and 1.",
    "precision": "torch's default dtype is set to float64, except in pyro-defaults.",
    "filter": "filter() gives the last step alone, so it is called on each prefix.",
    "gradient": "By autograd, through the logits to the model's own parameters.",
}


def configure(dtype: str) -> None:
    global DTYPE
    DTYPE = dtype
    torch.set_default_dtype(getattr(torch, dtype))
    if dtype == "float32":  # the default, which is asked only for the likelihood
        globals().update(filter=None, gradient=None)


def tensor(values: np.ndarray) -> torch.Tensor:
    return torch.tensor(values, dtype=torch.get_default_dtype())


def normal(covariance_type: str, means: torch.Tensor, covariances: torch.Tensor) -> Any:
    if covariance_type in ("full", "tied"):
        return dist.MultivariateNormal(means, covariances.unsqueeze(-3) if covariance_type == "tied" else covariances)
    variances = covariances[..., None] if covariance_type == "spherical" else covariances
    return dist.Normal(means, variances.sqrt()).to_event(1)


def emissions(model: AdapterModel, tables: Tables, sequence: np.ndarray) -> Any:
    family = model.emission.family
    if family == "categorical":
        return dist.Categorical(logits=tables["probs"].log())
    if family == "multinomial":  # the total is only an upper bound on what log_prob() accepts
        return dist.Multinomial(int(sequence.sum(axis=1).max()), logits=tables["probs"].log())
    if family in ("gaussian", "gaussian_mixture"):
        normals = normal(model.emission.covariance_type, tables["means"], tables["covariances"])
        if family == "gaussian":
            return normals
        return dist.MixtureSameFamily(dist.Categorical(logits=tables["weights"].log()), normals)
    if family == "bernoulli" and np.isin(model.emission.probs, (0, 1)).any():
        raise NotImplementedError("a certain outcome has no finite logit")
    if family == "negative_binomial" and (model.emission.means == 0).any():
        raise NotImplementedError("a mean of 0 has no finite logit")
    features = {
        "poisson": lambda t: dist.Poisson(t["rates"]),
        "bernoulli": lambda t: dist.Bernoulli(logits=t["probs"].logit()),
        "exponential": lambda t: dist.Exponential(t["rates"]),
        "gamma": lambda t: dist.Gamma(t["shapes"], t["rates"]),
        "lognormal": lambda t: dist.LogNormal(t["log_means"], t["log_variances"].sqrt()),
        "student_t": lambda t: dist.StudentT(t["dofs"], t["locations"], t["scales"]),
        "negative_binomial": lambda t: dist.NegativeBinomial(t["sizes"], logits=(t["means"] / t["sizes"]).log()),
        "von_mises": lambda t: dist.VonMises(t["directions"], t["concentrations"]),
    }
    return features[family](tables).to_event(1)


def tables_of(model: AdapterModel) -> Tables:
    tables = {**vars(model.emission), "start": model.start, "transition": model.transition}
    return {name: tensor(table) for name, table in tables.items() if isinstance(table, np.ndarray)}


def build(model: AdapterModel, tables: Tables, sequence: np.ndarray) -> dist.DiscreteHMM:
    return dist.DiscreteHMM(tables["start"].log(), tables["transition"].log(), emissions(model, tables, sequence))


def log_likelihood(model: AdapterModel, sequence: np.ndarray) -> float:
    return build(model, tables_of(model), sequence).log_prob(tensor(sequence)).item()


def filter(model: AdapterModel, sequence: np.ndarray) -> ArrayLike:
    hmm, data = build(model, tables_of(model), sequence), tensor(sequence)
    return [hmm.filter(data[: t + 1]).probs.numpy() for t in range(len(data))]


def gradient(model: AdapterModel, sequences: Sequence[np.ndarray]) -> AdapterModel:
    tables = {name: table.requires_grad_() for name, table in tables_of(model).items()}
    for sequence in sequences:
        build(model, tables, sequence).log_prob(tensor(sequence)).backward()
    for name, table in tables.items():
        setattr(model if name in ("start", "transition") else model.emission, name, table.grad.numpy())
    return model
