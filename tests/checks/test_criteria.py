import pytest

from crosscheck.checks import CHECKS
from crosscheck.execution.trial import Trial
from crosscheck.judging.case import Case
from crosscheck.spec.fixture import Fixture
from crosscheck.targets.connection import Connection
from crosscheck.targets.registry import one_target


@pytest.mark.parametrize(("steps", "is_judged"), [([None, 1], True), ([None, None], False)])
def test_data_that_are_all_missing_have_no_criteria(steps, is_judged):
    model = {"start": [1], "transition": [[1]], "emission": {"family": "categorical", "probs": [[0.5, 0.5]]}}
    fixture = Fixture.model_validate(
        {"id": "gaps", "model": model, "sequences": [steps], "also": ["information_criteria"]}
    )
    with Connection(one_target("ownimpl")) as connection:
        connection.open()
        trial = Trial(Case(fixture), CHECKS["information_criteria"], connection.declaration).collect(connection.ask)
    assert bool(trial.judge().exchanges) == is_judged
