import numpy as np
import pytest

from crosscheck.diagnosis.causes import replays_for
from crosscheck.diagnosis.mistakes.textbook import Rounding
from crosscheck.fixtures.load import shipped_fixtures
from crosscheck.targets.registry import PEERS
from crosscheck.targets.worker.model import AdapterModel, as_sequence

LOSSES = {mistake for library in PEERS for mistake in replays_for(library).values() if issubclass(mistake, Rounding)}


@pytest.mark.parametrize("loss", sorted(LOSSES, key=lambda loss: (loss.__module__, loss.__name__)))
def test_a_loss_of_digits_reaches_only_what_is_compared(loss):
    """A fit may be compared by its start alone."""
    fixture = next(f for f in shipped_fixtures() if f.tier == "core" and f.family in (loss.families or [f.family]))
    model = AdapterModel(fixture.model.json)
    with np.errstate(all="ignore"):
        reach = loss(model).reach(
            [as_sequence(steps, model) for steps in fixture.sequences], {"start": model.start}, 1e-16
        )
    assert set(reach) <= {"start"}
