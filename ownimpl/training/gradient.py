"""The gradient of the log-likelihood, and training by following it."""

from functools import reduce
from operator import add
from typing import Any, Generic

import numpy as np

from ownimpl.arrays import Bools, Floats
from ownimpl.core import validation
from ownimpl.core.decimals import decimals, like, precision
from ownimpl.core.parameters import Domain, Parameter, under, within
from ownimpl.core.probability import exact_sum, slope
from ownimpl.core.results import Fit
from ownimpl.emissions.base import Family
from ownimpl.emissions.evidence import Evidence
from ownimpl.fast import batched
from ownimpl.fast.lattice import Lattice
from ownimpl.inference import ModelLike
from ownimpl.inference.gradient import Slopes, slopes
from ownimpl.training.baum_welch import BaumWelch, Model
from ownimpl.training.coordinates import CHARTS, Chart
from ownimpl.transitions.base import Departures
from ownimpl.transitions.process import Process


def gradient(model: ModelLike, evidence: Evidence, weights: Floats) -> tuple[float, dict[str, Floats]]:
    """The weighted total log-likelihood, and by path its derivative in each parameter as a free variable."""
    process, transitions = model.process, model.process.transitions
    counts, scores = batched.expected_counts(process, evidence, weights, emission=False)

    def weighted(n: int, table: Floats) -> Slopes:
        chain = batched.chain_of(process, evidence, n)
        if not weights[n]:  # It is left out, even if it is impossible.
            return Slopes(
                0 * chain.start, np.zeros(chain.matrices.shape), 0 * chain.start, np.full(table.shape, -np.inf)
            )
        *plain, logs = slopes(Lattice.of(chain, evidence, n, table))
        with precision():
            return Slopes._make([*(weights[n] * each for each in plain), logs + like(logs, np.log(weights[n, None]))])

    # The derivative in a zero probability can truly exceed the largest float, and is then inf.
    with np.errstate(over="ignore"):
        tables = evidence.batch.split(evidence.table())
        start, moves, end, by_density = zip(*map(weighted, range(len(tables)), tables), strict=True)
        if any(table.dtype == object for table in by_density):
            by_density = tuple(map(decimals, by_density))
        direct = Departures(reduce(add, map(transitions.tally, moves)), np.sum(end, axis=0))
        found = {"start": slope(counts.start, process.start, np.sum(start, axis=0))}
        found |= transitions.gradient(process.end, counts.departures, direct, evidence.timeline)
        posteriors = batched.posteriors(process, evidence, weights)
        found |= under(
            "emission", model.emission.gradient(evidence.observations(), posteriors, np.concatenate(by_density))
        )
    return exact_sum((scores[weights > 0] * weights[weights > 0]).tolist()), found


class Neighbourhood(Generic[Model]):
    """The models around a starting one, as points of a flat space."""

    def __init__(self, model: Model, training: BaumWelch) -> None:
        if not isinstance(model.emission, Family):
            raise model.emission.unsupported("the gradient")
        self.origin, self.emission, self.training = model, model.emission, training
        process, evidence, frozen = model.process, training.evidence, training.rules.frozen
        self._moves = process.transitions.coordinates(process.end, evidence.timeline)
        parameters = {"start": Parameter(process.start, Domain.SIMPLEX)}
        parameters |= {} if frozen.issuperset(process.transitions.tables()) else self._moves
        parameters |= under("emission", self.emission.coordinates(evidence.observations()))
        self.charts = {path: CHARTS[each.domain](each) for path, each in parameters.items() if path not in frozen}
        self._bounds = np.cumsum([0, *(chart.origin.size for chart in self.charts.values())])
        self.held: Bools = np.concatenate(
            [np.zeros(0, np.bool_), *(each.held.ravel() for each in self.charts.values())]
        )
        # A weight moves its intercept the other way, or an input far from 0 would leave a narrow ridge to climb.
        self._offsets = [
            (path, intercepts, centres, tuple(axis for axis in range(1, centres.ndim) if axis != centres.ndim - 2))
            for path, chart in self.charts.items()
            if (centres := chart.parameter.centres) is not None
            and (intercepts := f"{path.rpartition('.')[0]}.intercepts") in self.charts
        ]

    def _parts(self, point: Floats) -> list[tuple[str, Chart, Floats]]:
        pieces = zip(self.charts.items(), np.split(point, self._bounds[1:-1]), strict=True)
        return [(path, chart, piece.reshape(chart.origin.shape)) for (path, chart), piece in pieces]

    def model(self, point: Floats) -> Model:
        values = {path: chart.value(z) for path, chart, z in self._parts(point)}
        for path, intercepts, centres, axes in self._offsets:
            values[intercepts] = values[intercepts] - ((values[path] - self.charts[path].origin) * centres).sum(
                axis=axes
            )
        old = self.origin.process
        transitions, end = old.transitions, old.end
        if values.keys() & self._moves.keys():
            transitions, end = transitions.placed(
                {path: values.get(path, each.value) for path, each in self._moves.items()}
            )
        process = Process.checked(values.get("start", old.start), transitions, end)
        return self.origin.with_parameters(process, self.emission.placed(within("emission", values)))

    def gradient(self, model: Model) -> tuple[float, dict[str, Floats]]:
        return gradient(model, self.training.evidence.under(model.emission), self.training.weights)

    def loss(self, point: Floats) -> tuple[float, Floats]:
        try:
            with np.errstate(over="ignore", invalid="ignore"):
                model = self.model(point)
                score, found = self.gradient(model)
        except ValueError:  # A trial step so long that a parameter overflowed or the data became impossible.
            return np.inf, np.zeros(len(point))
        found |= model.process.transitions.pull(model.process.end, found)
        for path, intercepts, centres, axes in self._offsets:
            found[path] = found[path] - np.expand_dims(found[intercepts], axes) * centres
        pulled = [
            chart.pull(z, found[path]) * ~np.asarray(chart.parameter.held) for path, chart, z in self._parts(point)
        ]
        return -score, -np.concatenate([each.ravel() for each in pulled])


def ascend(model: Model, training: BaumWelch, max_steps: int, tol: float | None) -> Fit[Model]:
    """Maximise the log-likelihood with L-BFGS. It has converged when no coordinate's slope exceeds `tol` a step."""
    from scipy.optimize import OptimizeResult, minimize

    max_steps = validation.whole_number("max_steps", max_steps, 0)
    flat = 0.0 if tol is None else validation.amount("tol", tol) * len(training.evidence.values) * training.unit
    search = Neighbourhood(model, training)
    history, point = [search.gradient(model)[0]], np.zeros(len(search.held))
    if not max_steps or not len(point):
        return Fit(model, history, not len(point))

    def record(intermediate_result: OptimizeResult) -> None:
        history.append(-float(intermediate_result.fun))
        point[:] = intermediate_result.x

    options: Any = {"maxiter": max_steps, "gtol": flat, "ftol": 0.0, "maxcor": 30}
    minimize(search.loss, point.copy(), jac=True, method="L-BFGS-B", callback=record, options=options)
    score, steepness = search.loss(point)
    return Fit(search.model(point), history, bool(score < np.inf and np.abs(steepness).max() <= flat))
