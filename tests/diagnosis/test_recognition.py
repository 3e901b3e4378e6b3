"""A known fault is recognised by replaying its cause, with no look at the fixtures that its finding lists."""

import pytest

import crosscheck
from crosscheck.checks import CHECKS
from crosscheck.diagnosis.causes import by_likeness
from crosscheck.diagnosis.known import known_causes, shipped_known
from crosscheck.diagnosis.mistakes import replays_for
from crosscheck.execution.trial import Trial
from crosscheck.targets.connection import Connection
from crosscheck.targets.registry import select_targets
from tests.adapters.relist import CASES

# A sampler's draws and a library's own loop cannot be replayed, and invalid input has no right answer.
NOT_REPLAYED = {
    "sample-variance-as-deviation",
    "student-t-sample-arguments",
    "fit-stops-after-one-step",
    "gamma-nan-on-equal-values",
    "invalid-input-accepted",
    "fixed-lag-underflow",
    "sample-reads-next-covariates",
    "sample-ignores-covariates",
    # A replay has neither the stationary distribution nor the training of a regression.
    "stationary-of-periodic-chain",
    "aliased-slope-spoils-density",
}


def raises(finding):
    return all(case.symptom.startswith("raises") for case in finding.cases)


def test_every_other_fault_that_gives_a_wrong_answer_has_a_replay():
    silent = [finding for finding in shipped_known() if not (finding.cases and raises(finding))]
    assert {finding.cause for finding in silent if finding.cause not in replays_for(finding.library)} == NOT_REPLAYED


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["hmmlearn-log", "hmmlearn-scaling", "pomegranate-dense", "pomegranate-float32", "dynamax"]
)
def test_the_replays_name_the_listed_cases_and_name_none_wrongly(name):
    (target,) = select_targets([name])
    known, named, misnamed = known_causes(target, shipped_known()), {}, []
    with Connection(target) as connection:
        connection.open()
        for finding in (each for each in known if each.cause not in NOT_REPLAYED):
            cases = [
                case for case in finding.cases_of(name).values() if CASES[case.fixture].fixture.shape.work < 20_000
            ]
            for case in cases[:: len(cases) // 12 + 1]:
                trial = Trial(CASES[case.fixture], CHECKS[case.check], connection.declaration)
                cause = by_likeness(trial.collect(connection.ask).judge(), known, name)
                named.setdefault(finding.cause, []).append(bool(cause))
                if cause and cause.id not in (finding.cause, *case.also):
                    misnamed.append((case.check, case.fixture, finding.cause, cause.id))
    assert misnamed == []
    assert [cause for cause, found in named.items() if not any(found)] == []


@pytest.mark.slow
def test_the_floor_of_dynamax_is_named_on_new_input_with_a_workaround_that_works(tmp_path):
    emission = {"family": "categorical", "probs": [[1 - 1e-9, 1e-9], [1e-9, 1 - 1e-9]]}
    model = {"start": [1, 0], "transition": [[1, 1e-30], [0, 1]], "emission": emission}
    data = [0, 0, 1, 1, 1, 1, 1]
    found = crosscheck.compare(model, data, targets="dynamax", checks="log_likelihood")
    (finding,) = found.findings
    assert finding.cause == "probability-floor" and finding.fix in repr(found).split("\n\n")[0]

    adapter = select_targets(["dynamax"])[0].adapter.read_text()
    workaround = finding.fix.split("`")[1].replace("dynamax.", "__import__('dynamax').", 1)
    (tmp_path / "mended.py").write_text(f"{adapter}\n{workaround}\n")
    assert crosscheck.compare(model, data, targets=str(tmp_path / "mended.py"), checks="log_likelihood")
