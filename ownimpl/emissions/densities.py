"""Log densities in the forms that inference takes them."""

from decimal import Decimal
from typing import NamedTuple, Self

import numpy as np

from ownimpl.arrays import Decimals, Floats, Ints, read_only
from ownimpl.core.decimals import floats, precision
from ownimpl.kernels.wholes import DIGIT_BYTES

ONE_ROW_A_STEP: Ints = np.empty(0, dtype=np.int64)
read_only(ONE_ROW_A_STEP)


def outlier_limit(features: int) -> float:
    """Rounding a log density of at most this size costs about 1e-12. With many features an ordinary one is large."""
    return 3000.0 + 25 * features


class Densities(NamedTuple):
    """The log density of step t in state j is `table[rows[t]][j]`. `rows` lets symbols share a small table.

    No row's largest entry is below `lowest`. A family that knows this saves a search for outliers.
    """

    table: Floats
    rows: Ints = ONE_ROW_A_STEP
    lowest: float = -np.inf

    def by_step(self) -> Floats:
        """(T, K)."""
        return self.table.take(self.rows, axis=0) if len(self.rows) else self.table


class SplitDensities(NamedTuple):
    """A log density is `rest[t][j]` plus, if there are any, the integer whose digits are `wholes[t][j]`."""

    rest: Floats
    wholes: Floats | None = None

    @classmethod
    def of(cls, table: Floats, steps: Ints, exact: Decimals) -> Self:
        """`table`, with the rows at `steps` taken from `exact`."""
        integers = [int(cell) if cell.is_finite() else 0 for cell in exact.ravel().tolist()]
        # The top digit is spare, for sums over many steps.
        count = max(whole.bit_length() for whole in integers) // (8 * DIGIT_BYTES) + 2
        packed = b"".join(abs(whole).to_bytes(count * DIGIT_BYTES, "little") for whole in integers)
        signs = np.array([-1.0 if whole < 0 else 1.0 for whole in integers])[:, None]
        rest, wholes = table.copy(), np.zeros((*table.shape, count))
        wholes[steps] = (signs * np.frombuffer(packed, f"<u{DIGIT_BYTES}").reshape(-1, count)).reshape(*exact.shape, -1)
        with precision():
            rest[steps] = floats(exact - np.array(integers, dtype=object).reshape(exact.shape))
        return cls(rest, wholes)

    def reversed(self) -> "SplitDensities":
        return SplitDensities(self.rest[::-1].copy(), None if self.wholes is None else self.wholes[::-1].copy())

    def extended(self, steps: int) -> "SplitDensities":
        """Followed by so many missing steps."""
        if not steps:
            return self
        rest = np.pad(self.rest, [(0, steps), (0, 0)])
        return SplitDensities(rest, None if self.wholes is None else np.pad(self.wholes, [(0, steps), (0, 0), (0, 0)]))


def joined(wholes: Floats) -> Decimals:
    """The integers whose digits lie along the last axis."""
    places = np.array([1 << 8 * DIGIT_BYTES * place for place in range(wholes.shape[-1])], dtype=object)
    return np.asarray(np.frompyfunc(Decimal, 1, 1)(wholes.astype(np.int64).astype(object) @ places), dtype=object)
