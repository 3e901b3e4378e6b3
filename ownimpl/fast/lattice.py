"""The compiled forward pass in log space, and what can be read from it."""

from decimal import Decimal
from typing import Self

import numpy as np

from ownimpl.arrays import Floats, Ints, Logs
from ownimpl.core.decimals import decimals, precision
from ownimpl.core.errors import ImpossibleSequenceError
from ownimpl.core.probability import shares
from ownimpl.emissions.densities import SplitDensities, joined
from ownimpl.emissions.evidence import Evidence
from ownimpl.kernels import log_space
from ownimpl.kernels.compensated import running_sums
from ownimpl.transitions.chain import Arcs, Chain


class Recursion:
    """The state of `log_space.forward` over the sequences between `offsets`, with the last `rows` steps kept."""

    def __init__(self, chain: Chain, offsets: Ints, rows: int, best_only: bool = False) -> None:
        count = len(offsets) - 1
        self.chain, self.offsets, self.best_only = chain, offsets, best_only
        self.logs, self.peaks = np.empty((rows, chain.size, 2)), np.empty(rows)
        self.wholes: Floats | None = None
        self.totals, self.possible_steps, self.surprises = (
            np.zeros((count, 2)),
            np.zeros(count, dtype=np.int64),
            np.zeros(count),
        )

    def advance(self, densities: SplitDensities, begin: int = 0, piece: Chain | None = None) -> None:
        """`piece` is the chain over just these steps, where the recursion's own does not reach them."""
        table, terms = densities
        arcs = piece.arcs if piece else self.chain.arcs._replace(which=self.chain.arcs.which[begin:])
        if terms is not None and self.wholes is None:
            self.wholes = np.zeros((*self.logs.shape[:2], terms.shape[2]))
        elif self.wholes is not None:
            terms = np.zeros((*table.shape, 0)) if terms is None else terms
            if terms.shape[2] > self.wholes.shape[2]:
                self.wholes = np.pad(self.wholes, [(0, 0), (0, 0), (0, terms.shape[2] - self.wholes.shape[2])])
        log_space.forward(
            self.chain.log_start,
            *arcs,
            table,
            terms,
            begin,
            self.offsets,
            self.logs,
            self.wholes,
            self.peaks,
            self.totals,
            self.possible_steps,
            self.surprises,
            self.best_only,
        )

    def _at(self, rows: slice) -> tuple[Floats, Floats | None]:
        return self.logs[rows], None if self.wholes is None else self.wholes[rows]

    def relative(self, rows: slice = slice(None)) -> Floats:
        """log alpha, less the largest entry of its row."""
        if self.wholes is None:
            return np.asarray(self.logs[rows, :, 0] + self.logs[rows, :, 1])
        return log_space.gaps(*self.chain.gathering, *self._at(rows))[..., 0]

    def moved(self, arcs: Arcs, rows: slice) -> Logs:
        """The log of what arrives along these arcs, less the sum of `peaks` so far: Decimals after an outlier."""
        logs, wholes = self._at(rows)
        moved = np.empty((len(logs), len(arcs.first) - 1))
        log_space.predict(*arcs, logs, wholes, moved, leaders := np.empty(moved.shape, dtype=np.int64))
        if wholes is None:
            return moved
        with precision():
            return np.asarray(decimals(moved) + joined(np.take_along_axis(wholes, leaders[..., None], axis=1)))


class Lattice(Recursion):
    """The forward pass of one sequence, kept whole."""

    def __init__(self, chain: Chain, densities: SplitDensities, best_only: bool = False) -> None:
        length = len(densities.rest)
        super().__init__(chain, np.array([0, length]), length, best_only)
        self.densities = densities
        self.advance(densities)

    @classmethod
    def of(
        cls,
        chain: Chain,
        evidence: Evidence,
        sequence: int = 0,
        table: Floats | None = None,
        ahead: int = 0,
        best_only: bool = False,
    ) -> Self:
        """One sequence under its chain, with exact densities if it needs them, and followed by `ahead` missing steps.

        Rounding costs a path about 1e-16 of its log probability. So while no step surprises the forward pass, no
        path that matters has lost a digit. `table` is the sequence's densities as floats, if they are at hand.
        """
        first, stop = evidence.batch.offsets[sequence : sequence + 2].tolist()
        table = evidence.densities(first, stop).by_step() if table is None else table
        rounded = cls(chain, SplitDensities(table).extended(ahead), best_only)
        if rounded.surprises[0] <= evidence.limit:
            return rounded
        return cls(chain, evidence.split(first, table).extended(ahead), best_only)

    def possible(self, lags: int, sequence: int = 0) -> Self:
        if self.totals[0, 0] == -np.inf:
            raise ImpossibleSequenceError(sequence, lags + int(self.possible_steps[0]), lags + len(self.logs))
        return self

    def log_likelihood(self) -> Decimal:
        """With `best_only`, the log probability of the best path."""
        with precision():
            total: Decimal = decimals(self.totals).sum()
            if self.wholes is not None:
                last = log_space.gaps(*self.chain.ending, *self._at(slice(-1, None))).argmax()
                total += joined(self.wholes[-1])[last]
            return total

    def rows(self) -> Logs:
        """log alpha, less `scales`."""
        return self.moved(self.chain.staying, slice(None))

    def predicted(self) -> Logs:
        """Row t is log P(observations up to t, state j at t + 1), less `scales[t]`."""
        return self.moved(self.chain.moving(0, len(self.logs) - 1), slice(-1))

    def scales(self) -> Floats:
        return running_sums(self.peaks)

    def filtered(self) -> Floats:
        return shares(self.relative())

    def origins(self, first: int, stop: int) -> Floats:
        """[t - first][i][j] = P(state i at t | state j at t + 1, observations up to t)."""
        return shares(log_space.gaps(*self.chain.moving(first, stop), *self._at(slice(first, stop))), axis=1)

    def final(self) -> Floats:
        """P(last state | all observations, and the end)."""
        return shares(log_space.gaps(*self.chain.ending, *self._at(slice(-1, None)))[0, :, 0])


def reversed_lattice(chain: Chain, densities: SplitDensities, best_only: bool = False) -> Lattice:
    """The forward pass, run from the end to the start."""
    return Lattice(chain.reversed, densities.reversed(), best_only)


def backward_log_likelihood(chain: Chain, log_densities: Floats) -> float:
    return float(reversed_lattice(chain, SplitDensities(log_densities)).log_likelihood())


def log_beta(chain: Chain, log_densities: Floats) -> Floats:
    lattice = reversed_lattice(chain, SplitDensities(log_densities))
    with np.errstate(over="ignore"):
        return np.vstack([chain.log_end, lattice.predicted() + lattice.scales()[:-1, None]])[::-1].copy()
