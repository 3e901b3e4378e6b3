"""Standard errors from the observed information, which comes from second differences far below a float's last digit."""

import itertools
from collections.abc import Iterator

import numpy as np
from flint import arb, ctx

from crosscheck.referee.balls import balls, precision
from crosscheck.referee.problem import Problem
from crosscheck.spec.family import Role
from crosscheck.spec.model import Model
from crosscheck.spec.tables import Constraint, Floats, Tables

# A way to move the model that keeps it one: by path, the change in each table.
Direction = Tables


def directions(model: Model) -> Iterator[Direction]:
    """Enough to reach every model nearby. A zero stays, and so do the logits for staying in a state."""

    def towards(path: str, cell: tuple[int, ...]) -> Floats:
        change = np.zeros(model.tables[path].shape)
        change[cell] = 1
        return change

    def from_largest(path: str, row: tuple[int | slice, ...]) -> Floats:
        table = model.tables[path]
        is_largest = np.arange(table.shape[-1]) == table.argmax(axis=-1)[..., None]
        return -1.0 * is_largest * towards(path, row)  # type: ignore[arg-type]

    rows = next(
        (
            path
            for path, each in model.chain_parameters.items()
            if path != "start" and each.constraint is Constraint.DISTRIBUTION
        ),
        "",
    )
    for path, parameter in model.parameters.items():
        for cell, value in np.ndenumerate(model.tables[path]):
            change = towards(path, cell)
            if (
                parameter.constraint not in (Constraint.REAL, Constraint.POSITIVE_DEFINITE)
                and value in (0, 1)
                and (value == 0 or parameter.role is Role.PROBABILITY)
            ):
                continue
            if path == "end" and rows:
                yield {path: change, rows: from_largest(rows, (..., cell[0], slice(None)))}  # type: ignore[arg-type]
            elif parameter.constraint is Constraint.DISTRIBUTION:
                if (change := change + from_largest(path, cell[:-1])).any():
                    yield {path: change}
            elif parameter.is_matrix:
                if cell[-1] <= cell[-2]:
                    yield {path: np.maximum(change, change.swapaxes(-1, -2))}
            elif not (path.startswith("transition.") and cell[0] == cell[1]):
                yield {path: change}


def information(problem: Problem, ways: list[Direction]) -> Floats:
    """Minus the second derivatives of the log-likelihood along these directions."""
    step = arb(2) ** -(ctx.prec // 2)

    def score(*moves: Direction) -> arb:
        tables = dict(problem.model.parameters)
        for path, change in (pair for move in moves for pair in move.items()):
            tables[path] = tables[path] + balls(change) * step
        return problem.under(problem.model.updated(tables)).log_likelihood()

    with precision(3 * ctx.prec):
        here, singly, found = score(), [score(way) for way in ways], np.zeros((len(ways), len(ways)))
        for a, b in itertools.combinations_with_replacement(range(len(ways)), 2):
            found[a, b] = found[b, a] = float((singly[a] + singly[b] - score(ways[a], ways[b]) - here) / step**2)
    return found


def standard_errors(model: Model, ways: list[Direction], covariance: Floats) -> Tables:
    """Of each entry, given the covariance along the directions. It is 0 for one that none of them moves."""
    found = {}
    for path, table in model.tables.items():
        moves = np.array([way.get(path, 0 * table).ravel() for way in ways])
        found[path] = np.sqrt(np.einsum("an,ab,bn->n", moves, covariance, moves).clip(min=0)).reshape(table.shape)
    return found
