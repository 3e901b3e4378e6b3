"""The loop that every iterative method shares."""

import math
from collections.abc import Callable
from decimal import Decimal
from typing import Generic, NamedTuple, TypeVar

from ownimpl.core import validation
from ownimpl.core.decimals import precision
from ownimpl.core.results import Fit

Model = TypeVar("Model")


class Assessment(NamedTuple, Generic[Model]):
    """A model's objective, and how to get the next model. The last model is only scored, so that part is put off."""

    objective: float
    advance: Callable[[], Model]
    exact: Callable[[], Decimal] | None = None
    """The objective again, with the digits that an outlier took from the float."""


Skipped = tuple[list[float], Model]
Skip = Callable[[Model, float, int, float], Skipped[Model]]
"""From (model, the objective before it, steps, tol): the objectives of up to so many models from this one on, each of
which gains more than `tol`; and the model after those.
"""


def iterate(
    model: Model,
    assess: Callable[[Model], Assessment[Model]],
    max_steps: int,
    tol: float | None,
    unit: float = 1.0,
    skip: Skip[Model] | None = None,
) -> Fit[Model]:
    """Step until the objective changes by less than `tol` times `unit`, or `max_steps` times."""
    max_steps = validation.whole_number("max_steps", max_steps, 0)
    tol = 0.0 if tol is None else validation.amount("tol", tol) * unit
    latest = assess(model)
    history, converged = [latest.objective], False
    while not converged and len(history) <= max_steps:
        model = latest.advance()
        if skip and not 0 < tol < 64 * math.ulp(latest.objective):
            objectives, model = skip(model, latest.objective, max_steps - len(history), tol)
            history += objectives
            latest = Assessment(history[-1], latest.advance) if objectives else latest
        previous, latest = latest, assess(model)
        history.append(latest.objective)
        converged = tol > 0 and _is_within(previous, latest, tol)
    return Fit(model, history, converged)


def _is_within(previous: Assessment[Model], latest: Assessment[Model], tol: float) -> bool:
    change, rounding = abs(latest.objective - previous.objective), 16 * math.ulp(latest.objective)
    if previous.exact is None or latest.exact is None or rounding < tol or change > tol + rounding:
        return change < tol
    with precision():
        return float(abs(latest.exact() - previous.exact())) < tol
