"""The gradient of the log-likelihood by finite differences, with a step far below a float's last digit."""

import math

import numpy as np
from flint import arb, ctx

from crosscheck.referee.balls import ONE, Balls, precision
from crosscheck.referee.problem import Problem
from crosscheck.spec.paths import is_chain


def gradient(problem: Problem) -> dict[str, Balls]:
    """Each entry is a free variable; a covariance moves together with its mirror image, and they share the slope."""

    def quotient(name: str, cell: tuple[int, ...], step: arb) -> arb:
        symmetric = model.spec.parameters[name].is_matrix
        moved = model.parameters[name].copy()
        moved[cell] += step / 2
        moved[(*cell[:-2], cell[-1], cell[-2]) if symmetric else cell] += step / 2
        other = problem.under(model.updated({name: moved}))
        lattices = other.lattices_of(base.densities) if is_chain(name) else other.lattices
        ratios = (new.likelihood / old.likelihood for new, old in zip(lattices, base.lattices, strict=True))
        return (math.prod(ratios, start=ONE) - 1) / step

    def slope(name: str, cell: tuple[int, ...]) -> arb:
        value = model.parameters[name][cell]
        size = step if value.is_zero() else step * abs(value)
        # Two steps must agree; until they do, the ball is wide and the precision rises.
        return quotient(name, cell, size).union(quotient(name, cell, size / 2))

    step = arb(2) ** -(ctx.prec * 3 // 4)
    with precision(2 * ctx.prec):
        model = problem.model.updated({})  # drops what was cached at the lower precision
        base = problem.under(model)
        return {
            name: np.reshape(np.array([slope(name, cell) for cell in np.ndindex(table.shape)]), table.shape)
            for name, table in model.parameters.items()
        }
