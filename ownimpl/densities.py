"""Log densities in the form that inference takes them."""

from typing import NamedTuple

import numpy as np

from ownimpl.arrays import Floats, Ints

FAR = -3000.0  # Rounding a log density above this costs less than 1e-12, so it needs no shift.
ONE_ROW_A_STEP: Ints = np.empty(0, dtype=np.int64)
ONE_ROW_A_STEP.flags.writeable = False


class Densities(NamedTuple):
    """The log density of step t in state j is `table[rows[t]][j] + shifts[t]`.

    `rows` lets symbols share the rows of a small table. `shifts` takes out what an outlier costs every state alike,
    which would otherwise round away the differences between them.
    """

    table: Floats
    rows: Ints = ONE_ROW_A_STEP
    shifts: Floats | None = None

    def relative(self) -> Floats:
        """(T, K), each row up to a constant. That is enough for everything but a likelihood."""
        return self.table.take(self.rows, axis=0) if len(self.rows) else self.table

    def absolute(self) -> Floats:
        return self.relative() if self.shifts is None else self.relative() + self.shifts[:, None]
