"""Standard errors from the observed information: the curvature of the log-likelihood at the fitted model."""

import numpy as np

from ownimpl.arrays import Floats
from ownimpl.core.parameters import under
from ownimpl.training.baum_welch import Model
from ownimpl.training.gradient import Neighbourhood

_STEP = 2e-3
# Their error falls as the sixth power of the step, which can then be long enough for rounding not to show.
_DIFFERENCES = {-3: -1 / 60, -2: 9 / 60, -1: -45 / 60, 1: 45 / 60, 2: -9 / 60, 3: 1 / 60}
_LEAST_INFORMATION = 1e-3
"""For a probability this is about its expected count. With less, it is at its bound or the data do not speak of it."""


def _tables(model: Model) -> dict[str, Floats]:
    return model.process.tables() | under("emission", model.emission.tables())


def _refuse_constant_inputs(around: Neighbourhood[Model]) -> None:
    """The move of such a weight and its intercept changes nothing, and would pass for a parameter at its bound."""
    inputs, moving = around.training.evidence.batch.inputs, set(around.charts)
    if any(path.endswith(".weights") and path.removesuffix("weights") + "intercepts" in moving for path in moving):
        for column in np.flatnonzero(np.ptp(inputs, axis=0) == 0):
            raise ValueError(f"input {column} is constant, so its weights cannot be told from the intercepts. Drop it.")


def standard_errors(around: Neighbourhood[Model]) -> dict[str, Floats]:
    """By path, with NaN for an entry that is held where it is.

    The exact gradient is differenced along each way in which the model can move.
    """
    _refuse_constant_inputs(around)
    tables, free = _tables(around.origin), np.flatnonzero(~around.held)
    moves, changes = np.zeros((2, len(free), sum(table.size for table in tables.values())))
    origin = np.concatenate([table.ravel() for table in tables.values()])
    for row, coordinate in enumerate(free):
        for steps, factor in _DIFFERENCES.items():
            model = around.model(steps * _STEP * (np.arange(len(around.held)) == coordinate))
            if not (moved := np.concatenate([table.ravel() for table in _tables(model).values()]) - origin).any():
                break
            slopes = around.gradient(model)[1]
            moves[row] += factor / _STEP * moved
            changes[row] += (
                factor / _STEP * np.concatenate([np.nan_to_num(slopes[path], posinf=0).ravel() for path in tables])
            )
    moves[np.abs(moves) < 1e-11 * np.abs(origin)] = 0  # Renormalising a row can move its last digits.
    information = -moves @ changes.T
    is_known = np.abs(information.diagonal()) > _LEAST_INFORMATION * around.training.unit
    is_at_bound = (np.abs(moves[~is_known]) > np.abs(origin) / 2).any(axis=0)
    moves, information = moves[is_known], information[np.ix_(is_known, is_known)]
    units = 1 / np.sqrt(np.abs(information.diagonal()))
    strengths, axes = np.linalg.eigh((information + information.T) / 2 * units * units[:, None])
    if strengths.min(initial=1) < 1e-8:
        weakest = np.abs(axes[:, 0] * units @ moves) / np.maximum(np.abs(units[:, None] * moves).max(axis=0), 1e-300)
        path = np.repeat(list(tables), [table.size for table in tables.values()])[weakest.argmax()]
        raise ValueError(
            f"there are no standard errors here: the log-likelihood does not curve down as {path} moves. Fit the model "
            "to these data first. If it is fitted, the data do not fix all of it: freeze some, or use fewer states."
        )
    errors = np.sqrt(((axes.T * units @ moves) ** 2 / strengths[:, None]).sum(axis=0))
    parts = np.split(
        np.where((errors > 0) & ~is_at_bound, errors, np.nan), np.cumsum([table.size for table in tables.values()])[:-1]
    )
    return {path: part.reshape(table.shape) for (path, table), part in zip(tables.items(), parts, strict=True)}
