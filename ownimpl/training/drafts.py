"""Plain Baum-Welch on bare arrays. On little data, building and checking a model takes far longer than a step does.

It serves a constant chain with categorical or Gaussian emissions, with no priors and nothing frozen. A step that needs
any care, such as one that meets an outlier or a collapsing state, is handed to `BaumWelch`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar, cast

import numpy as np

from ownimpl.arrays import Floats, read_only
from ownimpl.core.batch import Steps
from ownimpl.core.probability import exact_sum
from ownimpl.core.results import Fit
from ownimpl.emissions.base import Emission
from ownimpl.emissions.categorical import Categorical
from ownimpl.emissions.gaussian import Gaussian
from ownimpl.fast import lockstep, short
from ownimpl.fast.batched import planned
from ownimpl.fast.plan import COUNTING
from ownimpl.fast.sources import Fused, NormalSource, SymbolSource, TableSource, fused
from ownimpl.kernels import normals
from ownimpl.kernels.lockstep.fitting import run_ahead
from ownimpl.kernels.tables import normalise_chain, normalise_rows
from ownimpl.training.baum_welch import BaumWelch, Model, maximise
from ownimpl.training.loop import Assessment, Skipped, iterate
from ownimpl.transitions.process import Process

Other = TypeVar("Other")

_NO_FLOORS = np.empty(0)
_NO_SPREADS: Floats = np.empty((0, 0, 0))
MOST_WORK_AT_ONCE = 200_000_000  # Compiled code cannot be interrupted.


@dataclass(slots=True)
class Draft(Generic[Model]):
    origin: Model
    """The last real model before it."""
    chain: Floats
    source: Fused
    spreads: Floats
    """A Gaussian's after a step, as `normals.lay_out` takes them."""

    def maximise(
        self, counts: Floats, sums: Floats, floors: Floats, otherwise: Callable[[], Other]
    ) -> "Draft[Model] | Other":
        """The M-step, which uses up the counts and the sums unless it has to call `otherwise`."""
        origin, source, spreads = self.origin, self.source, _NO_SPREADS
        if isinstance(source, SymbolSource):
            normalise_rows(sums, source.table)
            source = SymbolSource(read_only(sums))
        else:
            layout, spreads = np.empty(sums.shape), np.empty(sums[..., normals.SECOND_MOMENTS :].shape)
            if not normals.maximise(sums, source.layout, _pooling(origin.emission, floors), layout, spreads):
                return otherwise()
            source = NormalSource(layout, source.is_full, layout)
        normalise_chain(counts, self.chain, origin.process.end is not None)
        return Draft(origin, counts, source, spreads)

    def copied(self) -> tuple["Draft[Model]", Floats]:
        """One that a kernel may change, with the array behind its source."""
        source = self.source
        if isinstance(source, SymbolSource):
            own = source.table.copy()
            source = SymbolSource(read_only(own.view()))
        else:
            own = source.layout.copy()
            source = NormalSource(own, source.is_full, own)
        return Draft(self.origin, self.chain.copy(), source, self.spreads.copy()), own

    def model(self) -> Model:
        origin = self.origin
        if origin.process.constant and self.chain is origin.process.constant.table:
            return origin
        process = Process.of_table(self.chain, origin.process.end is not None)
        return origin.with_parameters(process, self._emission(origin.emission))

    def _emission(self, like: Emission) -> Emission:
        if isinstance(self.source, SymbolSource):
            return cast(Categorical, like).holding_probs(self.source.table)
        spreads, kind = self.spreads, cast(Gaussian, like).covariance_type
        by_kind = {"spherical": spreads[:, 0, 0], "diag": spreads[..., 0], "full": spreads, "tied": spreads[0]}
        return Gaussian(self.source.layout[..., normals.CENTRE], by_kind[kind], kind)


def _pooling(emission: Emission, floors: Floats) -> normals.Pooling:
    kind = getattr(emission, "covariance_type", None)
    return floors, kind == "spherical", kind == "tied"


