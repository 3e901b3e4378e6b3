"""How much rounding the inputs can move an answer: the referee's own measure of a problem's difficulty."""

from dataclasses import dataclass, replace
from functools import singledispatch
from typing import get_args

import numpy as np
from flint import arb, ctx
from numpy.typing import ArrayLike

from crosscheck.referee.balls import Table, Undecided, balls, nats, proven
from crosscheck.referee.emissions.base import ExactEmission
from crosscheck.referee.inference import Lattice
from crosscheck.referee.problem import Problem
from crosscheck.spec.emission import Emission
from crosscheck.spec.model import Model
from crosscheck.spec.sequences import Steps
from crosscheck.spec.tables import Dtype, Floats
from crosscheck.spec.transitions import INTERCEPTS, WEIGHTS

# The blur is this many bits above the working precision's own rounding, which therefore does not show in it.
BLUR_BITS = 28


@dataclass(frozen=True, eq=False)
class Conditioning:
    """Of one sequence. A sensitivity is the change in a log density for each unit of relative change in its inputs."""

    steps: int
    magnitude: float  # the size of the log terms that a path through the sequence adds up
    pace: float  # the size of an ordinary step's log terms, which no outlier inflates
    occupancy: Floats
    doubt: dict[Dtype, Floats]  # how far rounding the inputs could move each state's occupancy
    expected_sensitivity: float = 0.0  # summed over the steps, as is the next
    highest_sensitivity: float = 0.0
    peak_sensitivity: float = 0.0
    strain: tuple[float, int] = (0.0, 0)  # the least sensitivity of the step that suits the model least, and that step
    referee_error: float = 0.0  # a bound on the relative error of the referee's own answers


class Tally:
    """Adds up what each step of some sequences, end to end, brings to their conditioning."""

    def __init__(self, lengths: ArrayLike, states: int) -> None:
        self._offsets = np.append(0, np.cumsum(lengths))
        self._sums = np.zeros((len(self._offsets) - 1, 3 + 3 * states))
        self._sizes, self._least, self._most = np.empty((3, self._offsets[-1]))

    def add(self, first: int, log_posteriors: Floats, log_densities: Floats, sensitivity: Floats) -> None:
        steps, posteriors = slice(first, first + len(sensitivity)), np.exp(log_posteriors)
        log_densities = np.where(log_densities == -np.inf, 0, log_densities)
        sensitivity, emitted = sensitivity + abs(log_densities), posteriors * log_densities
        self._sizes[steps] = abs(emitted).sum(axis=1)
        self._least[steps], self._most[steps] = sensitivity.min(axis=1), sensitivity.max(axis=1)
        doubts = (_doubt(log_posteriors, sensitivity, dtype) for dtype in get_args(Dtype))
        scalars = emitted.sum(axis=1), (posteriors * sensitivity).sum(axis=1), self._most[steps]
        owners = np.searchsorted(self._offsets, np.arange(steps.start, steps.stop), side="right") - 1
        own, firsts = np.unique(owners, return_index=True)
        self._sums[own] += np.add.reduceat(np.column_stack([*scalars, posteriors, *doubts]), firsts)

    def conditioning(self, sequence: int, log_likelihood: float, referee_error: float = 0.0) -> Conditioning:
        steps = slice(*self._offsets[sequence : sequence + 2])
        emitted, expected, highest = self._sums[sequence, :3].tolist()
        occupancy, *doubts = self._sums[sequence, 3:].reshape(3, -1)
        sizes, least = self._sizes[steps], self._least[steps]
        return Conditioning(
            len(sizes),
            # Densities above 1 can cancel the other terms, so each kind of term counts by its size.
            1 + abs(log_likelihood - emitted) + float(sizes.sum()),
            1 + float(np.median(sizes)),
            occupancy,
            dict(zip(get_args(Dtype), doubts, strict=True)),
            expected,
            highest,
            float(self._most[steps].max()),
            (float(least.max()), int(least.argmax())),
            referee_error,
        )


