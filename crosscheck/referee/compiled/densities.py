"""Log densities of many steps at once, each with a bound on its error."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from flint import arb

from crosscheck.referee.balls import Imprecise, balls
from crosscheck.referee.columns import FUNCTION, Column, Positive
from crosscheck.referee.compiled.data import Rows
from crosscheck.referee.emissions.base import ExactEmission, Observation
from crosscheck.referee.model import ExactModel
from crosscheck.spec.emission import Emission
from crosscheck.spec.tables import Floats, Ints

BLUR = 2.0**-40
MOST_KEPT = 4_000_000  # entries; more are worked out again whenever they are needed


class LogDensities:
    def __init__(self, model: ExactModel, rows: Rows) -> None:
        self._model, self._rows = model, rows

    def of(self, steps: slice) -> Column:
        """(steps, states). A state that the known states rule out has the density 0."""
        if len(self._rows.values) * len(self._model.states) > MOST_KEPT:
            return self._worked_out(steps)
        return Column(self._kept.middle[steps], self._kept.radius[steps])

    def sensitivity(self, steps: slice) -> Floats:
        """Give every input a tiny radius, and see how wide the densities come out."""
        if self._model.spec.family.is_categorical:
            return np.outer(self._rows.values[steps] >= 0, np.ones(len(self._model.states)))
        return self._evaluated(self._blurred, self._rows.values[steps], BLUR).radius / BLUR

    @cached_property
    def _kept(self) -> Column:
        blocks = [self._worked_out(block) for block in self._rows.blocks]
        return Column(np.concatenate([b.middle for b in blocks]), np.concatenate([b.radius for b in blocks]))

    @cached_property
    def _blurred(self) -> ExactEmission:
        given = self._model.spec.emission
        tables = {name: balls(table, lambda x: arb(x) * arb(1, BLUR)) for name, table in given.tables.items()}
        return ExactEmission.of(given, tables)

    @cached_property
    def _symbol_logs(self) -> Floats:
        """By symbol. The last row is for a missing one."""
        probs = self._model.parameters["probs"].astype(float).T
        with np.errstate(divide="ignore"):
            return np.log(np.vstack([probs, np.ones(probs.shape[1])]))

    def _worked_out(self, steps: slice) -> Column:
        values = self._rows.values[steps]
        if self._model.spec.family.is_categorical:
            logs = self._symbol_logs[values]
            found = Column(logs, FUNCTION * np.nan_to_num(abs(logs), posinf=0))
        else:
            found = self._evaluated(self._model.emission, values)
        if self._rows.allowed is not None:
            found.middle[~self._rows.allowed[steps]] = -np.inf
        return found

    def _evaluated(self, emission: ExactEmission, values: Floats, blur: float = 0.0) -> Column:
        logs, radii = np.empty((2, len(self._model.states), len(values)))
        with np.errstate(all="ignore"):
            for rows, observation in observations(self._model.spec.emission, values, blur):
                for k, density in enumerate(map(Positive.of, emission.densities(observation))):
                    logs[k, rows], radii[k, rows] = density.log.middle, density.log.radius
        radii[logs == -np.inf] = 0
        if not np.isfinite(radii).all():
            raise Imprecise
        return Column(np.ascontiguousarray(logs.T), np.ascontiguousarray(radii.T))


def observations(emission: Emission, values: Floats, blur: float = 0.0) -> Iterator[tuple[Ints | slice, Observation]]:
    """Rows that take the same branches of a formula, as one observation with a column for each value.

    They miss the same features. Where a symbol or an inflated 0 decides the branch they share it, and it is a ball.
    """
    kinds = np.where(np.isnan(values), -2.0, -1.0)
    for d, (leaf, is_inflated) in enumerate(zip(emission.leaves, emission.inflated, strict=True)):
        decides = values[:, d] >= 0 if leaf.family.is_categorical else (values[:, d] == 0) & is_inflated
        kinds[decides, d] = values[decides, d]
    groups = list[Ints | slice]([slice(None)])
    if (kinds != kinds[0]).any():
        which = np.unique(kinds, axis=0, return_inverse=True)[1].ravel()
        groups = [np.flatnonzero(which == kind) for kind in range(which.max() + 1)]
    for rows in groups:
        pairs = zip(kinds[rows][0].tolist(), np.array(values[rows].T, dtype=float, order="C"), strict=True)
        yield (
            rows,
            [
                Column(x, blur and blur * abs(x)) if kind == -1 else arb(kind) if kind >= 0 else None
                for kind, x in pairs
            ],
        )
