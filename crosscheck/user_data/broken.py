"""Why a model is no model, in the terms of the fit that most likely left it so."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from crosscheck.spec.family import Parameter, Role
from crosscheck.spec.model import Model
from crosscheck.spec.tables import GIVEN, Constraint, Floats
from crosscheck.spec.transitions import TRANSITION

MOST_NAMED = 5
NO_DATA = "Fit again with fewer states, from another start, or with a prior."


def why_broken(model: Model, data_type: str = "") -> str:
    """Empty if it has none of the faults that a fit can leave. `data_type` is the dtype that the data came in."""
    try:
        with np.errstate(all="ignore"):
            return next(_faults(model, data_type), "")
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):  # it has not even a model's outline
        return ""


def named_states(model: Model, states: Iterable[int]) -> str:
    labels = model.state_labels
    names = [repr(labels[k]) if k < len(labels) else str(k) for k in states]
    if len(names) == 1:
        return f"state {names[0]}"
    rest = names[-1] if len(names) <= MOST_NAMED else f"{len(names) - MOST_NAMED + 1} more"
    return f"states {', '.join(names[: min(len(names), MOST_NAMED) - 1])} and {rest}"


def _faults(model: Model, data_type: str) -> Iterator[str]:
    def states(parameter: Parameter, is_marked: np.ndarray) -> str:
        if parameter.axes[0] != "states":
            return "every state" if is_marked.any() else ""
        (marked,) = np.nonzero(is_marked.reshape(len(is_marked), -1).any(axis=1))
        return (
            "" if not len(marked) else "every state" if len(marked) == model.states > 1 else named_states(model, marked)
        )

    overflow = _overflow(data_type) if model.family.covariance_types else ""
    # The emission first: a NaN starts there, and the next step spreads it to the chain.
    tables = [(each, model.tables[name]) for name, each in reversed(model.parameters.items())]
    for parameter, table in tables:
        if (which := states(parameter, np.isnan(table))) == "every state":
            yield (
                f"The model's {parameter.name} are NaN in every state. In a fit, that follows a step after one state "
                f"got no data or a variance of 0 or less. {overflow or NO_DATA}"
            )
        elif which:
            yield (
                f"The model's {parameter.name} are NaN in {which}. The likely cause is that a fit gave it no data, "
                f"and divided 0 by 0. {NO_DATA}"
            )
    for parameter, table in tables:
        if parameter.role is Role.VARIANCE:
            yield from _variance_faults(table, parameter, data_type, partial(states, parameter))
        rows = model.exits if parameter is TRANSITION else table
        if (
            parameter.constraint is Constraint.DISTRIBUTION
            and rows.ndim == 2
            and (which := states(parameter, rows.sum(axis=1) == 0))
        ):
            cause = "never visited it, or only at the last step" if parameter is TRANSITION else "never visited it"
            yield (
                f"The row of {parameter.name} is all zeros for {which}. The likely cause is that the training data "
                f"{cause}, which left nothing to count. {NO_DATA}"
            )


def _overflow(data_type: str) -> str:
    if not data_type or np.dtype(data_type).itemsize >= (8 if np.dtype(data_type).kind in "iu" else 4):
        return ""
    return f"The likely cause is that the squares of the {data_type} data overflow. Fit again on X.astype(float)."


def _variance_faults(
    table: Floats, parameter: Parameter, data_type: str, states: Callable[[np.ndarray], str]
) -> Iterator[str]:
    variances = np.diagonal(table, axis1=-2, axis2=-1) if parameter.is_matrix else table
    if which := states(variances < 0):
        yield f"The model has a negative variance in {which}. " + (
            _overflow(data_type)
            or "A fit does that when the squares of integer data overflow, or when the data lie far from zero for "
            "their spread. Convert the data to float64, subtract their mean, and fit again."
        )
    is_flat = variances == 0
    if parameter.is_matrix and np.isfinite(table).all() and not is_flat.any():
        scales = np.sqrt(abs(variances))
        least = np.linalg.eigvalsh(table / scales[..., :, None] / scales[..., None, :])[..., :1]
        is_flat = abs(least) <= 100 * GIVEN.least_eigenvalue
    if which := states(is_flat):
        yield (
            f"The variance has collapsed in {which}. The likely cause is that a fit left it one repeated value or too "
            "few points, or that one feature follows from the others. Fit again with fewer states, or with a floor or "
            "a prior on the variances."
        )
