"""How much rounding the inputs can move an answer: the referee's own measure of a problem's difficulty."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb, ctx
from numpy.typing import NDArray

from crosscheck.referee.balls import log
from crosscheck.referee.model import ExactModel
from crosscheck.referee.problem import Referee

BLUR = 2.0**-100


@dataclass(frozen=True)
class Conditioning:
    magnitude: float  # the size of the log terms that a path through the sequence adds up
    log_posteriors: NDArray[np.float64]  # (T, K); all zero for an impossible sequence
    sensitivity: NDArray[np.float64]  # (T, K): change in the log density for each unit of relative change in its inputs


def conditioning(referee: Referee, model: dict[str, Any], index: int) -> Conditioning:
    def measure(problem: Any) -> Conditioning:
        lattice = problem.lattices[index]
        log_densities = _rough_logs(lattice.densities)
        sensitivity = _sensitivity(model, problem.sequences[index]) + np.nan_to_num(abs(log_densities), posinf=0)
        if lattice.likelihood.is_zero():
            sizes = np.nan_to_num(abs(_rough_logs(lattice.alpha)), posinf=0)
            return Conditioning(1 + sizes.max(), np.zeros_like(sizes), sensitivity)
        log_posteriors = _rough_logs(lattice.posteriors)
        emitted = np.exp(log_posteriors) * np.nan_to_num(log_densities, neginf=0)
        # Densities above 1 can cancel the other terms, so each kind of term counts by its size.
        moved = abs(float(log(lattice.likelihood)) - emitted.sum())
        return Conditioning(1 + moved + abs(emitted).sum(), log_posteriors, sensitivity)

    result: Conditioning = referee.ask(measure)
    return result


def _rough_logs(table: list[list[arb]]) -> NDArray[np.float64]:
    return np.array([[float(log(ball.mid())) for ball in row] for row in table])


def _sensitivity(model: dict[str, Any], sequence: list[Any]) -> NDArray[np.float64]:
    """Give every input a tiny radius, and see how wide the densities come out."""

    def blurred(value: float) -> arb:
        return arb(value) * arb(1, BLUR)

    with ctx.workprec(128):
        emission = ExactModel.of({**model, "transition": [[1]]}, blurred).emission
        table = [emission.densities(emission.read(step, blurred)) for step in sequence]
        widths = [[0.0 if ball.mid().is_zero() else float(ball.rad() / ball.mid()) for ball in row] for row in table]
    return np.asarray(np.nan_to_num(widths, nan=1.0, posinf=1.0) / BLUR)
