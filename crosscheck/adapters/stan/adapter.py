"""Stan, through CmdStanPy."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import cmdstanpy
import numpy as np

if TYPE_CHECKING:
    from collections.abc import Sequence

    from crosscheck.targets.worker.model import AdapterModel, Inputs, Tables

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
    "regression",
    "product",
    "zero_inflated",
]
LIMITS = {"gradient": {"families": ["categorical", "gaussian", "poisson"], "covariance_types": ["diag"]}}
TIMEOUT = 60
PACKAGES = ["cmdstanpy", "numpy"]
BRIDGES = {
    "densities": "The three hmm_ functions take a (states, steps) table of log densities, which is crosscheck's own. "
    "For the gradient, the program makes it with log, normal_lpdf or poisson_lpmf.",
    "gradient": "log_prob, on parameters that are declared without constraints, summed over the sequences.",
    "precision": "sig_figs=18.",
    "paths": "Stan counts states and symbols from 1.",
    "compiler": "The program is compiled with -O0, which saves minutes.",
}

LIKELIHOOD, POSTERIORS, PATH = 1, 2, 3  # the program's tasks
SLOPES = {"categorical": (4, "probs"), "gaussian": (5, "means"), "poisson": (6, "rates")}
NO_PARAMETERS: Tables = {"rho": [], "Gamma": [], "theta": [], "variances": [], "unused": 0}


def compiled() -> cmdstanpy.CmdStanModel:
    """Once for each environment and text of the program."""
    source = Path(__file__).with_name("hmm.stan")
    program = Path(sys.prefix, "programs", f"hmm_{hashlib.sha256(source.read_bytes()).hexdigest()[:16]}")
    program.parent.mkdir(exist_ok=True)
    os.environ["CPPFLAGS"] = os.environ.get("CPPFLAGS", "") + " -O0"  # conda's -O2 here would override make's O=0
    with program.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            # In a new folder, or make would trust the half-written files of an interrupted build.
            with tempfile.TemporaryDirectory(dir=program.parent) as folder:
                Path(cmdstanpy.compile_stan_file(shutil.copy(source, folder))).replace(program)
    return cmdstanpy.CmdStanModel(exe_file=program)


PROGRAM = compiled()


def data(task: int, model: AdapterModel, steps: int, **given: object) -> Tables:
    unused = {"D": 1, "log_densities": [], "symbols": [], "values": [], "counts": []}
    chain = {"K": len(model.start), "start": model.start, "transition": model.transition}
    return {"task": task, "T": steps, **chain, **unused, **given}


def with_table(task: int, model: AdapterModel, sequence: np.ndarray, inputs: Inputs) -> Tables:
    table = model.log_densities(sequence, inputs)
    return data(task, model, len(table), log_densities=table.T)


def generated(given: Tables, name: str, count: int = 1, seed: int = 0) -> np.ndarray:
    fit = PROGRAM.sample(
        given, chains=1, iter_sampling=count, fixed_param=True, seed=seed, sig_figs=18, show_progress=False
    )
    return fit.stan_variable(name)


def log_likelihood(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> float:
    return PROGRAM.log_prob(NO_PARAMETERS, with_table(LIKELIHOOD, model, sequence, inputs), sig_figs=18)["lp__"][0]


def posteriors(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> np.ndarray:
    return generated(with_table(POSTERIORS, model, sequence, inputs), "posteriors")[0].T


def posterior_sample(
    model: AdapterModel, sequence: np.ndarray, count: int, seed: int, inputs: Inputs = None
) -> np.ndarray:
    return generated(with_table(PATH, model, sequence, inputs), "path", count, seed) - 1


def gradient(model: AdapterModel, sequences: Sequence[np.ndarray]) -> AdapterModel:
    emission = model.emission
    task, name = SLOPES[emission.family]
    theta, variances = getattr(emission, name), getattr(emission, "covariances", np.empty((0, 0)))
    if name != "means" and not theta.all():
        raise NotImplementedError("a log density of -inf has no slope to pass on")
    point = {"rho": model.start, "Gamma": model.transition, "theta": theta, "variances": variances}
    slopes = 0
    for x in sequences:
        observed = {"probs": {"symbols": x + 1}, "means": {"values": x}, "rates": {"counts": x}}[name]
        given = data(task, model, len(x), D=theta.shape[1], **observed)
        slopes += PROGRAM.log_prob({**point, "unused": 0}, given, sig_figs=18).to_numpy(float)[0, 1:]
    flat = np.split(slopes, np.cumsum([table.size for table in point.values()]))
    for table, part in zip(point.values(), flat):
        table[...] = part.reshape(table.shape, order="F")
    return model
