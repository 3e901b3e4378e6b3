"""Whether a problem can be put to a dtype at all."""

import numpy as np
from flint import arb

from crosscheck.judging.tolerances import Tolerance
from crosscheck.referee import Problem, Referee, Undecided
from crosscheck.referee.balls import nats
from crosscheck.referee.conditioning import logs
from crosscheck.referee.inference import Lattice
from crosscheck.referee.model import ExactModel
from crosscheck.spec.fixture import Fixture
from crosscheck.spec.tables import Dtype, Floats


def holds_parameter_below(fixture: Fixture, dtype: Dtype) -> bool:
    sizes = fixture.model.parameter_sizes
    return bool(((sizes > 0) & (sizes < np.finfo(dtype).tiny)).any())


def beyond_range(fixture: Fixture, referee: Referee, dtype: Dtype) -> list[bool]:
    """For each sequence. A parameter too small for the dtype counts only where the answers change without it."""
    limits, tolerance, count = np.finfo(dtype), Tolerance(dtype, ()), len(fixture.sequences)
    tiny = float(limits.tiny)
    values = np.zeros(0) if fixture.family.is_categorical else abs(referee.values.astype(float))
    if values.max(where=values > 0, initial=fixture.model.parameter_sizes.max()) > float(limits.max):
        return [True] * count
    takes_logs = any(leaf.family.takes_logs for leaf in fixture.model.emission.leaves)
    if takes_logs and values.min(where=values > 0, initial=tiny) < tiny:
        return [True] * count
    if not holds_parameter_below(fixture, dtype):
        return [False] * count

    def changed(problem: Problem) -> tuple[bool, ...]:
        flushed = problem.under(ExactModel.of(fixture.model, lambda x: arb(x if abs(x) >= tiny else 0)))
        return tuple(_differ(*pair, tolerance) for pair in zip(problem.lattices, flushed.lattices, strict=True))

    try:
        return list(referee.ask(changed))
    except Undecided:  # such as a variance of zero
        return [True] * count


def _differ(first: Lattice, second: Lattice, tolerance: Tolerance) -> bool:
    def visible(lattice: Lattice) -> Floats:
        tables = [lattice.alpha, lattice.beta, [[lattice.likelihood] * len(lattice.alpha[0])]]
        rows = logs([row for table in tables for row in table] + ([] if impossible else lattice.posteriors))
        return rows.clip(min=rows.max(axis=1, keepdims=True) + np.log(tolerance.negligible))

    if (impossible := first.likelihood.is_zero()) != second.likelihood.is_zero():
        return True
    if not impossible and isinstance(first.posteriors, np.ndarray):  # the compiled pass keeps no other table
        moved = abs(nats(first.likelihood / second.likelihood)), abs(first.posteriors - second.posteriors).max()
        return bool(max(moved) > tolerance.base)
    return not np.allclose(visible(first), visible(second), rtol=0, atol=tolerance.epsilon)
