"""Forecasts of states and of observations."""

import numpy as np

from ownimpl.arrays import Floats
from ownimpl.core.batch import Batch, Steps
from ownimpl.core.errors import ImpossibleSequenceError, UnsupportedError
from ownimpl.core.probability import log_sum
from ownimpl.emissions.evidence import Evidence
from ownimpl.fast.lattice import Lattice
from ownimpl.inference import ModelLike
from ownimpl.transitions.chain import Chain


def log_state_forecast(chain: Chain, evidence: Evidence, horizon: int) -> Floats:
    """Row h - 1 is log P(state h steps after the last | the observations, and no end before then)."""
    # A forecast is the filter at steps whose observations are missing.
    lattice, length = Lattice.of(chain.endless, evidence, ahead=horizon), len(evidence.values)
    possible_steps = int(lattice.possible_steps[0])
    if possible_steps < length:
        raise ImpossibleSequenceError(0, evidence.batch.lags + possible_steps, evidence.batch.lags + length)
    if possible_steps < length + horizon:
        ahead = possible_steps - length + 1
        raise ValueError(f"there is no forecast {ahead} step(s) ahead: the sequence is certain to have ended.")
    rows = lattice.relative(slice(length, None))
    return np.asarray(rows - log_sum(rows)[:, None])


def candidate_densities(model: ModelLike, past: Batch, values: Steps) -> Floats:
    """(horizon, candidates, K). The inputs of `past` go on to the horizon."""
    emission, ahead, candidates = model.emission, past.inputs[len(past.values) :], Batch.of_one(values)
    if emission.lags and len(ahead) > 1:
        raise UnsupportedError(
            "with lags, only the next observation has a forecast density. Draw later ones with sample()."
        )
    if emission.may_read_other_steps:
        emission.require_independent_steps(Batch([*past, *candidates]).values, "forecasting an observation")
    given = next(iter(past))[len(past.values) - emission.lags :]
    windows = [[*given, step] for step in next(iter(candidates))] if emission.lags else [values]

    def table(row: Floats) -> Floats:
        inputs = [np.tile(row, (len(window), 1)) for window in windows]
        return model.evidence(Batch(windows, inputs)).table()

    return np.array([table(row) for row in (ahead if emission.input_count else ahead[:1])])


def log_density_forecast(log_states: Floats, log_densities: Floats) -> Floats:
    """(horizon, candidates): each one's density, (horizon, candidates, K), averaged over the forecast states."""
    with np.errstate(over="ignore"):
        return log_sum(log_states[:, None] + log_densities)