def short_step(model: Model, sequence: Steps) -> Model | None:
    """One step on one short array, with no options."""
    if not (found := short.sums(model.process, model.emission, sequence)):
        return None
    chain, source, counts, sums = found
    draft = Draft(model, chain, source, _NO_SPREADS).maximise(counts, sums, _NO_FLOORS, lambda: None)
    return draft.model() if draft else None


class Drafts(Generic[Model]):
    """Training that goes from draft to draft whenever it can, and otherwise through models."""

    def __init__(self, model: Model, training: BaumWelch) -> None:
        self.first, self.training, rules = model, training, training.rules
        self.plan, source = planned(model.process, training.evidence, COUNTING)
        self.steps, self.review = 0, 3
        self.applies = not (isinstance(source, TableSource) or rules.frozen or rules.has_priors)
        self.weights, self.floors = training.weights.copy() if training.is_weighted else None, _NO_FLOORS
        if isinstance(source, NormalSource) and rules.variance_floor is not None:
            self.applies &= not source.is_full
            self.floors = rules.floors(source.layout.shape[1]).copy()

    def step(self) -> Model:
        return self._model(self._assess(self.first).advance())

    def fit(self, max_steps: int, tol: float | None) -> Fit[Model]:
        first: Model | Draft[Model] = self.first
        fitted = iterate(first, self._assess, max_steps, tol, self.training.unit, self._skip)
        return Fit(self._model(fitted.model), fitted.history, fitted.converged)

    def _assess(self, given: Model | Draft[Model]) -> Assessment[Model | Draft[Model]]:
        evidence, self.steps = self.training.evidence, self.steps + 1
        if self.steps > self.review:
            # A fit comes to forget sooner, and to explain its outliers. So plan afresh, but less and less often.
            self.review = 3 * self.steps
            if self.plan.has_retreated:
                self.plan = planned(self.first.process, evidence, COUNTING)[0]
        draft, plan = given if isinstance(given, Draft) else self._drafted(given), self.plan
        if draft is None or plan.left is not None:
            return self._carefully(given)
        scores, sums = lockstep.sums(plan, draft.chain, draft.source, evidence, self.weights)
        if sums is None or plan.left is not None:
            return self._carefully(given)

        def maximise_carefully() -> Model:
            model = self._model(given)
            counts = lockstep.with_statistics(sums, plan, draft.chain, draft.source, evidence, self.weights).counts
            return maximise(model, evidence.under(model.emission), counts, self.training.rules)

        return Assessment(
            exact_sum((scores if self.weights is None else scores * self.weights).tolist()),
            lambda: draft.maximise(*sums, self.floors, maximise_carefully),
            lambda: self.training.exact(self._model(given), scores),
        )

    def _skip(
        self, given: Model | Draft[Model], objective: float, steps: int, tol: float
    ) -> Skipped[Model | Draft[Model]]:
        evidence, plan = self.training.evidence, self.plan
        if not isinstance(given, Draft) or len(plan.shares) != 1 or plan.left is not None or self.weights is not None:
            return [], given
        steps = min(steps, MOST_WORK_AT_ONCE // (len(evidence.values) * plan.work))
        if not (steps := min(steps, self.review - self.steps) if plan.has_retreated else steps):
            return [], given
        (ahead, own), history = given.copied(), np.full(steps + 1, objective)
        symbols, gaussians, _ = ahead.source.of(evidence.rows())
        data = evidence.batch.offsets, plan.shares[0].span, evidence.limit, lockstep.BLOCK_CELLS
        options = self.first.process.end is not None, _pooling(self.first.emission, self.floors), tol
        steps = run_ahead(symbols, gaussians, data, options, (ahead.chain, own, ahead.spreads), history)
        self.steps += steps
        return history[1 : steps + 1].tolist(), ahead

    def _carefully(self, given: Model | Draft[Model]) -> Assessment[Model | Draft[Model]]:
        return cast("Assessment[Model | Draft[Model]]", self.training.assess(self._model(given)))

    def _drafted(self, model: Model) -> Draft[Model] | None:
        chain, source = model.process.constant, fused(model.emission) if self.applies else None
        return Draft(model, chain.table, source, _NO_SPREADS) if chain and source else None

    def _model(self, given: Model | Draft[Model]) -> Model:
        return given.model() if isinstance(given, Draft) else given