def _doubt(log_posteriors: Floats, sensitivity: Floats, dtype: Dtype) -> Floats:
    """How far rounding the inputs of one step could move each state's posterior there."""
    steps, leader = np.arange(len(sensitivity)), log_posteriors.argmax(axis=1)
    swing = float(np.finfo(dtype).eps) * (sensitivity + sensitivity[steps, leader][:, None])
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        doubt: Floats = np.exp(np.minimum(log_posteriors + swing + np.log(-np.expm1(-swing)), 0))
    doubt[steps, leader] = 0
    doubt[steps, leader] = doubt.sum(axis=1)
    return doubt


@singledispatch
def conditioning(problem: Problem) -> tuple[Conditioning, ...]:
    """For each sequence."""
    data, states = problem.data, len(problem.model.states)
    lattices = {n: problem.lattices[n] for n in data.originals}
    codes = [code for n in lattices for code in data.codes[n]]
    log_posteriors = [
        np.zeros((len(each.steps), states)) if each.likelihood.is_zero() else logs(each.posteriors)
        for each in lattices.values()
    ]
    tally = Tally([len(each.steps) for each in lattices.values()], states)
    sensitivity = _sensitivity(problem.model.spec.emission, data.steps)
    with np.errstate(over="ignore"):
        of_moves = np.concatenate(
            [of_logits(problem.model.spec, data.sequences[n].inputs, len(data.codes[n])) for n in lattices]
        )
        tally.add(0, np.concatenate(log_posteriors), logs(problem.densities)[codes], sensitivity[codes] + of_moves)
        measured = {n: _measured(tally, place, lattices[n]) for place, n in enumerate(lattices)}
    return tuple(measured[n] for n in data.originals)


def of_logits(model: Model, inputs: Floats | None, steps: int) -> Floats:
    """(steps, 1): the sensitivity of the moves into each step. A logit is a sum, and rounds as its largest terms do."""
    if inputs is None or model.kind != "logistic":
        return np.zeros((steps, 1))
    intercepts, weights = abs(model.tables[INTERCEPTS.name]), abs(model.tables[WEIGHTS.name])
    return 2 * (intercepts.max() + abs(inputs) @ weights.max(axis=(0, 1)))[:, None]


def _measured(tally: Tally, place: int, lattice: Lattice) -> Conditioning:
    if not lattice.likelihood.is_zero():
        return tally.conditioning(place, nats(lattice.likelihood))
    sizes = np.nan_to_num(abs(logs(lattice.alpha)), posinf=0)
    return replace(tally.conditioning(place, 0.0), magnitude=1 + sizes.max(), pace=0.0)


def logs(table: Table) -> Floats:
    """To within a float's rounding of 1. A float's own log is far quicker than a ball's, wherever it can be used."""
    entries = [proven(ball) for row in table for ball in row]
    values = np.fromiter(map(float, entries), float)
    in_range = (values > 1e-300) & (values < 1e300)
    values[in_range] = np.log(values[in_range])
    values[~in_range] = [nats(entries[n]) for n in np.flatnonzero(~in_range)]
    return values.reshape(len(table), -1)


def _sensitivity(given: Emission, steps: Steps) -> Floats:
    """Give every input a tiny radius, and see how wide the densities come out."""
    blur = arb(2) ** (BLUR_BITS - ctx.prec)
    nearly_one = arb(1, blur)

    def blurred(value: float) -> arb:
        return arb(value) * nearly_one

    def width(ball: arb) -> float:
        # A probability of exactly 1 blurs its complement around zero, though rounding leaves both alone.
        return 0.0 if ball.mid().is_zero() else float(ball.rad() / proven(ball, bits=8).mid() / blur)

    emission = ExactEmission.of(given, {name: balls(table, blurred) for name, table in given.tables.items()})
    widths = np.array([[width(ball) for ball in emission.densities(emission.read(step, blurred))] for step in steps])
    if not np.isfinite(widths).all():
        raise Undecided("a log density here is beyond the range of a float")
    return widths
