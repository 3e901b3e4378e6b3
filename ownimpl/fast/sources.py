"""Where the lockstep kernels get their densities. They work out those of the two commonest families themselves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ownimpl.arrays import Floats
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
    no_sums = np.empty((0, 0))

    @property
    def parameters(self) -> int:
        return self.table.size

    def arguments(self, evidence: Evidence, share: Share) -> Arguments:
        return (evidence.rows(share.origin, share.end), self.table), None, None

    def blank(self) -> Floats:
        """Sums for the kernel to add to."""
        return np.zeros(self.table.shape)

    def statistics(self, sums: Floats, again: Callable[[Floats], Floats]) -> Floats:
        return sums


@dataclass(slots=True)
class NormalSource:
    layout: Floats
    is_full: bool
    no_sums = np.empty((0, 0, 0))

    @property
    def parameters(self) -> int:
        return self.layout.size

    def arguments(self, evidence: Evidence, share: Share) -> Arguments:
        return None, (evidence.rows(share.origin, share.end), self.layout), None

    def blank(self) -> Floats:
        return normals.blank_sums(self.layout)

    def statistics(self, sums: Floats, again: Callable[[Floats], Floats]) -> Moments:
        """`again` repeats the sweep from other blank sums."""

        def about(centres: Floats) -> Moments:
            blank = self.blank()
            blank[..., normals.CENTRE] = centres
            return self._moments(again(blank), centres)

        return centred(self._moments(sums, self.layout[..., normals.CENTRE]), about)

    def _moments(self, sums: Floats, centres: Floats) -> Moments:
        second = sums[..., normals.SECOND_MOMENTS :]
        second = second + np.tril(second, -1).swapaxes(1, 2) if self.is_full else second[..., 0]
        return Moments(sums[..., normals.MASS], centres, sums[..., normals.FIRST_MOMENT], second)


class TableSource:
    parameters, no_sums = 0, np.empty((0, 0))

    def arguments(self, evidence: Evidence, share: Share) -> Arguments:
        return None, None, np.ascontiguousarray(evidence.densities(share.origin, share.end).by_step())


Fused: TypeAlias = SymbolSource | NormalSource
Source: TypeAlias = Fused | TableSource


def source_of(evidence: Evidence, in_logs: bool = False) -> Source:
    emission = evidence.emission
    if type(evidence) is not Evidence or evidence.allowed is not None or evidence.batch.has_missing:
        return TableSource()
    if type(emission) is Categorical:
        return SymbolSource(emission.log_probs if in_logs else emission.probs)
    if type(emission) is Gaussian and len(emission.normals.lockstep_layout):
        return NormalSource(emission.normals.lockstep_layout, emission.normals.is_full)
    return TableSource()
