"""The convention of a transition before the first emission, as in Russell and Norvig's filtering.

The referee needs no second set of algorithms for it: each of its answers is the textbook's for some other fixture.
"""

import numpy as np

from crosscheck.spec.fixture import Fixture
from crosscheck.spec.operations import Operation, Stage

NEEDS_NO_START = (Operation.STATIONARY, Operation.ROUND_TRIP)
TRAINS_BY_EM = (Operation.EM_STEP, Operation.FIT, Operation.BATCH_EM_STEP)
OF_HIGHER_ORDER = (Operation.HIGHER_ORDER, Operation.MARKOV_CHAIN)


def equivalents(fixture: Fixture, operation: Operation) -> list[Fixture]:
    """Fixtures whose textbook answer is a right one here. None where the convention does not settle the answer."""
    model = fixture.model
    if operation in NEEDS_NO_START:
        return [fixture]
    if model.kind != "constant" or model.lags or model.input_count:
        return []
    if operation in TRAINS_BY_EM:
        return [_with_silent_step(fixture)]
    joint = model.start[:, None] * model.transition
    is_lost = (joint.max(axis=0) < np.finfo(float).tiny) & ((model.start > 0) @ (model.transition > 0))
    may_be_empty = operation is Operation.SAMPLE and model.has_end
    if operation.stage is Stage.TRAINING or operation in OF_HIGHER_ORDER or may_be_empty or is_lost.any():
        return []
    summed, best = (fixture.changed(model=model.with_tables(start=start)) for start in (joint.sum(0), joint.max(0)))
    # Code differs in whether the silent state is part of the best path, and its move one of those that are counted.
    if operation.stage is Stage.VITERBI:
        return [summed, best]
    return [summed, _with_silent_step(fixture)] if operation is Operation.EXPECTED_TRANSITIONS else [summed]


def _with_silent_step(fixture: Fixture) -> Fixture:
    options = fixture.options.copy()
    if known := options.get("known_states"):
        options["known_states"] = [[None, *states] for states in known]
    return fixture.changed(sequences=[[None, *steps] for steps in fixture.sequences], options=options)
