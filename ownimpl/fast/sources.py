"""Where the lockstep kernels get their densities. They work out those of the two commonest families themselves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ownimpl.arrays import Floats, Values
from ownimpl.emissions.base import Emission
from ownimpl.emissions.categorical import Categorical
from ownimpl.emissions.evidence import Evidence
from ownimpl.emissions.gaussian import Gaussian
from ownimpl.emissions.moments import Moments, centred
from ownimpl.fast.plan import Share
from ownimpl.kernels import normals
from ownimpl.kernels.lockstep.sources import Normals, Symbols

Arguments = tuple[Symbols | None, Normals | None, Floats | None]


@dataclass(slots=True)
class SymbolSource:
    table: Floats
    """(K, M) probabilities, or their logs. It is read-only, so that the kernels are compiled for one type."""
    features, no_sums = 1, np.empty((0, 0))

    @property
    def parameters(self) -> int:
        return self.table.size

    def of(self, rows: Values) -> Arguments:
        return (rows[:, None].view(np.float64), self.table), None, None

    def blank(self) -> Floats:
        """Sums for the kernel to add to."""
        return np.zeros(self.table.shape)

    def statistics(self, sums: Floats, again: Callable[["Fused"], Floats]) -> Floats:
        return sums


@dataclass(slots=True)
class NormalSource:
    layout: Floats
    is_full: bool
    centres: Floats
    """A layout with the centres that moments are taken about."""
    no_sums = np.empty((0, 0, 0))

    @property
    def parameters(self) -> int:
        return self.layout.size

    @property
    def features(self) -> int:
        """As many independent ones as would take the same work."""
        return self.layout.size // len(self.layout) // normals.FACTORS

    def of(self, rows: Values) -> Arguments:
        return None, (rows, self.layout, self.centres), None

    def blank(self) -> Floats:
        return np.zeros(self.layout.shape)

    def statistics(self, sums: Floats, again: Callable[["Fused"], Floats]) -> Moments:
        """`again` gives the sums of another source."""

        def about(centres: Floats) -> Moments:
            return self._moments(again(NormalSource(self.layout, self.is_full, centres[..., None].copy())), centres)

        return centred(self._moments(sums, self.layout[..., normals.CENTRE]), about)

    def _moments(self, sums: Floats, centres: Floats) -> Moments:
        second = sums[..., normals.SECOND_MOMENTS :]
        second = second + np.tril(second, -1).swapaxes(1, 2) if self.is_full else second[..., 0]
        return Moments(sums[..., normals.MASS], centres, sums[..., normals.FIRST_MOMENT], second)


class TableSource:
    parameters, features, no_sums = 0, 1, np.empty((0, 0))


Fused: TypeAlias = SymbolSource | NormalSource
Source: TypeAlias = Fused | TableSource


def fused(emission: Emission, in_logs: bool = False) -> Fused | None:
    """A subclass may have other densities, so it has none."""
    if type(emission) is Categorical:
        return SymbolSource(emission.log_probs if in_logs else emission.probs)
    if type(emission) is Gaussian and (layout := emission.normals.lockstep_layout) is not None:
        return NormalSource(layout, emission.normals.is_full, layout)
    return None


def source_of(evidence: Evidence, in_logs: bool = False) -> Source:
    is_plain = type(evidence) is Evidence and evidence.allowed is None and not evidence.batch.has_missing
    return (fused(evidence.emission, in_logs) if is_plain else None) or TableSource()


def arguments(source: Source, evidence: Evidence, share: Share) -> Arguments:
    if isinstance(source, TableSource):
        return None, None, np.ascontiguousarray(evidence.densities(share.origin, share.end).by_step())
    return source.of(evidence.rows(share.origin, share.end))
