"""statsmodels' Markov switching regression."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from statsmodels.tsa.regime_switching.markov_regression import MarkovRegression

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import ArrayLike

    from crosscheck.targets.worker.model import AdapterModel, Inputs, Prepared

FAMILIES = ["gaussian", "regression"]
TRANSITIONS = ["constant", "logistic", "periodic"]
LIMITS = {"max_features": 1, "min_states": 2}
PACKAGES = ["statsmodels", "numpy", "scipy"]
BRIDGES = {
    "classes": "MarkovRegression, with the earlier steps among exog, as its documentation shows for lags. "
    "MarkovAutoregression is another model, whose mean depends on earlier states.",
    "start": "Two transitions come between initialize_known() and the first observation. It is given the distribution "
    "that they turn into the start. Where there is none, a column of exog_tvtp sets the first step's rows to it.",
    "periodic transitions": "exog_tvtp has a column for each phase.",
}


def build(model: AdapterModel, sequence: np.ndarray, inputs: Inputs) -> tuple[MarkovRegression, np.ndarray]:
    """The model of this one sequence, and its vector of parameters."""
    emission, states = model.emission, len(model.start)
    lags, values = len(getattr(emission, "lag_weights", [()])[0]), np.ravel(sequence)
    columns = [np.ones(len(values) - lags)]
    slopes = [emission.means if emission.family == "gaussian" else emission.intercepts]
    if hasattr(emission, "weights"):
        columns, slopes = [*columns, inputs[lags:]], [*slopes, emission.weights[:, 0]]
    for lag in range(1, lags + 1):
        columns, slopes = [*columns, values[lags - lag : -lag]], [*slopes, emission.lag_weights[:, lag - 1, 0]]
    before, covariates, moves = chain(model, np.arange(lags, len(values)), inputs)
    built = MarkovRegression(
        values[lags:], states, trend="n", exog=np.column_stack(columns), exog_tvtp=covariates, switching_variance=True
    )
    built.initialize_known(before)
    variances = np.broadcast_to(np.ravel(emission.covariances), states)
    return built, np.concatenate([moves, np.hstack(slopes).T.ravel(), variances])


def chain(model: AdapterModel, steps: np.ndarray, inputs: Inputs) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
    """The known initial distribution, exog_tvtp, and the transitions' parameters."""
    moves, start = model.transition, model.start
    if isinstance(moves, np.ndarray):
        before = np.linalg.lstsq((moves @ moves).T, start, rcond=None)[0]
        if before.min() > 0 and np.allclose(before @ moves @ moves, start, rtol=1e-13, atol=0):
            return before, None, moves[:, :-1].T.ravel()
    with np.errstate(divide="ignore"):
        if getattr(moves, "family", "") == "logistic":
            covariates = np.column_stack([np.ones(len(steps)), inputs[steps]])
            logits = np.dstack([moves.intercepts, moves.weights])
        else:
            logits = np.log(getattr(moves, "matrices", [moves])).transpose(1, 2, 0)
            covariates = np.eye(logits.shape[2])[(steps - 1) % logits.shape[2]]
        logits = np.dstack([logits, np.tile(np.log(start), (len(start), 1))])
    if not np.isfinite(logits).all():
        raise NotImplementedError("this start needs exog_tvtp, under which no probability can be 0")
    is_first = (steps == steps[0])[:, None]
    covariates = np.hstack([np.where(is_first, 0, covariates), is_first])
    return start, covariates, (logits - logits[:, -1:])[:, :-1].transpose(1, 2, 0).ravel()


def log_likelihood(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> float:
    built, parameters = build(model, sequence, inputs)
    return built.loglike(parameters)


def filter(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> ArrayLike:
    built, parameters = build(model, sequence, inputs)
    return built.filter(parameters, return_raw=True).filtered_marginal_probabilities.T


def posteriors(model: AdapterModel, sequence: np.ndarray, inputs: Inputs = None) -> ArrayLike:
    built, parameters = build(model, sequence, inputs)
    return built.smooth(parameters, return_raw=True).smoothed_marginal_probabilities.T


def prepare(operation: str, model: AdapterModel, sequences: Sequence[np.ndarray], inputs: Inputs = None) -> Prepared:
    if operation not in ("log_likelihood", "posteriors"):
        raise NotImplementedError(f"no {operation}()")
    tables = inputs or [None] * len(sequences)

    def answer(built: MarkovRegression, parameters: np.ndarray) -> Any:
        if operation == "log_likelihood":
            return built.loglike(parameters)
        return built.smooth(parameters, return_raw=True).smoothed_marginal_probabilities.T

    return lambda: [answer(*each) for each in map(partial(build, model), sequences, tables)], lambda results: results
