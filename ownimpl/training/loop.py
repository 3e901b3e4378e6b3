"""The loop that every iterative method shares."""

from collections.abc import Callable
from typing import TypeVar

from ownimpl import validation
from ownimpl.results import Fit

Model = TypeVar("Model")
Assessment = tuple[float, Callable[[], Model]]
"""A model's objective, and how to get the next model. The last model is only scored, so that part is put off."""


def iterate(
    model: Model, assess: Callable[[Model], Assessment[Model]], max_steps: int, tol: float | None
) -> Fit[Model]:
    """Step until the objective changes by less than `tol`, or `max_steps` times."""
    max_steps = validation.whole_number("max_steps", max_steps, 0)
    tol = None if tol is None else validation.amount("tol", tol)
    history: list[float] = []
    while True:
        objective, advance = assess(model)
        history.append(objective)
        converged = tol is not None and len(history) > 1 and abs(history[-1] - history[-2]) < tol
        if converged or len(history) > max_steps:
            return Fit(model, history, converged)
        model = advance()
