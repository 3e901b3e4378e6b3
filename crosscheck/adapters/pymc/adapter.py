"""PyMC, with pymc-extras."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pymc as pm
import pytensor
from pymc_extras import marginalize
from pymc_extras.distributions import DiscreteMarkovChain

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from crosscheck.targets.worker.model import AdapterModel, Tables

pytensor.config.cxx = ""
# In Python, but not in the default C, a fused 1 / x is rounded to float32.
MODE = pytensor.compile.get_default_mode().excluding("fusion")

# For each family: its distribution, and that one's arguments from the parameters of each step's state.
EMISSIONS: dict[str, Callable[..., tuple[Any, Tables]]] = {
    "categorical": lambda probs: (pm.Categorical, {"p": probs}),
    "gaussian": lambda means, covariances: (pm.Normal, {"mu": means, "sigma": pm.math.sqrt(covariances)}),
    "poisson": lambda rates: (pm.Poisson, {"mu": rates}),
    "bernoulli": lambda probs: (pm.Bernoulli, {"p": probs}),
    "exponential": lambda rates: (pm.Exponential, {"lam": rates}),
    "gamma": lambda shapes, rates: (pm.Gamma, {"alpha": shapes, "beta": rates}),
    "lognormal": lambda log_means, log_variances: (
        pm.LogNormal,
        {"mu": log_means, "sigma": pm.math.sqrt(log_variances)},
    ),
    "student_t": lambda dofs, locations, scales: (pm.StudentT, {"nu": dofs, "mu": locations, "sigma": scales}),
    "negative_binomial": lambda means, sizes: (pm.NegativeBinomial, {"mu": means, "alpha": sizes}),
    "von_mises": lambda directions, concentrations: (pm.VonMises, {"mu": directions, "kappa": concentrations}),
}

FAMILIES = list(EMISSIONS)
COVARIANCE_TYPES = ["diag"]
TIMEOUT = 90
PACKAGES = ["pymc", "pymc-extras", "pytensor", "numpy"]
BRIDGES = {
    "model": "A DiscreteMarkovChain indexes the parameters of an observed variable, and marginalize() sums it out.",
    "parameters": "Each table is a pm.Flat, which adds nothing to the log density and has no transform. "
    "A variance is given as its square root.",
    "gradient": "compile_dlogp, summed over the sequences.",
    "backend": 'cxx="", so that the rewritten graph runs in Python and no shape waits for a C compiler. '
    "Operations are not fused, which in Python would cost digits that the default backend keeps.",
}


def tables_of(model: AdapterModel) -> Tables:
    emission = {name: table for name, table in vars(model.emission).items() if isinstance(table, np.ndarray)}
    return {"start": model.start, "transition": model.transition, **emission}


def declare(family: str, tables: Tables, steps: int, observed: np.ndarray | None = None) -> tuple[Any, Any]:
    start = pm.Categorical.dist(p=tables.pop("start"))
    chain = DiscreteMarkovChain("chain", P=tables.pop("transition"), init_dist=start, shape=(steps,))
    distribution, arguments = EMISSIONS[family](**{name: table[chain] for name, table in tables.items()})
    return distribution("observed", **arguments, observed=observed), chain


def marginal(model: AdapterModel, sequence: np.ndarray) -> pm.Model:
    with pm.Model() as joint:
        free = {name: pm.Flat(name, shape=table.shape) for name, table in tables_of(model).items()}
        declare(model.emission.family, free, len(sequence), sequence)
    return marginalize(joint, ["chain"])


def log_likelihood(model: AdapterModel, sequence: np.ndarray) -> float:
    return float(marginal(model, sequence).compile_logp(mode=MODE)(tables_of(model)))


def gradient(model: AdapterModel, sequences: Sequence[np.ndarray]) -> AdapterModel:
    tables, slopes = tables_of(model), 0
    for sequence in sequences:
        summed_out = marginal(model, sequence)
        slopes += summed_out.compile_dlogp([summed_out[name] for name in tables], mode=MODE)(tables)
    for table, part in zip(tables.values(), np.split(slopes, np.cumsum([table.size for table in tables.values()]))):
        table[...] = part.reshape(table.shape)
    return model


def sample(model: AdapterModel, length: int, count: int, seed: int) -> object:
    with pm.Model():
        tables = {name: pytensor.tensor.as_tensor(table) for name, table in tables_of(model).items()}
        variables = declare(model.emission.family, tables, length)
    draws = pm.draw(list(variables), draws=count, random_seed=seed)
    return list(zip(*draws)) if count > 1 else [draws]
