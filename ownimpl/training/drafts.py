"""Plain Baum-Welch on bare arrays. On little data, building and checking a model takes far longer than a step does.

It serves a constant chain with categorical or Gaussian emissions, with no priors and nothing frozen. A step that needs
any care, such as one that meets an outlier or a collapsing state, is handed to `BaumWelch`.
"""

from typing import Generic, NamedTuple

import numpy as np

from ownimpl.arrays import Floats
from ownimpl.core.probability import exact_sum
from ownimpl.emissions.base import Emission
from ownimpl.emissions.categorical import Categorical
from ownimpl.emissions.gaussian import Gaussian
from ownimpl.fast import lockstep
from ownimpl.fast.batched import planned
from ownimpl.fast.sources import Fused, NormalSource, SymbolSource, TableSource, source_of
from ownimpl.kernels import normals
from ownimpl.kernels.tables import normalise_chain, normalise_rows
from ownimpl.training.baum_welch import BaumWelch, Model
from ownimpl.training.loop import Assessment
from ownimpl.transitions.process import Process


class Draft(NamedTuple):
    chain: Floats
    source: Fused
    spreads: Floats | None = None
    """A Gaussian's, as `normals.laid_out` takes them."""


class Drafts(Generic[Model]):
    """`assess` takes a model or a draft, and gives a draft whenever it can."""

    def __init__(self, model: Model, training: BaumWelch) -> None:
        self.first, self.training, rules = model, training, training.rules
        self.plan, source = planned(model.process, training.evidence, passes=4)
        floors_matrices = rules.variance_floor is not None and isinstance(source, NormalSource) and source.is_full
        self.applies = not (rules.frozen or rules.has_priors or floors_matrices)
        self.weights = training.weights.copy() if training.is_weighted else None
        if isinstance(source, NormalSource):
            self.floors = rules.floors(source.layout.shape[1]).copy()

    def assess(self, given: Model | Draft) -> Assessment[Model | Draft]:
        draft = given if isinstance(given, Draft) else self._drafted(given)
        if draft is not None and self.plan.left is None:
            scores, sums = lockstep.sums(self.plan, draft.chain, draft.source, self.training.evidence, self.weights)
            if sums is not None and self.plan.left is None:
                return Assessment(
                    exact_sum((scores if self.weights is None else scores * self.weights).tolist()),
                    lambda: self._maximised(draft, sums) or self._carefully(given).advance(),
                    lambda: self.training.exact(self.model(given), scores),
                )
            self.plan = planned(self.first.process, self.training.evidence, passes=4)[0]  # The next may go better.
        return self._carefully(given)

    def _carefully(self, given: Model | Draft) -> Assessment[Model | Draft]:
        return self.training.assess(self.model(given))

    def _drafted(self, model: Model) -> Draft | None:
        chain = model.process.constant
        if not self.applies or chain is None:
            return None
        source = source_of(self.training.evidence.under(model.emission))
        return None if isinstance(source, TableSource) else Draft(chain.table, source)

    def _maximised(self, old: Draft, sums: lockstep.Sums) -> Draft | None:
        chain, counts = sums
        normalise_chain(chain, old.chain, self.first.process.end is not None)
        if isinstance(old.source, SymbolSource):
            normalise_rows(counts, old.source.table)
            counts.setflags(False)
            return Draft(chain, SymbolSource(counts))
        kind, (size, features, columns) = self.first.emission.covariance_type, counts.shape
        means, spreads = np.empty((size, features)), np.empty((size, features, columns - normals.SECOND_MOMENTS))
        if not normals.maximise(
            counts, old.source.layout, self.floors, kind == "spherical", kind == "tied", means, spreads
        ):
            return None
        layout = normals.laid_out(means, spreads)
        return Draft(chain, NormalSource(layout, old.source.is_full), spreads) if len(layout) else None

    def model(self, given: Model | Draft) -> Model:
        if not isinstance(given, Draft):
            return given
        end = None if self.first.process.end is None else given.chain[-1]
        process = Process.checked(given.chain[0], given.chain[1:-1], end)
        return self.first.with_parameters(process, _emission(self.first.emission, given))


def _emission(old: Emission, draft: Draft) -> Emission:
    if isinstance(old, Categorical) and isinstance(draft.source, SymbolSource):
        return Categorical(draft.source.table, old.symbols)
    assert isinstance(old, Gaussian) and isinstance(draft.source, NormalSource) and draft.spreads is not None
    spreads, kind = draft.spreads, old.covariance_type
    covariances = {"spherical": spreads[:, 0, 0], "diag": spreads[..., 0], "full": spreads, "tied": spreads[0]}[kind]
    return Gaussian(draft.source.layout[..., normals.CENTRE], covariances, kind)
